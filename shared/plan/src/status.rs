//! What a pod's status says of a session's debug container.

mod app;

use k8s_openapi::api::core::v1::{ContainerState, ContainerStateTerminated, Event, Pod, PodStatus};

use tower_rules::{
    ending::Ending,
    names,
    request::Mode,
    session::{EndReason, Session},
};
use tower_statement::REFUSED_EXIT_CODE;

/// How the supervisor of release 0.1.0 leaves when it is given a statement.
const UNKNOWN_ARGUMENT_EXIT_CODE: u8 = 2;

/// The kubelet would retry these for ever, and nobody in an incident should wait for that.
const FATAL_WAITING_REASONS: [&str; 9] = [
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImageInspectError",
    "ImagePullBackOff",
    "InvalidImageName",
    "RegistryUnavailable",
    "RunContainerError",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    /// The pod has no such container.
    Absent,
    /// The status trails the truth, so a container that is not reported yet may be running too.
    MayRun,
    Stopped,
}

/// Whether a pod of the right name is the session's: a live target may have been replaced under its name.
pub fn is_debug_pod(pod: &Pod, session: &Session) -> bool {
    match session.options.mode {
        Mode::Live => pod.metadata.uid.as_ref() == Some(&session.target.uid),
        Mode::Copy => pod.metadata.labels.as_ref().and_then(|all| all.get(names::SESSION_LABEL)) == Some(&session.id),
    }
}

pub fn shell(pod: &Pod, session: &Session) -> Shell {
    let name = names::container(&session.id);
    let in_spec = pod.spec.iter().any(|spec| {
        let ephemeral = spec.ephemeral_containers.iter().flatten().map(|container| &container.name);
        spec.containers.iter().map(|container| &container.name).chain(ephemeral).any(|own| *own == name)
    });
    let stopped = |state: &ContainerState| state.terminated.is_some() || fatal_waiting_reason(state).is_some();
    if !in_spec {
        Shell::Absent
    } else if has_finished(pod) || debug_state(pod, session).is_some_and(stopped) {
        Shell::Stopped
    } else {
        Shell::MayRun
    }
}

/// Whether an ephemeral container that was added after the session's has run in this pod.
pub fn was_debugged_since(pod: &Pod, session: &Session) -> bool {
    let added = pod.spec.iter().flat_map(|spec| spec.ephemeral_containers.iter().flatten());
    let mut later = added.map(|one| &one.name).skip_while(|name| **name != names::container(&session.id)).skip(1);
    let statuses = || pod.status.iter().flat_map(|status| status.ephemeral_container_statuses.iter().flatten());
    let has_run = |state: &ContainerState| state.running.is_some() || state.terminated.is_some();
    later.any(|name| statuses().any(|status| status.name == *name && status.state.as_ref().is_some_and(has_run)))
}

/// Why the cluster ends the session. Absent while it can go on. `pod` is the one that the shell runs in, if it is still
/// there.
///
/// The kubelet can report the debug container's exit one update before the exit of the app that caused it. So wait a
/// moment after `SupervisorLost`, and prefer an `AppStopped` that follows.
pub fn ending(pod: Option<&Pod>, session: &Session) -> Option<Ending> {
    let because = |reason, detail: String| Some(Ending::new(reason, detail));
    let live = session.options.mode == Mode::Live;
    let Some(pod) = pod.filter(|pod| pod.metadata.deletion_timestamp.is_none()) else {
        return because(EndReason::PodGone, format!("The {} was deleted.", if live { "pod" } else { "copy" }));
    };
    let status = pod.status.as_ref()?;
    if let Some(reason) = status.reason.as_ref().filter(|_| has_finished(pod)) {
        return because(EndReason::PodGone, words(reason, status.message.as_deref()));
    }
    let own = debug_state(pod, session);
    if let Some(why) = own.and_then(|state| refused_signature(state.terminated.as_ref()?, session)) {
        return because(EndReason::FailedToStart, why);
    }
    if let Some(ending) = app::stopped(pod, own, session).filter(|_| live) {
        return Some(ending);
    }
    if let Some(ended) = own.and_then(|state| state.terminated.as_ref()) {
        // Not even code 0 says that the shell exited: the supervisor also leaves so when no gateway comes back.
        // A shell's exit is reported on the stream, and is on the record before the container ends.
        return because(EndReason::SupervisorLost, format!("The debug container {}", exit(ended)));
    }
    if let Some(trouble) = own.and_then(fatal_waiting_reason) {
        return because(EndReason::FailedToStart, trouble);
    }
    if let Some(ending) = app::not_held(status, session) {
        return Some(ending);
    }
    // In a copy, the shell waits for the app's init containers.
    if let InitProgress::Failed { name, trouble } = init_progress(pod)
        && !live
        && own.is_none_or(|own| own.running.is_none())
    {
        let advice = "A copy with the app held runs no init container.";
        return because(EndReason::FailedToStart, format!("In the copy, the init container {name} {trouble} {advice}"));
    }
    has_finished(pod).then(|| Ending::new(EndReason::PodGone, "The pod has finished."))
}

/// How far a pod has got with its init containers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InitProgress {
    /// They hold nothing up: they are done, there are none, or the pod is over.
    Done,
    /// None runs just now, as while the pod waits for a node or an image.
    Waiting,
    Running {
        name: String,
    },
    /// `trouble` follows the name in a sentence.
    Failed {
        name: String,
        trouble: String,
    },
}

pub fn init_progress(pod: &Pod) -> InitProgress {
    let no_status = PodStatus::default();
    let status = pod.status.as_ref().unwrap_or(&no_status);
    let has_none = pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten()).next().is_none();
    let initialized = status.conditions.iter().flatten().any(|one| one.type_ == "Initialized" && one.status == "True");
    if has_none || initialized || pod.metadata.deletion_timestamp.is_some() {
        return InitProgress::Done;
    }
    let mut progress = if has_finished(pod) { InitProgress::Done } else { InitProgress::Waiting };
    for (name, state) in
        status.init_container_statuses.iter().flatten().filter_map(|init| Some((&init.name, init.state.as_ref()?)))
    {
        let failed = state.terminated.as_ref().filter(|ended| ended.exit_code != 0).map(exit);
        if let Some(trouble) = failed.or_else(|| Some(format!("cannot start. {}", fatal_waiting_reason(state)?))) {
            return InitProgress::Failed { name: name.clone(), trouble };
        }
        // Sidecars before it run too, so the last one that runs is the one that the pod waits for.
        if state.running.is_some() && progress != InitProgress::Done {
            progress = InitProgress::Running { name: name.clone() };
        }
    }
    progress
}

/// The cluster's reason that the debug container is not running yet. `warnings` are the pod's.
pub fn why_waiting(pod: &Pod, warnings: &[Event], session: &Session) -> Option<String> {
    let status = pod.status.as_ref()?;
    let unscheduled = status.conditions.iter().flatten().find(|is| is.type_ == "PodScheduled" && is.status == "False");
    if let Some(condition) = unscheduled {
        return Some(words(condition.reason.as_deref()?, condition.message.as_deref()));
    }
    // A live pod's other warnings are about the app.
    let name = names::container(&session.id);
    let relevant = warnings.iter().filter(|event| {
        let part = event.involved_object.field_path.as_deref().unwrap_or_default();
        session.options.mode == Mode::Copy || part.contains(&name)
    });
    if let Some(event) = relevant.max_by_key(|event| &event.last_timestamp) {
        return Some(words(event.reason.as_deref()?, event.message.as_deref()));
    }
    let waiting = debug_state(pod, session)?.waiting.as_ref()?;
    Some(words(waiting.reason.as_deref()?, waiting.message.as_deref()))
}

fn has_finished(pod: &Pod) -> bool {
    pod.status.as_ref().is_some_and(|status| matches!(status.phase.as_deref(), Some("Succeeded" | "Failed")))
}

fn debug_state<'a>(pod: &'a Pod, session: &Session) -> Option<&'a ContainerState> {
    let (status, name) = (pod.status.as_ref()?, names::container(&session.id));
    let mut statuses = status.container_statuses.iter().chain(&status.ephemeral_container_statuses).flatten();
    statuses.find(|status| status.name == name)?.state.as_ref()
}

fn fatal_waiting_reason(state: &ContainerState) -> Option<String> {
    let waiting = state.waiting.as_ref()?;
    let reason = waiting.reason.as_deref().filter(|reason| FATAL_WAITING_REASONS.contains(reason))?;
    Some(words(reason, waiting.message.as_deref()))
}

/// Why the supervisor would not take a signed command line. Absent for any other exit.
fn refused_signature(ended: &ContainerStateTerminated, session: &Session) -> Option<String> {
    session.signing.as_ref()?;
    match u8::try_from(ended.exit_code).ok()? {
        REFUSED_EXIT_CODE => Some(words("The debug container refused the signed approval", ended.message.as_deref())),
        UNKNOWN_ARGUMENT_EXIT_CODE => {
            Some("This session's debug image is too old for signed approvals. An operator has to upgrade it.".into())
        }
        _ => None,
    }
}

fn exit(ended: &ContainerStateTerminated) -> String {
    let why = words(ended.reason.as_deref().unwrap_or("No reason given"), ended.message.as_deref());
    format!("exited with code {}. {why}", ended.exit_code)
}

/// The cluster's own words, as a sentence.
pub(crate) fn words(reason: &str, message: Option<&str>) -> String {
    match message.map(|message| message.trim().trim_end_matches('.')).filter(|message| !message.is_empty()) {
        Some(message) => format!("{reason}: {message}."),
        None => format!("{reason}."),
    }
}
