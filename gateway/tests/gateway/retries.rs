//! Starting again under the approval of a start that gave no shell.

use futures::future::join_all;
use serde_json::json;

use crate::support::{MINUTE, TestApp, assert_includes, column, text};

/// An approved session whose debug image could not be pulled. The registry is back afterwards.
async fn failed_start(app: &TestApp) -> String {
    let id = app.request(&app.owner, json!({})).await;
    app.teammate.step(&id, "approve").await;
    app.prod.fail_image_pulls(true);
    app.owner.step(&id, "start").await;
    assert_includes(&app.owner.finalized(&id).await, json!({ "end_reason": "failed_to_start" }));
    app.prod.fail_image_pulls(false);
    id
}

#[tokio::test]
async fn of_several_retries_one_gets_a_shell_under_the_same_approval() {
    let app = TestApp::start().await;
    let failed = failed_start(&app).await;
    let not_yours = "Only the requester can start, extend or type in a session.";
    app.teammate.assert_refused(&failed, "start", json!({}), 403, not_yours).await;

    let mut replies = join_all((0..5).map(|_| app.owner.try_step(&failed, "start", json!({})))).await;
    replies.sort_by_key(|reply| reply.status);
    assert_eq!(replies.iter().map(|reply| reply.status).collect::<Vec<_>>(), [200, 409, 409, 409, 409]);
    let id = text(&replies[0].body["id"]);
    app.shell_of(id).await;

    let before = app.owner.session(&failed).await;
    assert_includes(&before, json!({ "state": "ended", "retried_as": id }));
    assert_includes(&app.owner.end(id).await, json!({ "retry_of": failed, "approval": before["approval"] }));
    assert_eq!(app.owner.signed_record(id).await["retry_of"], failed);
    let entries = app.owner.audited(id, "session.").await;
    assert_eq!(column(&entries, "action")[..2], ["session.retried", "session.starting"]);
    assert_eq!(entries[0]["details"]["retry_of"], failed);
    app.owner.assert_refused(id, "start", json!({}), 409, "This session has ended.").await;
}

#[tokio::test]
async fn another_owner_can_take_the_approval_back() {
    let app = TestApp::start().await;
    let failed = failed_start(&app).await;
    let cancelled = json!({ "end_reason": "failed_to_start", "ended_by": null, "retry_cancelled": true });
    assert_includes(&app.teammate.step(&failed, "end").await, cancelled);
    assert_includes(&app.owner.audited(&failed, "session.retry").await, json!([{ "by": { "name": "teammate" } }]));
    app.owner.assert_refused(&failed, "start", json!({}), 409, "This session has ended.").await;
}

#[tokio::test]
async fn a_failed_start_does_not_lengthen_its_approval() {
    let app = TestApp::start().await;
    let failed = failed_start(&app).await;
    app.advance(10 * MINUTE).await;
    let lapsed = "The approval lapsed before the session was started.";
    app.owner.assert_refused(&failed, "start", json!({}), 409, lapsed).await;
    assert_eq!(app.count("sessions").await, 1);
}

#[tokio::test]
async fn revoking_its_requester_or_approver_takes_the_approval_back_for_good() {
    for person in ["owner@example.com", "teammate@example.com"] {
        let app = TestApp::start().await;
        let (failed, body) = (failed_start(&app).await, json!({ "person": person, "reason": "In doubt" }));
        assert_eq!(app.admin.post("people/revoke", body.clone()).await.ok()["sessions"], json!([failed]));
        app.admin.post("people/restore", body).await.ok();
        let owner = app.sign_in("owner", "shop-team").await;
        owner.assert_refused(&failed, "start", json!({}), 409, "This session has ended.").await;
    }
}

#[tokio::test]
async fn an_admin_who_revokes_their_own_approver_cannot_try_again() {
    let app = TestApp::start().await;
    let failed = failed_start(&app).await;
    let promoted = app.sign_in("owner", "admins").await;
    promoted.post("people/revoke", json!({ "person": "teammate@example.com", "reason": "Left" })).await.ok();
    let refusal = "The approver's access to Tower was revoked. Request again.";
    promoted.assert_refused(&failed, "start", json!({}), 409, refusal).await;
}
