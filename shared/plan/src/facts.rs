//! Reads a pod into the plain facts that rules and screens work from.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::{
    core::v1::{Container, ContainerStatus, PersistentVolumeClaim, Pod, PodSpec, PodStatus},
    networking::v1::NetworkPolicy,
};

use super::{Claimants, all_containers, is_sidecar, labels, privileges, quantity, volumes};
use tower_rules::{
    names,
    pod::{ContainerFacts, Controller, Mount, PodFacts, Replicas, SpecialPod, Stage, VolumeFacts},
    time::Time,
};

const MESH_PROXIES: [&str; 6] =
    ["istio-proxy", "linkerd-proxy", "kuma-sidecar", "consul-dataplane", "envoy", "envoy-sidecar"];

/// What else bears on a pod.
#[derive(Clone, Debug, Default)]
pub struct NamespaceSnapshot {
    pub namespace: String,
    pub namespace_labels: BTreeMap<String, String>,
    /// The key of the label that names a release.
    pub version_label: String,
    /// Every pod of the namespace.
    pub pods: Vec<Pod>,
    pub claims: Vec<PersistentVolumeClaim>,
    /// Of the whole cluster, since a policy elsewhere can admit this namespace's pods by their labels.
    pub policies: Vec<NetworkPolicy>,
    pub claimants: Claimants,
}

pub fn facts(pod: &Pod, snapshot: &NamespaceSnapshot) -> PodFacts {
    let (no_spec, no_status) = (PodSpec::default(), PodStatus::default());
    let (spec, status) = (pod.spec.as_ref().unwrap_or(&no_spec), pod.status.as_ref().unwrap_or(&no_status));
    let volumes: Vec<_> =
        spec.volumes.iter().flatten().map(|one| volumes::facts(one, spec, &snapshot.claims)).collect();
    let sidecars = spec.init_containers.iter().flatten().filter(|init| is_sidecar(init));
    let secrets: BTreeSet<_> = all_containers(spec).flat_map(|container| secrets(container, &volumes)).collect();
    let controller = controller(pod);
    let (copy_labels, policy_gaps) = labels::for_copy(pod, controller.as_ref(), snapshot);
    let created = pod.metadata.creation_timestamp.as_ref();
    PodFacts {
        name: pod.metadata.name.clone().unwrap_or_default(),
        uid: pod.metadata.uid.clone().unwrap_or_default(),
        status: status_in_a_word(pod, spec, status),
        ready: is_ready(pod),
        restarts: statuses(status).map(|container| container.restart_count.unsigned_abs()).sum(),
        created_at: created.map(|time| Time::from_millis(time.0.as_millisecond())),
        version: label(pod, &snapshot.version_label).cloned(),
        containers: spec.containers.iter().chain(sidecars).map(|one| container(one, spec, status, &volumes)).collect(),
        stage: stage(pod, status),
        stuck_in_init: unfinished_init(spec, status).map(|init| init.name.clone()),
        oddity: special_kind(pod, spec),
        replicas: controller.as_ref().map(|controller| replicas(controller, &snapshot.pods)),
        secrets: secrets.into_iter().collect(),
        service_account: spec.service_account_name.clone().unwrap_or_else(|| "default".into()),
        privileges: privileges::of(spec),
        shares_processes: spec.share_process_namespace == Some(true),
        host_processes: spec.host_pid == Some(true),
        host_network: spec.host_network == Some(true),
        meshed: all_containers(spec).any(|container| MESH_PROXIES.contains(&container.name.as_str())),
        ephemeral_storage_limit: ephemeral_storage_limit(spec),
        debug_containers: spec.ephemeral_containers.iter().flatten().map(|_| 1).sum(),
        controller,
        volumes,
        copy_labels,
        policy_gaps,
    }
}

fn label<'a>(pod: &'a Pod, key: &str) -> Option<&'a String> {
    pod.metadata.labels.as_ref()?.get(key)
}

fn statuses(status: &PodStatus) -> impl Iterator<Item = &ContainerStatus> {
    status.init_container_statuses.iter().flatten().chain(status.container_statuses.iter().flatten())
}

pub(super) fn status_of<'a>(status: &'a PodStatus, container: &str) -> Option<&'a ContainerStatus> {
    statuses(status).find(|status| status.name == container)
}

fn has_condition(status: &PodStatus, kind: &str) -> bool {
    status.conditions.iter().flatten().any(|condition| condition.type_ == kind && condition.status == "True")
}

/// A pod that is being deleted still says that it is ready, but its Services have dropped it.
fn is_ready(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_none()
        && pod.status.as_ref().is_some_and(|status| has_condition(status, "Ready"))
}

fn controller(pod: &Pod) -> Option<Controller> {
    let owner = pod.metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))?;
    let template = ["pod-template-hash", "rollouts-pod-template-hash", "controller-revision-hash"];
    // Operators reuse the built-in kinds' names in groups of their own.
    let kind = match owner.api_version.split_once('/') {
        None | Some(("apps" | "batch", _)) => owner.kind.clone(),
        Some((group, _)) => format!("{}.{group}", owner.kind),
    };
    let template = template.into_iter().find_map(|key| label(pod, key)).cloned();
    Some(Controller { kind, name: owner.name.clone(), uid: owner.uid.clone(), template })
}

fn replicas(own: &Controller, pods: &[Pod]) -> Replicas {
    let of_workload = pods.iter().filter(|pod| {
        pod.metadata.deletion_timestamp.is_none() && controller(pod).is_some_and(|its| its.workload() == own.workload())
    });
    of_workload.fold(Replicas::default(), |so_far, pod| Replicas {
        ready: so_far.ready + u32::from(is_ready(pod)),
        total: so_far.total + 1,
    })
}

fn stage(pod: &Pod, status: &PodStatus) -> Stage {
    match status.phase.as_deref() {
        _ if pod.metadata.deletion_timestamp.is_some() => Stage::Terminating,
        Some("Succeeded" | "Failed") => Stage::Finished,
        Some("Running") => Stage::Started,
        _ if has_condition(status, "PodReadyToStartContainers") => Stage::Started,
        _ => Stage::Waiting,
    }
}

fn special_kind(pod: &Pod, spec: &PodSpec) -> Option<SpecialPod> {
    let selected_os = spec.node_selector.as_ref().and_then(|selector| selector.get("kubernetes.io/os"));
    if label(pod, names::COPY_LABEL).is_some_and(|value| value == "true") {
        Some(SpecialPod::Copy)
    } else if spec.os.as_ref().map(|os| &os.name).or(selected_os).is_some_and(|os| os == "windows") {
        Some(SpecialPod::Windows)
    } else {
        let mirror = pod.metadata.annotations.iter().flatten().any(|(key, _)| key == "kubernetes.io/config.mirror");
        mirror.then_some(SpecialPod::Static)
    }
}

/// The init container that the pod is at. For a pod that has not begun, that is the first one that has work to do.
fn unfinished_init<'a>(spec: &'a PodSpec, status: &PodStatus) -> Option<&'a Container> {
    if has_condition(status, "Initialized") {
        return None;
    }
    spec.init_containers.iter().flatten().find(|init| {
        let own = status_of(status, &init.name);
        if is_sidecar(init) {
            return own.is_some_and(|own| own.started != Some(true) && waiting_reason(own) != Some("PodInitializing"));
        }
        own.and_then(|own| own.state.as_ref()?.terminated.as_ref()).is_none_or(|ended| ended.exit_code != 0)
    })
}

fn waiting_reason(status: &ContainerStatus) -> Option<&str> {
    status.state.as_ref()?.waiting.as_ref()?.reason.as_deref()
}

fn status_in_a_word(pod: &Pod, spec: &PodSpec, status: &PodStatus) -> String {
    let reason = |own: &ContainerStatus| {
        let ended = || own.state.as_ref()?.terminated.as_ref()?.reason.as_deref();
        waiting_reason(own).or_else(ended).map(str::to_owned)
    };
    let inits = spec.init_containers.as_deref().unwrap_or_default();
    if stage(pod, status) == Stage::Terminating {
        "Terminating".into()
    } else if let Some(reason) = &status.reason {
        reason.clone()
    } else if let Some(own) = unfinished_init(spec, status).and_then(|init| status_of(status, &init.name)) {
        let done = inits.iter().take_while(|init| init.name != own.name).count();
        let trouble = reason(own).filter(|reason| reason != "PodInitializing");
        format!("Init:{}", trouble.unwrap_or_else(|| format!("{done}/{}", inits.len())))
    } else {
        let trouble = status.container_statuses.iter().flatten().find_map(reason);
        trouble.or_else(|| status.phase.clone()).unwrap_or_else(|| "Pending".into())
    }
}

fn container(container: &Container, spec: &PodSpec, status: &PodStatus, volumes: &[VolumeFacts]) -> ContainerFacts {
    let status = status_of(status, &container.name);
    let (own, pods) = (container.security_context.as_ref(), spec.security_context.as_ref());
    let seen = status.and_then(|status| status.user.as_ref()?.linux.as_ref());
    let mounts = container.volume_mounts.iter().flatten().map(|mount| Mount {
        volume: mount.name.clone(),
        path: mount.mount_path.clone(),
        sub_path: mount.sub_path.iter().chain(&mount.sub_path_expr).find(|path| !path.is_empty()).cloned(),
    });
    let digest = status.and_then(|status| status.image_id.find("sha256:").map(|at| status.image_id[at..].to_owned()));
    ContainerFacts {
        name: container.name.clone(),
        image: container.image.clone().unwrap_or_default(),
        digest,
        stopped: status.and_then(|status| status.state.as_ref()?.running.as_ref()).is_none(),
        user: own.and_then(|own| own.run_as_user).or_else(|| pods?.run_as_user).or(seen.map(|seen| seen.uid)),
        group: own.and_then(|own| own.run_as_group).or_else(|| pods?.run_as_group).or(seen.map(|seen| seen.gid)),
        secrets: secrets(container, volumes).into_iter().collect(),
        mounts: mounts.collect(),
    }
}

fn secrets(container: &Container, volumes: &[VolumeFacts]) -> BTreeSet<String> {
    let keys =
        container.env.iter().flatten().filter_map(|env| Some(&env.value_from.as_ref()?.secret_key_ref.as_ref()?.name));
    let whole = container.env_from.iter().flatten().filter_map(|source| Some(&source.secret_ref.as_ref()?.name));
    let mounted =
        volumes.iter().filter(|volume| container.volume_mounts.iter().flatten().any(|at| at.name == volume.name));
    keys.chain(whole).chain(mounted.flat_map(|volume| &volume.secrets)).cloned().collect()
}

/// As the kubelet adds it up: the containers that state a limit, or the largest init container.
fn ephemeral_storage_limit(spec: &PodSpec) -> Option<u64> {
    // A limit that cannot be read counts as the smallest.
    let limit = |container: &Container| {
        let stated = container.resources.as_ref()?.limits.as_ref()?.get("ephemeral-storage")?;
        Some(quantity::bytes(stated).unwrap_or(0))
    };
    let (sidecars, inits): (Vec<_>, Vec<_>) = spec.init_containers.iter().flatten().partition(|init| is_sidecar(init));
    let running = spec.containers.iter().chain(sidecars).filter_map(limit).reduce(u64::saturating_add);
    running.max(inits.into_iter().filter_map(limit).max())
}
