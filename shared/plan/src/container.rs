//! The debug container, and the check that admission left it as planned.

use k8s_openapi::api::core::v1::{
    Capabilities, Container, EnvVar, EphemeralContainer, Pod, SeccompProfile, SecurityContext, VolumeMount,
};

use super::{NamespaceSnapshot, facts};
use tower_rules::{
    exposure::DEBUG_USER,
    names,
    pod::{VolumeFacts, VolumeKind},
    refusal::Refusal,
    request::Mode,
    session::Session,
};

/// The debug container of a live session.
pub fn ephemeral_container(session: &Session, shell_args: &[String]) -> EphemeralContainer {
    let Container { name, image, image_pull_policy, command, args, stdin, security_context, volume_mounts, .. } =
        debug_container(session, shell_args);
    // Where the pod shares a process namespace, the container is in it without asking.
    let shared = session.target.shares_processes || session.target.host_processes;
    EphemeralContainer {
        target_container_name: (session.options.process_access && !shared).then(|| session.container.clone()),
        name,
        image,
        image_pull_policy,
        command,
        args,
        stdin,
        security_context,
        volume_mounts,
        ..EphemeralContainer::default()
    }
}

pub(super) fn debug_container(session: &Session, shell_args: &[String]) -> Container {
    let target = session.target.container(&session.container).filter(|_| session.options.process_access);
    let (user, group) = target.and_then(|target| target.borrowable_identity()).unwrap_or((DEBUG_USER, DEBUG_USER));
    let home = EnvVar { name: "HOME".into(), value: Some("/tmp".into()), value_from: None };
    Container {
        name: names::container(&session.id),
        image: Some(session.image.clone()),
        // The digest fixes the content, and a registry that is down must not stand in the way.
        image_pull_policy: Some("IfNotPresent".into()),
        command: Some(vec![names::SHELL_COMMAND.into()]),
        args: Some(shell_args.iter().map(|arg| literal(arg)).collect()),
        env: (session.options.mode == Mode::Copy).then(|| vec![home]),
        stdin: Some(true),
        security_context: Some(hardened(user, group)),
        volume_mounts: Some(mounts(session)),
        ..Container::default()
    }
}

/// Keeps the kubelet from expanding `$(NAME)` in it.
pub(super) fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

fn hardened(user: i64, group: i64) -> SecurityContext {
    SecurityContext {
        run_as_user: Some(user),
        run_as_group: Some(group),
        run_as_non_root: Some(true),
        read_only_root_filesystem: Some(true),
        privileged: Some(false),
        allow_privilege_escalation: Some(false),
        capabilities: Some(Capabilities { add: None, drop: Some(vec!["ALL".into()]) }),
        seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
        ..SecurityContext::default()
    }
}

/// The app's volumes that the session was given.
pub(super) fn granted_volumes(session: &Session) -> impl Iterator<Item = &VolumeFacts> {
    let target = session.target.container(&session.container).filter(|_| session.options.volume_access);
    target.into_iter().flat_map(|target| session.target.volumes_of(target)).filter(|volume| volume.kind.is_mountable())
}

fn mounts(session: &Session) -> Vec<VolumeMount> {
    let mount = |name: &str, path: &str, read_only: bool| VolumeMount {
        name: name.to_owned(),
        mount_path: path.to_owned(),
        read_only: read_only.then_some(true),
        ..VolumeMount::default()
    };
    let mut mounts: Vec<_> =
        granted_volumes(session).map(|volume| mount(&volume.name, &names::volume_path(&volume.name), true)).collect();
    if session.options.mode == Mode::Copy {
        // Admission mounts a token in every container that has nothing at this path.
        mounts.push(mount(names::NO_TOKEN_VOLUME, names::TOKEN_PATH, true));
        mounts.push(mount(names::TMP_VOLUME, "/tmp", false));
    }
    mounts
}

/// Refuses a pod in which a mutating webhook has given the session more than was planned.
///
/// The shell starts only on the gateway's word, so a refusal here comes before anyone could use what was added.
pub fn check_admitted(pod: &Pod, session: &Session) -> Result<(), Refusal> {
    let refuse = |what: String| {
        let fix = "Exempt Tower's debug containers from that webhook.";
        Err(Refusal::conflict(format!("The cluster's admission {what}, so the shell was not started. {fix}")))
    };
    let name = names::container(&session.id);
    let Some(spec) = &pod.spec else { return refuse("emptied the pod".into()) };
    let ordinary = spec.containers.iter().find(|own| own.name == name);
    let ephemeral = spec.ephemeral_containers.iter().flatten().find(|own| own.name == name);
    let admitted = (ordinary.map(|own| (&own.env, &own.env_from, &own.volume_mounts)))
        .or(ephemeral.map(|own| (&own.env, &own.env_from, &own.volume_mounts)));
    let Some((env, env_from, volume_mounts)) = admitted else { return refuse("removed the debug container".into()) };

    if env_from.iter().flatten().next().is_some() {
        return refuse("gave the debug container a Secret or ConfigMap as its environment".into());
    }
    if let Some(env) = env.iter().flatten().find(|env| env.value_from.is_some() || names_a_credential(&env.name)) {
        return refuse(format!("gave the debug container the variable {}", env.name));
    }
    let (planned, now) = (mounts(session), facts(pod, &NamespaceSnapshot::default()));
    for mount in volume_mounts.iter().flatten() {
        let same = |plan: &VolumeMount| {
            (&plan.name, &plan.mount_path, plan.read_only) == (&mount.name, &mount.mount_path, mount.read_only)
        };
        // A name proves nothing: the volume behind it may have been swapped.
        let approved = |volume: &VolumeFacts| {
            let granted = granted_volumes(session).any(|own| own.name == volume.name && own.secrets == volume.secrets);
            volume.kind == VolumeKind::Scratch || (granted && volume.kind.is_mountable())
        };
        if !planned.iter().any(same) || !now.volume(&mount.name).is_some_and(approved) {
            return refuse(format!("gave the debug container the volume {} at {}", mount.name, mount.mount_path));
        }
    }
    if session.options.mode == Mode::Copy && (now.shares_processes || now.host_processes) {
        return refuse("made the copy share its processes".into());
    }
    Ok(())
}

/// Webhooks also add harmless variables, such as a proxy's address or a time zone.
fn names_a_credential(variable: &str) -> bool {
    let variable = variable.to_ascii_uppercase();
    ["TOKEN", "SECRET", "PASSW", "CREDENTIAL", "_KEY", "APIKEY"].iter().any(|word| variable.contains(word))
}
