//! How a running session ends: the reason on its record, and whether its recording is complete.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{MINUTE, Terminal, TestApp, assert_contains, assert_includes, column, millis, text};

/// How long one report comes before another. Nothing that the gateway shows says that it has had the first.
const HEAD_START: Duration = Duration::from_millis(300);

/// Asserts the ending on the record, in the signed record and in the audit log, and that nothing is left.
async fn assert_ended(app: &TestApp, id: &str, reason: &str, detail: &str, complete: bool) -> Value {
    let session = app.owner.finalized(id).await;
    let ending = json!({ "end_reason": reason, "recording": { "complete": complete } });
    assert_includes(&session, ending.clone());
    assert_includes(&app.owner.signed_record(id).await, ending);
    assert_contains(session["end_detail"].as_str().unwrap_or_default(), detail);
    let actions = column(&app.owner.audited(id, "session.").await, "action");
    assert_eq!(actions.iter().filter(|action| action.ends_with(".ended") || action.ends_with(".expired")).count(), 1);
    assert_eq!(app.prod.leftovers(id), [""; 0]);
    session
}

async fn debug_pod(app: &TestApp, id: &str) -> String {
    text(&app.owner.session(id).await["debug"]["pod"]).to_owned()
}

#[tokio::test]
async fn the_shell_exits() {
    let app = TestApp::start().await;
    for mode in ["copy", "live"] {
        let (id, supervisor) = app.active_session(json!({ "mode": mode })).await;
        let mut terminal = Terminal::open(&app.owner, &id).await;
        terminal.type_text("exit 3\r").await;
        supervisor.exit_shell(3, "logout\r\n");

        terminal.wait_for_message(json!({ "type": "ended", "reason": "shell_exited" })).await;
        assert_contains(&terminal.output, "logout");
        assert_ended(&app, &id, "shell_exited", "The shell exited with status 3.", true).await;
        assert_eq!(app.owner.recording(&id).await.1, "$ exit 3\rlogout\r\n");
        assert_eq!(app.prod.get("pods", "api-0").is_some(), mode == "copy", "only a live session recycles the pod");
    }
}

#[tokio::test]
async fn the_shells_exit_wins_when_the_cluster_reports_the_dead_container_first() {
    let app = TestApp::start().await;
    let (id, supervisor) = app.active_session(json!({})).await;
    supervisor.set_silent(true);
    supervisor.exit_shell(0, "last words");
    app.prod.report_debug_container(&debug_pod(&app, &id).await, json!({ "terminated": { "exitCode": 0 } }));
    tokio::time::sleep(HEAD_START).await;
    supervisor.set_silent(false);

    assert_ended(&app, &id, "shell_exited", "The shell exited with status 0.", true).await;
    assert_contains(&app.owner.recording(&id).await.1, "last words");
}

#[tokio::test]
async fn the_supervisor_is_killed() {
    let app = TestApp::start().await;
    let (id, supervisor) = app.active_session(json!({})).await;
    Terminal::open(&app.owner, &id).await.type_text("seen").await;
    supervisor.kill();
    assert_ended(&app, &id, "supervisor_lost", "exited with code 137", false).await;
    assert_contains(&app.owner.recording(&id).await.1, "seen");
}

#[tokio::test]
async fn the_app_finishes_and_the_cluster_reports_the_dead_debug_container_first() {
    let app = TestApp::start().await;
    let (id, supervisor) = app.active_session(json!({ "mode": "live" })).await;
    supervisor.kill();
    tokio::time::sleep(HEAD_START).await;
    let mut status = app.prod.get("pods", "api-0").unwrap()["status"].take();
    status["phase"] = "Succeeded".into();
    status["containerStatuses"][0]["state"] = json!({ "terminated": { "exitCode": 0, "reason": "Completed" } });
    app.prod.change_pod("api-0", json!({ "spec": { "restartPolicy": "Never" }, "status": status }));

    let session = app.owner.finalized(&id).await;
    assert_includes(&session, json!({ "end_reason": "app_stopped", "recording": { "complete": false } }));
    assert_contains(text(&session["end_detail"]), "its container app exited with code 0");
    let signed = json!({ "app_stopped": true, "end_detail": session["end_detail"] });
    assert_includes(&app.owner.signed_record(&id).await, signed);
}

#[tokio::test]
async fn the_pod_is_deleted() {
    let app = TestApp::start().await;
    for mode in ["copy", "live"] {
        let (id, _) = app.active_session(json!({ "mode": mode })).await;
        app.prod.delete_pod(&debug_pod(&app, &id).await);
        assert_ended(&app, &id, "pod_gone", "was deleted.", true).await;
    }
}

#[tokio::test]
async fn the_pod_vanishes_with_its_supervisor() {
    let app = TestApp::start().await;
    let (id, supervisor) = app.active_session(json!({ "mode": "live" })).await;
    app.prod.remove("pods", "api-0");
    supervisor.kill();
    assert_ended(&app, &id, "pod_gone", "The pod was deleted.", false).await;
}

#[tokio::test]
async fn the_grant_is_deleted() {
    let app = TestApp::start().await;
    let (id, supervisor) = app.active_session(json!({})).await;
    app.prod.remove("rolebindings", &format!("tower-breakglass-{id}"));
    assert_ended(&app, &id, "grant_gone", "The session's RoleBinding was deleted.", true).await;
    assert!(!supervisor.is_shell_running());
    assert_includes(&app.owner.audited(&id, "session.cleanup_grant").await, json!([{ "severity": "warning" }]));
}

#[tokio::test]
async fn a_person_ends_it_and_the_last_output_is_kept() {
    let app = TestApp::start().await;
    let (id, supervisor) = app.active_session(json!({})).await;
    let mut terminal = Terminal::open(&app.owner, &id).await;
    supervisor.leave_unread("written just before the end");
    app.teammate.try_step(&id, "end", json!({ "note": "The incident is over" })).await.ok();

    terminal.wait_for_message(json!({ "type": "ended", "reason": "ended_by_person" })).await;
    let session = assert_ended(&app, &id, "ended_by_person", "The incident is over", true).await;
    assert_eq!(session["ended_by"]["name"], "teammate");
    assert_contains(&app.owner.recording(&id).await.1, "written just before the end");
}

#[tokio::test]
async fn a_person_ends_it_and_the_supervisor_never_confirms() {
    let app = TestApp::start_with(json!({ "times": { "stop_timeout": 1 } })).await;
    let (id, supervisor) = app.active_session(json!({})).await;
    supervisor.set_silent(true);
    app.owner.step(&id, "end").await;
    assert_ended(&app, &id, "ended_by_person", "", false).await;
}

#[tokio::test]
async fn nothing_is_typed() {
    // Shorter than the limit for a missing browser, which a jump of the clock could otherwise reach first.
    let app = TestApp::start_with(json!({ "times": { "idle": 100 } })).await;
    let (id, _) = app.active_session(json!({})).await;
    let mut terminal = Terminal::open(&app.owner, &id).await;
    for keys in ["first", "second"] {
        terminal.type_text(keys).await;
        let typed_at = app.clock.now();
        app.advance(99).await;
        terminal.wait_for_message(json!({ "idle_ends_at": typed_at.plus_seconds(100) })).await;
    }
    assert_eq!(app.owner.session(&id).await["state"], "active");
    app.advance(1).await;
    terminal.wait_for_message(json!({ "type": "ended", "reason": "idle" })).await;
    assert_ended(&app, &id, "idle", "Nothing was typed for", true).await;
}

#[tokio::test]
async fn no_browser_is_connected() {
    let app = TestApp::start().await;
    let (id, _) = app.active_session(json!({})).await;
    // A watcher does not stand in for the requester.
    let mut watcher = Terminal::watch(&app.admin, &id).await;
    app.advance(2 * MINUTE).await;
    watcher.wait_for_message(json!({ "type": "ended", "reason": "disconnected" })).await;
    assert_ended(&app, &id, "disconnected", "No browser was connected for 2 minutes.", true).await;
}

#[tokio::test]
async fn its_time_is_up() {
    // A session of 15 short minutes reaches neither the idle limit nor the one for a missing browser.
    let app = TestApp::start_with(json!({ "times": { "minute": 5 } })).await;
    let (id, supervisor) = app.active_session(json!({})).await;
    app.advance(74).await;
    let session = app.owner.session(&id).await;
    assert_eq!(session["state"], "active");
    assert_eq!(millis(&session["deadline"]) - millis(&session["started_at"]), 15 * 5000);
    app.advance(1).await;
    assert_ended(&app, &id, "expired", "The session's time is up.", true).await;
    assert!(!supervisor.is_shell_running());
}

/// The link counts silence in ticks of real time, so this takes about 15 seconds.
#[tokio::test]
async fn the_supervisor_falls_silent() {
    let app = TestApp::start().await;
    let (id, supervisor) = app.active_session(json!({})).await;
    supervisor.set_silent(true);
    assert_ended(&app, &id, "supervisor_lost", "fell silent", false).await;
}

#[tokio::test]
async fn the_supervisor_skips_events() {
    let app = TestApp::start().await;
    let (id, supervisor) = app.active_session(json!({})).await;
    supervisor.print_after_gap("after the gap");
    assert_ended(&app, &id, "recording_failed", "Part of the recording is missing.", false).await;
    assert_includes(&app.owner.audited(&id, "evidence.sealed").await, json!([{ "severity": "warning" }]));
}

#[tokio::test]
async fn the_shell_exits_while_no_gateway_runs() {
    let mut app = TestApp::start().await;
    let (id, supervisor) = app.active_session(json!({})).await;
    Terminal::open(&app.owner, &id).await.type_text("before the crash, ").await;
    app.crash().await;
    supervisor.exit_shell(1, "and after it");
    app.run().await;
    assert_ended(&app, &id, "shell_exited", "The shell exited with status 1.", true).await;
    assert_eq!(app.owner.recording(&id).await.1, "$ before the crash, and after it");
}
