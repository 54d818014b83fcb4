//! Judges what the cluster's admission made of a session's pod.

use k8s_openapi::api::core::v1::{EnvVar, Pod, PodSpec, VolumeMount};
use tower_rules::{
    download,
    exposure::size,
    names,
    pod::{PodFacts, VolumeFacts, VolumeKind},
    refusal::Refusal,
    request::Mode,
    session::Session,
};

use super::{
    NamespaceSnapshot, all_containers,
    container::{granted_volumes, mounts},
    facts, held, quantity,
};

/// The policy clause of release 0.1.0 that refuses process access in a copy.
const RELEASED_SHARING_CLAUSE: &str = "a copy does not share its process namespace";
/// The clause of that release that refuses even a variable from the pod's own fields.
const RELEASED_VARIABLE_CLAUSE: &str = "a debug container has no envFrom and no valueFrom";
const IMAGE_CLAUSE: &str = "a debug container runs an approved image";

/// Says what an operator has to change, when the API server's refusal means that the policies chart is behind the
/// gateway. Absent for any other refusal.
pub fn explain_refusal(session: &Session, message: &str) -> Option<String> {
    if message.contains(RELEASED_SHARING_CLAUSE) && session.options.process_access {
        return Some(format!(
            "Process access in a copy needs an upgrade of the policies chart on the cluster {}. Until then, request \
             without it or use live mode.",
            session.cluster
        ));
    }
    if message.contains(RELEASED_VARIABLE_CLAUSE) {
        return Some(format!(
            "A webhook gave the debug container a variable with envFrom or valueFrom. If it only reads the pod's own \
             fields, an upgrade of the policies chart on the cluster {} admits it.",
            session.cluster
        ));
    }
    let toolbox = session.toolbox.as_ref().filter(|_| message.contains(IMAGE_CLAUSE))?;
    Some(format!(
        "The cluster {} has not approved the toolbox {toolbox}. Add {} to debugImages in its policies chart.",
        session.cluster, session.image
    ))
}

/// Refuses a pod in which a mutating webhook has given the session more than was planned.
///
/// The supervisor starts the shell only when the gateway tells it to, so nobody can use what was added.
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
    if let Some(env) = env.iter().flatten().find(|env| may_be_a_credential(env)) {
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
    if session.options.mode == Mode::Live {
        return Ok(());
    }
    if now.host_processes || (now.shares_processes && !session.options.process_access) {
        return refuse("made the copy share its processes".into());
    }
    if session.options.process_access {
        // The shell could read the environment and files of any such container that has its user.
        let planned = |own: &str| match session.options.hold {
            true => [&*name, &session.container, names::INSTALL_CONTAINER].contains(&own),
            false => own == name || session.target.container(own).is_some(),
        };
        if let Some(added) = all_containers(spec).find(|container| !planned(&container.name)) {
            return refuse(format!("added the container {} to a copy that shares its processes", added.name));
        }
    }
    if session.options.has_held_container() && !held::only_waits(spec, session) {
        return refuse(format!("changed the command of {}, which was to be held", session.container));
    }
    check_room_for_downloads(spec, &now, session)
}

/// Refuses a copy whose ephemeral-storage limit is too low for the downloads that the requester was promised. That
/// happens where a quota or a limit range has too little room.
fn check_room_for_downloads(spec: &PodSpec, copy: &PodFacts, session: &Session) -> Result<(), Refusal> {
    let debug = spec.containers.iter().find(|own| own.name == names::container(&session.id));
    let own = debug.and_then(|own| own.resources.as_ref()?.limits.as_ref()?.get("ephemeral-storage"));
    let limit = own.and_then(quantity::bytes).or(copy.ephemeral_storage_limit);
    match limit.filter(|_| session.options.download) {
        Some(limit) if download::log_cap(session).is_none_or(|cap| limit < cap) => Err(Refusal::conflict(format!(
            "The namespace limits the copy's ephemeral storage to {}, so a download could get it evicted. Request \
             again without downloads, or in live mode.",
            size(limit)
        ))),
        _ => Ok(()),
    }
}

/// Whether a variable may hold a credential. One that reads the pod's own fields or resources holds none.
fn may_be_a_credential(variable: &EnvVar) -> bool {
    match &variable.value_from {
        Some(source) => source.field_ref.is_none() && source.resource_field_ref.is_none(),
        None => names_a_credential(&variable.name),
    }
}

/// Whether a variable's name suggests a credential. Webhooks also add harmless ones, such as a time zone.
fn names_a_credential(variable: &str) -> bool {
    let variable = variable.to_ascii_uppercase();
    ["TOKEN", "SECRET", "PASSW", "CREDENTIAL", "_KEY", "APIKEY"].iter().any(|word| variable.contains(word))
}
