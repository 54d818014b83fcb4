//! The pod of a copy session.
//!
//! The spec is built up from nothing, so a field that Kubernetes adds later is left out until someone decides on it.

use k8s_openapi::api::core::v1::{
    Affinity, Container, Lifecycle, LocalObjectReference, Pod, PodReadinessGate, PodSecurityContext, PodSpec,
    PodStatus, Volume,
};

use super::{
    CopySettings, Room,
    container::{debug_container, granted_volumes},
    facts::status_of,
    held, is_sidecar, metadata, privileges, resources, signed, volumes,
};
use tower_rules::{
    names,
    pod::{Stage, VolumeKind, is_mesh_proxy},
    session::Session,
    tier::Tier,
};

/// Checks that Istio's CNI plugin has redirected the pod's traffic. The plugin skips a pod that opts out of injection,
/// as every copy does, so in a copy this init container can only fail.
const ISTIO_VALIDATION: &str = "istio-validation";

/// Whether the debug container states its resources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Footprint {
    /// As a ResourceQuota demands.
    Stated,
    /// For a namespace whose LimitRange Tower may not read, and that refuses its figures.
    NamespaceDefault,
}

/// What a copy is made with, besides its source and its session.
#[derive(Clone, Copy, Debug)]
pub struct CopyContext<'a> {
    pub installation: &'a str,
    pub shell_args: &'a [String],
    pub footprint: Footprint,
    pub settings: &'a CopySettings,
    pub room: &'a Room,
}

/// [`copy_with`] with the default settings, in a namespace that has no quota and no limit range.
pub fn copy(source: &Pod, session: &Session, installation: &str, shell_args: &[String], footprint: Footprint) -> Pod {
    let (settings, room) = (&CopySettings::default(), &Room::default());
    copy_with(source, session, CopyContext { installation, shell_args, footprint, settings, room })
}

/// `source` is the pod that `session.target` describes.
pub fn copy_with(source: &Pod, session: &Session, context: CopyContext) -> Pod {
    let CopyContext { installation, shell_args, footprint, settings, room } = context;
    let (no_spec, no_status) = (PodSpec::default(), PodStatus::default());
    let (from, status) = (source.spec.as_ref().unwrap_or(&no_spec), source.status.as_ref().unwrap_or(&no_status));
    let mut spec = base_spec(from, session, settings);
    if !session.options.hold {
        add_app(&mut spec, from, status, session);
    } else if session.options.process_access {
        let resources = (footprint == Footprint::Stated).then(|| resources::for_waiting(session, room));
        spec.init_containers = Some(vec![held::installer(session, resources.clone())]);
        spec.containers.extend(held::waiting_app(from, session, resources));
        spec.containers.iter_mut().for_each(|container| pin_image(container, status));
    }
    spec.share_process_namespace = session.options.process_access.then_some(true);
    add_volumes(&mut spec, from, session);

    let mut debug = debug_container(session, shell_args);
    if footprint == Footprint::Stated {
        spec.resources = from.resources.clone().filter(|_| !session.options.hold);
        debug.resources = Some(resources::for_shell(&spec, session, settings, room));
        spec.resources.iter_mut().for_each(|of_pod| resources::add_to_pod(of_pod, &debug));
    }
    // Containers start in order, so the shell goes first and waits for no image or container of the app's.
    // With process access the app's processes are what the shell is there for.
    // A proxy's hook may never return in a copy, and no later container starts until it has.
    let has_hook = spec.containers.iter().any(|container| container.lifecycle.is_some());
    let app_first = !has_hook && session.options.process_access;
    let place = if app_first { spec.containers.len() } else { 0 };
    spec.containers.insert(place, debug);

    let mut metadata = metadata::for_copy(&source.metadata, session, installation, settings);
    metadata::preserve_downward_values(&source.metadata, &mut spec, metadata.annotations.get_or_insert_default());
    let mut copy = Pod { metadata, spec: Some(spec), status: None };
    if session.signing.is_some() {
        signed::restrict(&mut copy, session);
    }
    copy
}

/// What every copy has: the source's network settings and choice of nodes.
///
/// Left out are its priority, which could preempt other pods; its place among other pods, which it already takes;
/// its scheduler and gates; its subdomain, which would put the copy in DNS; and its overhead, which admission adds.
fn base_spec(from: &PodSpec, session: &Session, settings: &CopySettings) -> PodSpec {
    let node_affinity = from.affinity.as_ref().and_then(|affinity| affinity.node_affinity.clone());
    let host_network = session.target.host_network && session.tier == Tier::Ground;
    // On the node's network, ClusterFirst means the node's own resolver.
    let dns_policy = match from.dns_policy.as_deref() {
        Some("ClusterFirst") if session.target.host_network => Some("Default".to_owned()),
        _ => from.dns_policy.clone(),
    };
    // Never met, so that a Service made later for one of the kept labels sends no traffic either.
    let never_ready = PodReadinessGate { condition_type: names::NEVER_READY_CONDITION.into() };
    let mut pull_secrets = from.image_pull_secrets.clone().unwrap_or_default();
    for name in &settings.image_pull_secrets {
        pull_secrets.retain(|secret| secret.name != *name);
        pull_secrets.push(LocalObjectReference { name: name.clone() });
    }
    PodSpec {
        active_deadline_seconds: Some(session.ttl_seconds.into()),
        // A restart would bring the supervisor back after its session.
        restart_policy: Some("Never".into()),
        termination_grace_period_seconds: Some(1),
        readiness_gates: (!session.target.copy_labels.is_empty() || !settings.labels.is_empty())
            .then(|| vec![never_ready]),
        service_account_name: from.service_account_name.clone(),
        // The app's containers bring the token volume that they were given.
        automount_service_account_token: Some(false),
        image_pull_secrets: Some(pull_secrets).filter(|secrets| !secrets.is_empty()),
        hostname: from.hostname.clone(),
        security_context: from.security_context.as_ref().map(confined),
        host_users: from.host_users,
        runtime_class_name: from.runtime_class_name.clone(),
        os: from.os.clone(),
        host_network: host_network.then_some(true),
        dns_policy,
        dns_config: from.dns_config.clone(),
        host_aliases: from.host_aliases.clone(),
        enable_service_links: from.enable_service_links,
        node_selector: from.node_selector.clone(),
        affinity: node_affinity.map(|nodes| Affinity { node_affinity: Some(nodes), ..Affinity::default() }),
        tolerations: from.tolerations.clone(),
        ..PodSpec::default()
    }
}

/// The part of a pod's security context that its network and its volumes depend on.
fn confined(from: &PodSecurityContext) -> PodSecurityContext {
    PodSecurityContext {
        sysctls: from.sysctls.clone(),
        fs_group: from.fs_group,
        fs_group_change_policy: from.fs_group_change_policy.clone(),
        supplemental_groups: from.supplemental_groups.clone(),
        supplemental_groups_policy: from.supplemental_groups_policy.clone(),
        se_linux_options: from.se_linux_options.clone().filter(privileges::is_confined),
        se_linux_change_policy: from.se_linux_change_policy.clone(),
        ..PodSecurityContext::default()
    }
}

fn add_app(spec: &mut PodSpec, from: &PodSpec, status: &PodStatus, session: &Session) {
    let mut inits = from.init_containers.clone().unwrap_or_default();
    let stuck = inits.iter().position(|init| Some(&init.name) == session.target.stuck_in_init.as_ref());
    spec.containers = match stuck {
        // As an init container it would hold up the shell too.
        Some(at) => inits.drain(at..).take(1).map(|init| Container { restart_policy: None, ..init }).collect(),
        None => from.containers.clone(),
    };
    inits.retain(|init| init.name != ISTIO_VALIDATION);
    for container in inits.iter_mut().chain(&mut spec.containers) {
        strip_probes_and_hooks(container, session);
        pin_image(container, status);
    }
    for container in &mut spec.containers {
        container.restart_policy = None;
    }
    spec.init_containers = Some(inits);
    spec.security_context = from.security_context.clone();
    spec.resource_claims = from.resource_claims.clone();
    spec.host_ipc = from.host_ipc;
}

/// Removes a container's probes, hooks, host ports and devices, and makes its persistent mounts read-only.
fn strip_probes_and_hooks(container: &mut Container, session: &Session) {
    container.liveness_probe = None;
    container.readiness_probe = None;
    // A sidecar holds the app back until it is ready, with its startup probe.
    let holds_app_back = is_sidecar(container);
    container.startup_probe.take_if(|_| !holds_app_back);
    // A hook may register the app somewhere, or on the way out deregister the real one. But a mesh's proxy that is
    // no native sidecar holds the app back with `postStart`.
    let is_proxy = is_mesh_proxy(&container.name);
    let post_start = container.lifecycle.take().and_then(|hooks| hooks.post_start).filter(|_| is_proxy);
    container.lifecycle = post_start.map(|hook| Lifecycle { post_start: Some(hook), ..Lifecycle::default() });
    container.restart_policy_rules = None;
    // Only valid in a pod that restarts its containers.
    container.resize_policy = None;
    if !is_sidecar(container) {
        container.restart_policy = None;
    }
    if session.target.host_network {
        // There each port is a host port.
        container.ports = None;
    }
    for port in container.ports.iter_mut().flatten() {
        (port.host_port, port.host_ip) = (None, None);
    }
    // A raw device has no read-only flag of its own.
    container.volume_devices = None;
    for mount in container.volume_mounts.iter_mut().flatten() {
        if volumes::outlives_pod(kind_of(&mount.name, session)) {
            mount.read_only = Some(true);
        }
        mount.mount_propagation.take_if(|propagation| propagation == "Bidirectional");
    }
}

/// Runs what the source runs, even if its tag has moved since.
fn pin_image(container: &mut Container, status: &PodStatus) {
    let pulled = status_of(status, &container.name).and_then(|status| status.image_id.split_once('@'));
    let (Some((repository, digest)), Some(image)) = (pulled, &container.image) else { return };
    let untagged =
        image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(image.as_str(), |(name, _)| name);
    // A node that got the image under another name may report a digest that this registry does not have.
    if !image.contains('@') && (repository == untagged || repository.ends_with(&format!("/{untagged}"))) {
        container.image = Some(format!("{image}@{digest}"));
        if container.image_pull_policy.as_deref() == Some("Always") {
            container.image_pull_policy = Some("IfNotPresent".into());
        }
    }
}

/// A volume that the facts do not list is treated as one that cannot be shared.
pub(super) fn kind_of(volume: &str, session: &Session) -> VolumeKind {
    session.target.volume(volume).map_or(VolumeKind::Unshareable, |volume| volume.kind)
}

fn add_volumes(spec: &mut PodSpec, from: &PodSpec, session: &Session) {
    let held = session.options.hold;
    let mounted: Vec<_> = spec.containers.iter().flat_map(|one| one.volume_mounts.iter().flatten()).collect();
    let wanted = |volume: &&Volume| {
        !held
            || mounted.iter().any(|mount| mount.name == volume.name)
            || granted_volumes(session).any(|granted| granted.name == volume.name)
    };
    let kept: Vec<_> =
        from.volumes.iter().flatten().filter(wanted).map(|one| (one, kind_of(&one.name, session))).collect();
    // A finished pod has let go of its volumes, and its node may be gone.
    let on_one_node = kept.iter().any(|(_, kind)| matches!(kind, VolumeKind::OneNode | VolumeKind::Host));
    if on_one_node && session.target.stage != Stage::Finished {
        spec.node_name = from.node_name.clone();
    }
    let bin = session.options.has_held_container().then(|| volumes::in_memory(names::BIN_VOLUME));
    let own = [volumes::empty(names::NO_TOKEN_VOLUME), volumes::in_memory(names::TMP_VOLUME)].into_iter().chain(bin);
    spec.volumes =
        Some(kept.into_iter().map(|(volume, kind)| volumes::for_copy(volume, kind, held)).chain(own).collect());
}
