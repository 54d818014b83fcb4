//! A Flight request's way to Start.

use futures::future::join_all;
use serde_json::json;

use crate::stand_ins::Reachability;
use crate::support::{MINUTE, TestApp, assert_contains, assert_includes, column, millis, text};

#[tokio::test]
async fn of_50_simultaneous_decisions_exactly_one_wins() {
    let app = TestApp::start().await;
    let id = app.request(&app.owner, json!({})).await;
    let decide = |n: usize| {
        let step = if n.is_multiple_of(3) { "deny" } else { "approve" };
        [&app.teammate, &app.admin][n % 2].try_step(&id, step, json!({}))
    };
    let mut replies = join_all((0..50).map(decide)).await;
    replies.sort_by_key(|reply| reply.status);

    assert_eq!(replies.iter().map(|reply| reply.status).collect::<Vec<_>>(), [&[200][..], &[409; 49]].concat());
    assert_eq!(app.owner.session(&id).await, replies[0].body);
    let actions = column(&app.owner.audited(&id, "session.").await, "action");
    assert_eq!(actions.iter().filter(|action| action.ends_with("approved") || action.ends_with("denied")).count(), 1);
}

#[tokio::test]
async fn a_request_and_an_approval_both_expire_and_neither_touches_the_cluster() {
    let app = TestApp::start().await;
    let (unstarted, unanswered) = (app.request(&app.owner, json!({})).await, app.request(&app.owner, json!({})).await);
    app.teammate.step(&unstarted, "approve").await;

    for (id, wait, client, step, detail) in [
        (&unstarted, 10 * MINUTE, &app.owner, "start", "The approval lapsed before the session was started."),
        (
            &unanswered,
            20 * MINUTE,
            &app.teammate,
            "approve",
            "The request expired before anyone approved or denied it.",
        ),
    ] {
        app.advance(wait - 1).await;
        assert_ne!(app.owner.session(id).await["state"], "ended");
        app.advance(1).await;
        let expired = json!({ "state": "ended", "end_reason": "expired", "end_detail": detail });
        assert_includes(&app.owner.session(id).await, expired);
        client.assert_refused(id, step, json!({}), 409, "This session has ended.").await;
    }
    assert_eq!(app.prod.writes(), [""; 0]);
}

#[tokio::test]
async fn a_request_waits_in_the_queue_for_someone_else_and_can_be_withdrawn_or_denied() {
    let app = TestApp::start().await;
    let (owner, teammate, alias) = (&app.owner, &app.teammate, &app.sign_in("owner-alias", "shop-team").await);
    let session = app.try_request(owner, json!({})).await.ok();
    let id = text(&session["id"]);
    assert_includes(&session, json!({ "state": "requested", "approvers": ["admin", "teammate"] }));
    assert_includes(&owner.read("queue").await, json!({ "waiting": [{ "id": id }], "to_approve": [] }));
    assert_includes(&teammate.read("queue").await, json!({ "waiting": [], "to_approve": [{ "id": id }] }));

    for requester in [owner, alias] {
        let detail = "You can't approve or deny your own request. It needs someone else.";
        requester.assert_refused(id, "approve", json!({}), 403, detail).await;
    }
    owner.assert_refused(id, "start", json!({}), 409, "This request is still waiting for approval.").await;
    assert_includes(&owner.step(id, "end").await, json!({ "state": "ended", "end_reason": "withdrawn" }));

    let second = app.request(owner, json!({})).await;
    assert_includes(
        &teammate.try_step(&second, "deny", json!({ "note": "Use the logs" })).await.ok(),
        json!({ "end_reason": "denied", "end_detail": "Use the logs", "ended_by": { "name": "teammate" } }),
    );
}

#[tokio::test]
async fn a_person_has_at_most_three_open() {
    let app = TestApp::start().await;
    join_all([(); 3].map(|()| app.request(&app.owner, json!({})))).await;
    let fourth = app.try_request(&app.owner, json!({})).await;
    fourth.assert_problem(409, "You have 3 open sessions or requests. End one first.");
    assert_eq!(app.owner.queue("waiting").await.len(), 3);
}

#[tokio::test]
async fn when_the_approved_pod_is_gone_the_requester_picks_a_sibling_extends_once_and_the_approver_ends_it() {
    let app = TestApp::start().await;
    let (owner, id) = (&app.owner, &app.request(&app.owner, json!({})).await);
    app.teammate.step(id, "approve").await;
    let still_there = "pod: the approved pod is still there, so no other may take its place";
    owner.assert_refused(id, "start", json!({ "pod": "api-1" }), 422, still_there).await;

    app.prod.delete_pod("api-0");
    let gone = "The approved pod is gone. Pick another pod of the same release, or request again.";
    owner.assert_refused(id, "start", json!({}), 409, gone).await;
    assert_eq!(column(&owner.read(&format!("sessions/{id}/siblings")).await, "name"), ["api-1"]);
    assert_eq!(app.prod.writes(), [""; 0]);

    owner.try_step(id, "start", json!({ "pod": "api-1" })).await.ok();
    let active = owner.wait_for(id, json!({ "state": "active" })).await;
    assert_includes(&active, json!({ "replaced_pod": "api-0", "target": { "name": "api-1" } }));
    let grant = app.prod.get("rolebindings", &format!("tower-breakglass-{id}")).unwrap();
    assert_contains(text(&grant["metadata"]["annotations"]["tower-breakglass/approver"]), "teammate");

    // One minute of the extension is kept for the clean-up, which must finish under the grant.
    assert_eq!(millis(&owner.step(id, "extend").await["deadline"]) - millis(&active["deadline"]), 14 * 60_000);
    owner.assert_refused(id, "extend", json!({}), 409, "This session has had its one extension.").await;
    let ended = app.teammate.end(id).await;
    assert_includes(&ended, json!({ "end_reason": "ended_by_person", "ended_by": { "name": "teammate" } }));
    assert_eq!(app.prod.leftovers(id), [""; 0]);
}

#[tokio::test]
async fn a_cancellation_that_loses_to_start_stops_no_shell() {
    let app = TestApp::start().await;
    let (id, shell) = app.active_session(json!({})).await;
    let started = "This session has started, so it can no longer be cancelled. End it instead.";
    app.teammate.assert_refused(&id, "end", json!({ "before_start": true }), 409, started).await;
    assert!(shell.is_shell_running());

    let waiting = app.request(&app.owner, json!({})).await;
    app.teammate.step(&waiting, "approve").await;
    assert_eq!(app.teammate.queue("approved").await, [waiting.as_str()]);
    let cancelled = app.teammate.try_step(&waiting, "end", json!({ "before_start": true })).await.ok();
    assert_eq!(cancelled["end_reason"], "ended_by_person");
}

#[tokio::test]
async fn a_sibling_that_has_a_live_session_is_offered_only_for_a_copy() {
    let app = TestApp::start().await;
    let (live, copy) =
        (app.request(&app.owner, json!({ "mode": "live" })).await, app.request(&app.owner, json!({})).await);
    let _busy = app.active_session(json!({ "mode": "live", "pod": "api-1" })).await;
    app.prod.delete_pod("api-0");
    for (id, expected) in [(&live, &[][..]), (&copy, &["api-1"])] {
        app.teammate.step(id, "approve").await;
        assert_eq!(column(&app.owner.read(&format!("sessions/{id}/siblings")).await, "name"), expected);
    }
}

#[tokio::test]
async fn an_app_that_changes_hands_takes_its_requests_along() {
    let mut app = TestApp::start().await;
    let id = app.request(&app.owner, json!({})).await;
    app.restart(json!({ "apps": { "shop": { "owner": "another-team" } } })).await;
    app.owner.wait_for(&id, json!({ "team": "another-team" })).await;
    let reply = app.teammate.try_step(&id, "approve", json!({})).await;
    reply.assert_problem(
        403,
        "Only the app's owners and admins, and groups given that right, can approve or deny a request.",
    );
    assert_eq!(app.owner.session(&id).await["state"], "requested");
}

#[tokio::test]
async fn a_gateway_that_returns_after_the_start_timeout_adds_nothing_to_the_cluster() {
    for mode in ["copy", "live"] {
        let mut app = TestApp::start().await;
        app.dev.set(Reachability::ReadOnly);
        let id = app.request(&app.owner, json!({ "cluster": "dev", "namespace": "shop-dev", "mode": mode })).await;
        assert_eq!(app.owner.session(&id).await["state"], "starting");
        app.crash().await;

        // Timers are held back, so that the session is still `starting` when the gateway takes it up again.
        app.sql("UPDATE sessions SET next_timer = NULL").await;
        app.advance(2 * MINUTE).await;
        app.dev.set(Reachability::Up);
        app.run().await;

        assert_includes(&app.owner.finalized(&id).await, json!({ "end_reason": "failed_to_start", "active_at": null }));
        assert_eq!(app.dev.writes(), [""; 0], "{mode}");
    }
}
