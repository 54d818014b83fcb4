use super::*;
use tower_rules::{ending::Ending, session::EndReason};

fn status(name: &str, state: Value) -> Value {
    statuses_with(name, json!({ "state": state }))
}

fn live_pod(state: Value) -> Pod {
    let statuses = json!({ "ephemeralContainerStatuses": status(DEBUG, state) });
    pod_with(&["ready"], json!({ "spec": { "ephemeralContainers": [{ "name": DEBUG }] }, "status": statuses }))
}

#[test]
fn a_debug_containers_state_says_whether_the_session_goes_on() {
    let config_error = json!({ "reason": "CreateContainerConfigError", "message": "cannot find volume \"data\"" });
    for (state, now, ends) in [
        (json!({}), Shell::MayRun, None),
        (json!({ "waiting": { "reason": "ContainerCreating" } }), Shell::MayRun, None),
        (json!({ "running": {} }), Shell::MayRun, None),
        (json!({ "terminated": { "exitCode": 0 } }), Shell::Stopped, Some((EndReason::SupervisorLost, "code 0"))),
        (
            json!({ "terminated": { "exitCode": 137, "reason": "OOMKilled" } }),
            Shell::Stopped,
            Some((EndReason::SupervisorLost, "code 137. OOMKilled.")),
        ),
        (
            json!({ "waiting": { "reason": "ErrImagePull", "message": "not found" } }),
            Shell::Stopped,
            Some((EndReason::FailedToStart, "ErrImagePull: not found.")),
        ),
        (
            json!({ "waiting": config_error }),
            Shell::Stopped,
            Some((EndReason::FailedToStart, "CreateContainerConfigError: cannot find volume \"data\".")),
        ),
    ] {
        let pod = live_pod(state);
        let session = session_on(&pod, LIVE, Tier::Ground);
        assert_eq!(shell(&pod, &session), now);
        let ending = ending(Some(&pod), &session);
        assert_eq!(ending.as_ref().map(|ending| ending.reason), ends.map(|(reason, _)| reason));
        assert!(ending.zip(ends).is_none_or(|(ending, (_, words))| ending.detail.unwrap().contains(words)));
    }
}

#[test]
fn a_later_pod_of_the_same_name_is_not_the_sessions() {
    let pod = |uid: &str| pod_with(&["ready"], json!({ "metadata": { "uid": uid } }));
    let session = session_on(&pod("first"), LIVE, Tier::Ground);
    assert!(is_debug_pod(&pod("first"), &session) && !is_debug_pod(&pod("second"), &session));
    assert_eq!(shell(&pod("first"), &session), Shell::Absent);
}

#[test]
fn an_eviction_ends_the_session_in_the_kubelets_words() {
    let pod = pod_with(&["evicted"], json!({ "status": { "message": "The node was low on memory. " } }));
    let ending = ending(Some(&pod), &session_on(&pod, COPY, Tier::Ground)).unwrap();
    assert_eq!(ending, Ending::new(EndReason::PodGone, "Evicted: The node was low on memory."));
}

#[test]
fn a_slow_start_is_explained_by_the_latest_warning_about_the_session() {
    let pod = live_pod(json!({ "waiting": { "reason": "ContainerCreating" } }));
    let warning = |reason: &str, at: &str| {
        let at = format!("2030-01-01T00:00:{at}Z");
        parse(json!({ "metadata": {}, "involvedObject": {}, "reason": reason, "message": "why", "lastTimestamp": at }))
    };
    let warnings = [warning("FailedMount", "09"), warning("FailedScheduling", "01")];
    let why = |options| why_waiting(&pod, &warnings, &session_on(&pod, options, Tier::Ground)).unwrap();
    assert_eq!(why(COPY), "FailedMount: why.");
    assert_eq!(why(LIVE), "ContainerCreating.");
}

fn exited(code: i32, second: u32) -> Value {
    let (started, finished) = ("2030-01-01T00:00:10Z", format!("2030-01-01T00:00:{second:02}Z"));
    json!({ "terminated": { "exitCode": code, "reason": "Error", "startedAt": started, "finishedAt": finished } })
}

/// The ending of a live session on a pod with this restart policy, app status and debug container state.
fn live_ending(options: Options, restart_policy: &str, app: Value, debug: Value) -> Option<Ending> {
    let mut pod = live_pod(debug);
    pod.spec.as_mut().unwrap().restart_policy = Some(restart_policy.into());
    pod.status.as_mut().unwrap().container_statuses = parse(statuses_with("app", app));
    ending(Some(&pod), &session_on(&pod, options, Tier::Ground))
}

#[test]
fn the_app_is_blamed_only_when_its_exit_stopped_the_shell() {
    let processes = Options { process_access: true, ..LIVE };
    let running = || json!({ "running": {} });
    let restarted = |second| json!({ "state": running(), "lastState": exited(3, second) });
    let ending = live_ending(processes, "Always", restarted(30), exited(137, 30)).unwrap();
    assert_eq!(ending.reason, EndReason::AppStopped);
    assert!(
        ending
            .detail
            .unwrap()
            .starts_with("The app restarted under the session: its container app exited with code 3.")
    );
    for (options, app_exit, debug_exit) in [(LIVE, 30, 30), (processes, 9, 11), (processes, 50, 30)] {
        let ending = live_ending(options, "Always", restarted(app_exit), exited(137, debug_exit));
        assert_eq!(ending.unwrap().reason, EndReason::SupervisorLost);
    }
    assert_eq!(live_ending(LIVE, "Always", restarted(30), running()), None);
}

#[test]
fn a_pod_that_has_finished_for_good_ends_its_live_session() {
    for (policy, code, ends) in
        [("Never", 0, true), ("Never", 3, true), ("OnFailure", 0, true), ("OnFailure", 3, false), ("Always", 0, false)]
    {
        let ending = live_ending(LIVE, policy, json!({ "state": exited(code, 30) }), json!({ "running": {} }));
        let detail = format!("The pod finished under the session: its container app exited with code {code}. Error.");
        assert_eq!(ending, ends.then(|| Ending::new(EndReason::AppStopped, detail)), "{policy} {code}");
    }
}

#[test]
fn a_held_app_that_cannot_start_says_what_is_missing() {
    let no_image = || json!({ "waiting": { "reason": "ErrImagePull", "message": "not found" } });
    for (installer, app, words) in [
        (exited(2, 11), json!({}), Some("needs an upgrade of the debug image")),
        (exited(1, 11), json!({}), Some("The init container tower-install exited with code 1.")),
        (no_image(), json!({}), Some("ErrImagePull: not found.")),
        (
            exited(0, 11),
            no_image(),
            Some("the container app cannot start. ErrImagePull: not found. A held copy without"),
        ),
        (exited(0, 11), json!({ "running": {} }), None),
    ] {
        let status = json!({ "initContainerStatuses": status("tower-install", installer), "containerStatuses": status("app", app) });
        let copy = pod_with(&[], json!({ "status": status }));
        let detail = ending(Some(&copy), &session_on(&copy, HELD_APP, Tier::Ground)).and_then(|ending| ending.detail);
        assert_eq!(detail.is_some(), words.is_some());
        assert!(detail.zip(words).is_none_or(|(detail, words)| detail.contains(words)), "{words:?}");
    }
}
