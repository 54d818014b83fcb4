//! What reaches the bucket, which keeps every version for a year.

use std::time::Duration;

use serde_json::json;

use crate::stand_ins::Reachability;
use crate::support::{Terminal, TestApp, assert_contains, text, until_true};

/// Waits until the gateway has made four more calls, which takes a retry, for something whose key holds `part`.
async fn retried(app: &TestApp, part: &str) {
    let before = app.bucket.calls(part).len();
    until_true(part, async || app.bucket.calls(part).len() >= before + 4).await;
}

#[tokio::test]
async fn an_object_is_uploaded_once_while_the_database_refuses_to_note_it() {
    let app = TestApp::start_with(json!({ "times": { "checkpoint": 1 } })).await;
    let (id, _) = app.active_session(json!({})).await;
    app.refuse_inserts("segments").await;
    Terminal::open(&app.owner, &id).await.type_text("kept").await;
    app.advance(1).await;
    retried(&app, "/segments/").await;

    app.refuse_inserts("evidence").await;
    app.allow_inserts("segments").await;
    app.owner.step(&id, "end").await;
    retried(&app, "session.cast").await;

    app.refuse_inserts("audit").await;
    app.allow_inserts("evidence").await;
    retried(&app, "record.json").await;

    app.allow_inserts("audit").await;
    app.owner.finalized(&id).await;
    assert_eq!(app.owner.recording(&id).await.1, "$ kept");
    let puts = app.bucket.puts(&id);
    assert!(puts.len() >= 5 && puts.values().all(|versions| *versions == 1), "{puts:#?}");
}

#[tokio::test]
async fn a_seal_that_cannot_succeed_backs_off_and_shows_on_health_until_it_does() {
    let mut app = TestApp::start().await;
    let (id, _) = app.active_session(json!({})).await;
    assert_eq!(app.admin.finding("Recordings", "Sealing").await["level"], "ok");
    app.bucket.corrupt("\"width\":80", "\"width\":81");
    app.owner.step(&id, "end").await;

    let session = app.owner.wait_until(&id, "a problem", |session| session["recording"]["problem"].is_string()).await;
    assert_contains(text(&session["recording"]["problem"]), "segment 0: it is not what Tower wrote");
    app.owner.wait_for(&id, json!({ "cleanup": { "done": true }, "recording": { "sha256": null } })).await;
    let finding = app.admin.finding("Recordings", "Sealing").await;
    assert_eq!(finding["level"], "warning");
    assert_contains(text(&finding["detail"]), &id);

    // Each attempt reads the header. The waits double, past the 5 s at which they stop for a passing fault.
    until_true("a wait of more than 6 s between attempts", async || {
        app.bucket.calls("segments/000000").windows(2).any(|pair| pair[1] - pair[0] > Duration::from_secs(6))
    })
    .await;
    assert_eq!(app.bucket.puts("session.cast").len(), 0);

    app.bucket.corrupt("\"width\":81", "\"width\":80");
    app.restart(json!({})).await;
    app.owner.finalized(&id).await;
    assert_eq!(app.admin.finding("Recordings", "Sealing").await["level"], "ok");
}

#[tokio::test]
async fn after_a_start_on_a_sibling_the_casts_header_names_the_sibling() {
    for start_failed_before in [false, true] {
        let app = TestApp::start().await;
        let id = app.request(&app.owner, json!({})).await;
        app.teammate.step(&id, "approve").await;
        if start_failed_before {
            // The proof that the policies are on is a write, and may come after the header has been stored.
            app.prod.set(Reachability::ReadOnly);
            app.owner.try_step(&id, "start", json!({})).await.assert_problem(503, "needs proof");
            app.prod.set(Reachability::Up);
        }
        app.prod.delete_pod("api-0");
        app.owner.try_step(&id, "start", json!({ "pod": "api-1" })).await.ok();
        app.shell_of(&id).await;
        app.owner.end(&id).await;

        let (header, output) = app.owner.recording(&id).await;
        assert_eq!((text(&header["title"]), &*output), (&*format!("prod/shop-prod/api-1 (session {id})"), "$ "));
        assert_eq!(app.owner.signed_record(&id).await["target"]["pod"], "api-1");
    }
}
