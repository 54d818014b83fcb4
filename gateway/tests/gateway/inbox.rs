//! A notice in the inbox follows its session.

use serde_json::{Value, json};

use crate::support::{MINUTE, Tab, TestApp, assert_contains, assert_includes, text};

/// A notice about a request that has moved on.
fn passed(outcome: &str, body: &str) -> Value {
    json!({ "title": "owner's request for shop in prod", "outcome": outcome, "body": body, "severity": "info" })
}

#[tokio::test]
async fn a_request_stops_asking_for_approval_however_it_is_settled() {
    let app = TestApp::start().await;
    for (client, step, outcome, body) in [
        (&app.owner, "end", "Withdrawn", "owner withdrew the request."),
        (&app.admin, "end", "Cancelled", "admin cancelled the request."),
        (&app.admin, "deny", "Denied", "admin denied the request."),
        (&app.admin, "approve", "Approved", "admin approved the request."),
    ] {
        let id = app.request(&app.owner, json!({})).await;
        let asking = json!([{ "title": "owner needs approval for shop in prod", "outcome": null }]);
        assert_includes(&app.teammate.notices(&id).await, asking);
        client.step(&id, step).await;
        assert_includes(&app.teammate.notices(&id).await, json!([passed(outcome, body)]));
    }
    let id = app.request(&app.owner, json!({})).await;
    app.advance(30 * MINUTE).await;
    assert_includes(&app.teammate.notices(&id).await, json!([{ "kind": "approval_needed", "outcome": "Expired" }]));
}

#[tokio::test]
async fn an_open_inbox_hears_of_a_withdrawal_although_that_makes_no_notice() {
    let app = TestApp::start().await;
    let id = app.request(&app.owner, json!({})).await;
    let mut tab = Tab::open(&app.teammate).await;
    let before = *app.inner().db.changes().borrow();
    app.owner.step(&id, "end").await;
    assert!(tab.topics_until("inbox", before + 1).await.contains("inbox"));
    assert_eq!(app.notified(&id).await, json!({ "teammate": ["approval_needed"], "admin": ["approval_needed"] }));
}

#[tokio::test]
async fn the_requester_is_told_when_someone_else_cancels_the_approval_or_ends_the_session() {
    let app = TestApp::start().await;
    let cancelled = app.request(&app.owner, json!({})).await;
    app.teammate.step(&cancelled, "approve").await;
    app.teammate.try_step(&cancelled, "end", json!({ "note": "Wrong pod" })).await.ok();
    let title = "teammate cancelled the approval of owner's request for shop in prod";
    assert_includes(
        &app.owner.notices(&cancelled).await,
        json!([
            passed("Cancelled", "teammate cancelled the approval."),
            { "kind": "cancelled", "title": title, "quote": "Wrong pod", "outcome": null },
        ]),
    );

    let (ended, _shell) = app.active_session(json!({})).await;
    assert_includes(&app.owner.notices(&ended).await, json!([{ "outcome": "Started" }]));
    app.admin.end(&ended).await;
    assert_includes(
        &app.owner.notices(&ended).await,
        json!([
            passed("Ended", "admin ended the session."),
            { "kind": "ended", "title": "admin ended owner's session on shop in prod" },
        ]),
    );
}

#[tokio::test]
async fn broken_glass_follows_its_review_for_those_who_may_see_it_and_tells_others_only_that_it_ended() {
    let app = TestApp::start().await;
    let id = &app.break_glass().await;
    let title = "admin broke the glass on shop in prod";
    let due = "The session failed to start. Its review is due.";
    let glass = |body: &str, hidden: bool| json!({ "title": title, "severity": "critical", "body": body, "record_hidden": hidden });
    assert_includes(&app.teammate.notices(id).await, json!([glass(due, false), { "outcome": null }]));

    app.owner.try_step(id, "review", json!({ "verdict": "unjustified", "note": "No incident" })).await.ok();
    let reviewed = "owner reviewed the session, and found it unjustified.";
    assert_includes(
        &app.teammate.notices(id).await,
        json!([glass(reviewed, false), { "kind": "review_due", "outcome": "Reviewed" }, { "kind": "reviewed" }]),
    );
    assert_includes(&app.outsider.notices(id).await, json!([glass("The session has ended.", true)]));
}

#[tokio::test]
async fn a_pod_that_was_left_quotes_why() {
    let app = TestApp::start().await;
    let id = &app.request(&app.owner, json!({ "mode": "live" })).await;
    app.teammate.try_step(id, "approve", json!({ "keep_pod": true, "note": "Evidence" })).await.ok();
    app.owner.step(id, "start").await;
    let _shell = app.shell_of(id).await;
    app.owner.end(id).await;
    let left = app.owner.notices(id).await[1].take();
    assert_eq!(left["kind"], "pod_left");
    assert_contains(text(&left["quote"]), "Kept api-0 because the approver waived the recycle.");
}
