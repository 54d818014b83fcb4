//! How a pod and its containers are doing, from the pod's status.

use k8s_openapi::api::core::v1::{Container, ContainerStateTerminated, ContainerStatus, Pod, PodSpec, PodStatus};
use tower_rules::pod::{ContainerFacts, ContainerState, PodEvent, Stage};

use super::{events::clip, time};
use crate::is_sidecar;

/// A termination message can be the end of the app's log, so its end is what is kept.
const MAX_MESSAGE_CHARS: usize = 1000;

pub fn statuses(status: &PodStatus) -> impl Iterator<Item = &ContainerStatus> {
    status.init_container_statuses.iter().flatten().chain(status.container_statuses.iter().flatten())
}

pub fn status_of<'a>(status: &'a PodStatus, container: &str) -> Option<&'a ContainerStatus> {
    statuses(status).find(|status| status.name == container)
}

fn has_condition(status: &PodStatus, kind: &str) -> bool {
    status.conditions.iter().flatten().any(|condition| condition.type_ == kind && condition.status == "True")
}

/// A pod that is being deleted still says that it is ready, but its Services have dropped it.
pub fn is_ready(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_none()
        && pod.status.as_ref().is_some_and(|status| has_condition(status, "Ready"))
}

pub fn stage(pod: &Pod, status: &PodStatus) -> Stage {
    match status.phase.as_deref() {
        _ if pod.metadata.deletion_timestamp.is_some() => Stage::Terminating,
        Some("Succeeded" | "Failed") => Stage::Finished,
        Some("Running") => Stage::Started,
        _ if has_condition(status, "PodReadyToStartContainers") => Stage::Started,
        _ => Stage::Waiting,
    }
}

/// The init container that the pod is at. For a pod that has not begun, that is the first one that has work to do.
pub fn unfinished_init<'a>(spec: &'a PodSpec, status: &PodStatus) -> Option<&'a Container> {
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

pub fn status_in_a_word(pod: &Pod, spec: &PodSpec, status: &PodStatus) -> String {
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

/// Why a Pending pod has not started: what the scheduler says, else why a container waits, else its latest warning.
pub fn pending_reason(status: &PodStatus, events: &[PodEvent]) -> Option<String> {
    if status.phase.as_deref().is_some_and(|phase| phase != "Pending") {
        return None;
    }
    let unscheduled = || {
        let mut conditions = status.conditions.iter().flatten();
        let condition = conditions.find(|one| one.type_ == "PodScheduled" && one.status == "False")?;
        Some((condition.reason.as_deref()?, condition.message.as_deref()))
    };
    let explained = |own: &'_ ContainerStatus| {
        let waiting = own.state.as_ref()?.waiting.as_ref()?;
        Some(sentence((waiting.reason.as_deref()?, Some(waiting.message.as_deref()?))))
    };
    // A volume that cannot be mounted, or a sandbox that cannot be made, shows only in events.
    let warned =
        || events.iter().find(|event| event.warning).map(|event| sentence((&event.reason, Some(&event.message))));
    unscheduled().map(sentence).or_else(|| statuses(status).find_map(explained)).or_else(warned)
}

fn sentence((reason, message): (&str, Option<&str>)) -> String {
    clip(&crate::status::words(reason, message))
}

/// A container's last exit: the present one, or the one before its restart.
pub fn last_exit(status: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    status.state.iter().chain(&status.last_state).find_map(|state| state.terminated.as_ref())
}

/// The part of a container's facts that its status gives.
pub fn of_container(status: Option<&ContainerStatus>) -> ContainerFacts {
    let state = match status.and_then(|status| status.state.as_ref()) {
        Some(now) if now.running.is_some() => ContainerState::Running,
        Some(now) if now.terminated.is_some() => ContainerState::Terminated,
        _ => ContainerState::Waiting,
    };
    let exit = status.and_then(last_exit);
    let message = exit.and_then(|exit| exit.message.as_deref()).map(str::trim).filter(|message| !message.is_empty());
    let end_of = |text: &str| text.chars().skip(text.chars().count().saturating_sub(MAX_MESSAGE_CHARS)).collect();
    ContainerFacts {
        stopped: state != ContainerState::Running,
        state,
        waiting_reason: status.and_then(waiting_reason).map(str::to_owned),
        restarts: status.map_or(0, |status| status.restart_count.unsigned_abs()),
        exit_code: exit.map(|exit| exit.exit_code),
        reason: exit.and_then(|exit| exit.reason.clone()),
        message: message.map(end_of),
        exited_at: exit.and_then(|exit| exit.finished_at.as_ref()).map(time),
        ..ContainerFacts::default()
    }
}
