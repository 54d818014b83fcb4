//! Putting off the idle limit while one command runs.

use serde_json::{Value, json};

use crate::support::{Terminal, TestApp, assert_contains, assert_includes, text};

/// Shorter than the limit for a missing browser, which a jump of the clock could otherwise reach first.
const IDLE: u64 = 100;

async fn start() -> TestApp {
    TestApp::start_with(json!({ "times": { "idle": IDLE } })).await
}

fn postpone() -> Value {
    json!({ "type": "postpone_idle" })
}

#[tokio::test]
async fn it_is_put_off_until_the_command_ends_and_that_is_audited() {
    let app = start().await;
    let (id, supervisor) = &app.active_session(json!({})).await;
    let mut terminal = Terminal::open(&app.owner, id).await;
    supervisor.set_foreground(Some(1));
    terminal.wait_for_message(json!({ "command_running": true, "idle_postponed": false })).await;
    terminal.send(postpone()).await;
    terminal.wait_for_message(json!({ "idle_postponed": true })).await;
    assert_includes(&app.auditor.audited(id, "terminal.idle_postponed").await, json!([{ "by": { "name": "owner" } }]));

    // The next command does not inherit it, and the limit counts from the end of the first.
    app.advance(IDLE + 10).await;
    supervisor.set_foreground(Some(2));
    terminal.wait_for_message(json!({ "command_running": true, "idle_postponed": false })).await;
    assert_eq!(app.owner.session(id).await["state"], "active");
    app.advance(IDLE).await;
    terminal.wait_for_message(json!({ "type": "ended", "reason": "idle" })).await;
}

#[tokio::test]
async fn it_is_refused_at_the_prompt_to_a_watcher_and_without_its_audit_entry() {
    let app = start().await;
    let (id, supervisor) = &app.active_session(json!({})).await;
    let (mut terminal, mut watcher) = (Terminal::open(&app.owner, id).await, Terminal::watch(&app.admin, id).await);
    terminal.send(postpone()).await;
    assert_contains(text(&terminal.wait_for_message(json!({ "type": "notice" })).await["message"]), "command");

    supervisor.set_foreground(Some(1));
    terminal.wait_for_message(json!({ "command_running": true })).await;
    // A watcher's is ignored. The output shows that the socket is still served.
    watcher.send(postpone()).await;
    terminal.type_text("next").await;
    watcher.wait_for_output("next").await;

    app.refuse_inserts("audit").await;
    terminal.send(postpone()).await;
    terminal.wait_for_message(json!({ "type": "notice" })).await;
    app.allow_inserts("audit").await;

    app.advance(IDLE).await;
    terminal.wait_for_message(json!({ "type": "ended", "reason": "idle" })).await;
    assert_eq!(app.auditor.audited(id, "terminal.idle_postponed").await, json!([]));
}

#[tokio::test]
async fn an_old_debug_image_is_named_as_the_reason_and_the_shell_goes_on() {
    let app = start().await;
    app.prod.use_old_debug_image();
    let (id, _) = &app.active_session(json!({})).await;
    let mut terminal = Terminal::open(&app.owner, id).await;
    terminal.send(postpone()).await;
    assert_contains(text(&terminal.wait_for_message(json!({ "type": "notice" })).await["message"]), "debug image");
    terminal.type_text("still there").await;
}
