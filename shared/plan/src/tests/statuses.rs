use super::*;
use tower_rules::{ending::Ending, session::EndReason};

fn status(name: &str, state: Value) -> Value {
    json!([{ "name": name, "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": state }])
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
