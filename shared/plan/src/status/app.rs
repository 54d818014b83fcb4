//! The endings that come from the app's own containers.

use k8s_openapi::api::core::v1::{ContainerState, ContainerStateTerminated, Pod, PodStatus};
use tower_rules::{
    ending::Ending,
    names,
    session::{EndReason, Session},
};

use super::{exit, fatal_waiting_reason};
use crate::facts::{last_exit, status_of};

/// How far apart two containers' exits can be reported when one caused the other.
const SAME_MOMENT_SECONDS: i64 = 5;
/// `tower-shell` exits with this code on an argument that it does not know.
const USAGE_EXIT_CODE: i32 = 2;

/// The ending of a live session whose app has finished for good, or has stopped and taken the debug container along.
pub fn stopped(pod: &Pod, debug: Option<&ContainerState>, session: &Session) -> Option<Ending> {
    let detail =
        finished(pod, session).or_else(|| took_debug_container_along(pod, debug?.terminated.as_ref()?, session))?;
    Some(Ending::new(EndReason::AppStopped, detail))
}

/// Every ordinary container has exited and none will be restarted, so the kubelet stops the debug container.
fn finished(pod: &Pod, session: &Session) -> Option<String> {
    let (spec, status) = (pod.spec.as_ref()?, pod.status.as_ref()?);
    let final_exit = |name: &str| {
        let ended = status_of(status, name)?.state.as_ref()?.terminated.as_ref()?;
        let policy = spec.restart_policy.as_deref();
        (policy == Some("Never") || (policy == Some("OnFailure") && ended.exit_code == 0)).then_some(ended)
    };
    let exits: Vec<_> =
        spec.containers.iter().map(|one| Some((&one.name, final_exit(&one.name)?))).collect::<Option<_>>()?;
    let (name, ended) =
        exits.into_iter().max_by_key(|(name, ended)| (ended.exit_code != 0, **name == session.container))?;
    let what = match &session.target.controller {
        Some(controller) if controller.kind == "Job" => format!("The pod of the Job {}", controller.name),
        _ => "The pod".to_owned(),
    };
    Some(format!("{what} finished under the session: its container {name} {}", exit(ended)))
}

/// With process access the debug container is in the app's process namespace, which ends when the app does.
fn took_debug_container_along(pod: &Pod, debug: &ContainerStateTerminated, session: &Session) -> Option<String> {
    let target = &session.target;
    if !session.options.process_access || target.shares_processes || target.host_processes {
        return None;
    }
    let ended = last_exit(status_of(pod.status.as_ref()?, &session.container)?)?;
    let [app_end, debug_start, debug_end] =
        [&ended.finished_at, &debug.started_at, &debug.finished_at].map(|at| Some(at.as_ref()?.0.as_second()));
    if app_end? < debug_start? || (app_end? - debug_end?).abs() > SAME_MOMENT_SECONDS {
        return None;
    }
    let finished_init = target.is_init_container(&session.container) && ended.exit_code == 0;
    let restarts = !finished_init && pod.spec.as_ref()?.restart_policy.as_deref() != Some("Never");
    Some(format!(
        "The app {} under the session: its container {} {} With process access the shell stops with it.",
        if restarts { "restarted" } else { "stopped" },
        session.container,
        exit(ended)
    ))
}

/// The ending of a held copy in which the app's container could not be made to wait.
pub fn not_held(status: &PodStatus, session: &Session) -> Option<Ending> {
    if !session.options.has_held_container() {
        return None;
    }
    let state = |name: &str| status_of(status, name)?.state.as_ref();
    let installer = state(names::INSTALL_CONTAINER)?;
    let advice = "A held copy without process access does not need it.";
    let detail = match &installer.terminated {
        Some(ended) if ended.exit_code == USAGE_EXIT_CODE => format!(
            "Process access in a held copy needs an upgrade of the debug image: the tower-shell in {} cannot install \
             itself.",
            session.image
        ),
        Some(ended) if ended.exit_code != 0 => {
            format!("The init container {} {}", names::INSTALL_CONTAINER, exit(ended))
        }
        Some(_) => {
            let app = state(&session.container)?;
            // Once it has run, the session can do without it.
            let never_ran = app.terminated.as_ref().filter(|ended| ended.reason.as_deref() == Some("StartError"));
            let trouble =
                never_ran.map(exit).or_else(|| Some(format!("cannot start. {}", fatal_waiting_reason(app)?)))?;
            format!("In the copy, the container {} {trouble} {advice}", session.container)
        }
        None => fatal_waiting_reason(installer)?,
    };
    Some(Ending::new(EndReason::FailedToStart, detail))
}
