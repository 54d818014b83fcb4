//! The app's container in a held copy with process access.
//!
//! It has the app's image, environment and mounts, and runs only `tower-shell --wait`. An init container of the debug
//! image puts that static program in a volume first, so the app's image needs no shell. The debug container shares
//! the process namespace and the user, and reads the app's files and environment through `/proc`.

use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceRequirements, VolumeMount};
use tower_rules::{exposure, names, pod::VolumeKind, session::Session};

use super::{all_containers, container::hardened, copy::kind_of, volumes};

fn program() -> String {
    format!("{}/tower-shell", names::BIN_FOLDER)
}

fn bin_mount(read_only: bool) -> VolumeMount {
    VolumeMount {
        name: names::BIN_VOLUME.into(),
        mount_path: names::BIN_FOLDER.into(),
        read_only: read_only.then_some(true),
        ..VolumeMount::default()
    }
}

pub fn installer(session: &Session, resources: Option<ResourceRequirements>) -> Container {
    Container {
        name: names::INSTALL_CONTAINER.into(),
        image: Some(session.image.clone()),
        image_pull_policy: Some("IfNotPresent".into()),
        command: Some(vec![names::SHELL_COMMAND.into()]),
        args: Some(vec![format!("--install={}", program())]),
        security_context: Some(hardened(session)),
        volume_mounts: Some(vec![bin_mount(false)]),
        resources,
        ..Container::default()
    }
}

/// The session's container of the source pod, changed to only wait. It has none of the app's privileges, hooks,
/// probes, ports or host volumes.
pub fn waiting_app(source: &PodSpec, session: &Session, resources: Option<ResourceRequirements>) -> Option<Container> {
    let app = all_containers(source).find(|container| container.name == session.container)?;
    let target = session.target.container(&session.container)?;
    let is_apps_user =
        target.user.or(session.options.user) == Some(exposure::shell_identity(target, &session.options).0);
    let mut held = Container {
        name: app.name.clone(),
        image: app.image.clone(),
        image_pull_policy: app.image_pull_policy.clone(),
        command: Some(vec![program()]),
        args: Some(vec!["--wait".into()]),
        // Another user may not be able to enter the app's folder, and the container would not start.
        working_dir: if is_apps_user { app.working_dir.clone() } else { Some("/".into()) },
        env: app.env.clone(),
        env_from: app.env_from.clone(),
        security_context: Some(hardened(session)),
        volume_mounts: Some(mounts(app, session)),
        resources,
        ..Container::default()
    };
    tolerate_missing_sources(&mut held);
    Some(held)
}

fn mounts(app: &Container, session: &Session) -> Vec<VolumeMount> {
    let kept = app.volume_mounts.iter().flatten().filter_map(|mount| {
        let kind = kind_of(&mount.name, session);
        let read_only = if volumes::outlives_pod(kind) { Some(true) } else { mount.read_only };
        (kind != VolumeKind::Host).then(|| VolumeMount { read_only, mount_propagation: None, ..mount.clone() })
    });
    kept.chain([bin_mount(true)]).collect()
}

/// Lets the container start without a Secret or ConfigMap, whose absence may be the fault that is being looked into,
/// and without the other containers whose resources its environment names.
fn tolerate_missing_sources(held: &mut Container) {
    if let Some(env) = &mut held.env {
        env.retain(|variable| {
            let field = variable.value_from.as_ref().and_then(|from| from.resource_field_ref.as_ref());
            field
                .and_then(|field| field.container_name.as_ref())
                .is_none_or(|name| name.is_empty() || *name == held.name)
        });
    }
    let keys = held.env.iter_mut().flatten().filter_map(|variable| variable.value_from.as_mut()).flat_map(|from| {
        let secret = from.secret_key_ref.as_mut().map(|key| &mut key.optional);
        [secret, from.config_map_key_ref.as_mut().map(|key| &mut key.optional)]
    });
    let whole = held.env_from.iter_mut().flatten().flat_map(|from| {
        let secret = from.secret_ref.as_mut().map(|source| &mut source.optional);
        [secret, from.config_map_ref.as_mut().map(|source| &mut source.optional)]
    });
    for optional in keys.chain(whole).flatten() {
        *optional = Some(true);
    }
}

/// Whether the app's container in this copy runs nothing but the program that waits.
pub fn only_waits(copy: &PodSpec, session: &Session) -> bool {
    copy.containers.iter().find(|container| container.name == session.container).is_some_and(|held| {
        held.command == Some(vec![program()]) && held.args == Some(vec!["--wait".into()]) && held.lifecycle.is_none()
    })
}
