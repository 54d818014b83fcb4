//! The debug container.

use k8s_openapi::api::core::v1::{
    Capabilities, Container, EnvVar, EphemeralContainer, SeccompProfile, SecurityContext, VolumeMount,
};

use tower_rules::{
    exposure::{self, DEBUG_USER},
    names,
    pod::VolumeFacts,
    request::Mode,
    session::Session,
};

/// Tells the supervisor a live session's share of the pod's memory, in bytes. An older one would refuse an argument.
const MEMORY_SHARE_VARIABLE: &str = "TOWER_MEMORY_SHARE";

/// The debug container of a live session.
pub fn ephemeral_container(session: &Session, shell_args: &[String]) -> EphemeralContainer {
    let Container {
        name, image, image_pull_policy, command, args, env, stdin, security_context, volume_mounts, ..
    } = debug_container(session, shell_args);
    // Where the pod shares a process namespace, the container is in it without asking.
    let shared = session.target.shares_processes || session.target.host_processes;
    EphemeralContainer {
        target_container_name: (session.options.process_access && !shared).then(|| session.container.clone()),
        name,
        image,
        image_pull_policy,
        command,
        args,
        env,
        stdin,
        security_context,
        volume_mounts,
        ..EphemeralContainer::default()
    }
}

pub(super) fn debug_container(session: &Session, shell_args: &[String]) -> Container {
    let variable = |name: &str, value| vec![EnvVar { name: name.into(), value: Some(value), value_from: None }];
    let env = match session.options.mode {
        Mode::Copy => Some(variable("HOME", "/tmp".into())),
        Mode::Live => exposure::memory_share(&session.target, &session.options)
            .map(|bytes| variable(MEMORY_SHARE_VARIABLE, bytes.to_string())),
    };
    Container {
        name: names::container(&session.id),
        image: Some(session.image.clone()),
        // The digest fixes the content, and a registry that is down must not stand in the way.
        image_pull_policy: Some("IfNotPresent".into()),
        command: Some(vec![names::SHELL_COMMAND.into()]),
        args: Some(shell_args.iter().map(|arg| literal(arg)).collect()),
        env,
        stdin: Some(true),
        security_context: Some(hardened(session)),
        volume_mounts: Some(mounts(session)),
        ..Container::default()
    }
}

/// Escapes a text so that the kubelet does not expand `$(NAME)` in it.
pub(super) fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

/// The security context of every container that runs `tower-shell`.
pub(super) fn hardened(session: &Session) -> SecurityContext {
    let target = session.target.container(&session.container);
    let (user, group) = target.map_or((DEBUG_USER, DEBUG_USER), |own| exposure::shell_identity(own, &session.options));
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

pub(super) fn mounts(session: &Session) -> Vec<VolumeMount> {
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
