//! Reviews without broken glass: those that the config requires, and those that nobody asked for.

use serde_json::{Value, json};

use crate::support::{HOUR, TestApp, assert_includes, column};

const NOT_DUE: &str = "Only those who can play this recording can review it, since no review is due.";

fn verdict(verdict: &str) -> Value {
    json!({ "verdict": verdict, "note": "I read the commands" })
}

async fn ended(app: &TestApp, fields: Value) -> String {
    let (id, _) = app.active_session(fields).await;
    app.owner.end(&id).await;
    id
}

async fn listed(app: &TestApp, review: &str) -> Vec<String> {
    column(&app.auditor.read(&format!("sessions?review={review}")).await["sessions"], "id")
}

#[tokio::test]
async fn every_flight_session_that_had_a_shell_can_be_made_due_with_the_same_reminders() {
    let app = TestApp::start_with(json!({ "review": { "flight": true } })).await;
    let denied = app.request(&app.owner, json!({})).await;
    app.teammate.step(&denied, "deny").await;
    let ground = app.request(&app.owner, json!({ "cluster": "dev", "namespace": "shop-dev" })).await;
    app.owner.wait_for(&ground, json!({ "state": "active", "review": null })).await;
    app.owner.end(&ground).await;
    let id = &*ended(&app, json!({})).await;
    for client in [&app.teammate, &app.reviewer] {
        assert_eq!(client.queue("to_review").await, [id]);
    }
    assert_eq!(column(&app.reviewer.read("sessions").await["sessions"], "id"), [id]);
    assert_eq!(listed(&app, "due").await, [id]);
    assert_eq!(listed(&app, "unreviewed").await, [id, &ground]);

    app.advance(24 * HOUR).await;
    app.advance(48 * HOUR).await;
    let titles = ["due", "overdue", "escalated"].map(|word| format!("Review {word}: owner's session on shop in prod"));
    assert_eq!(column(&app.teammate.notices(id).await, "title")[1..4], titles);
    app.reviewer.try_step(id, "review", verdict("justified")).await.ok();
    let notices = app.teammate.notices(id).await;
    assert_eq!([1, 2, 3].map(|at| &notices[at]["outcome"]), ["Reviewed"; 3]);
    assert_eq!(notices[4]["body"], "The session was justified.");
}

#[tokio::test]
async fn every_sensitive_session_can_be_made_due_but_a_restriction_opens_nothing_to_reviewers() {
    let app = TestApp::start_with(json!({ "review": { "sensitive": true } })).await;
    let sensitive = ended(&app, json!({ "volume_access": true })).await;
    let restricted = ended(&app, json!({})).await;
    app.owner.try_step(&restricted, "restrict", json!({ "reason": "A password" })).await.ok();
    assert_eq!(listed(&app, "due").await, [sensitive.as_str()]);
    for (id, status) in [(&sensitive, 200), (&restricted, 403)] {
        assert_eq!(app.reviewer.get(&format!("sessions/{id}/recording")).await.status, status);
    }
}

#[tokio::test]
async fn any_ended_session_can_be_reviewed_once_and_that_gives_nobody_a_right() {
    let app = TestApp::start().await;
    let colleague = app.sign_in("colleague", "shop-team").await;
    let sensitive = &*ended(&app, json!({ "volume_access": true })).await;
    colleague.assert_refused(sensitive, "review", verdict("justified"), 403, NOT_DUE).await;
    app.teammate.try_step(sensitive, "review", verdict("unjustified")).await.ok();

    let id = &*app.active_session(json!({})).await.0;
    colleague
        .assert_refused(id, "review", verdict("justified"), 409, "A session is reviewed after it has ended.")
        .await;
    app.owner.end(id).await;
    assert_eq!(listed(&app, "unreviewed").await, [id]);
    assert_eq!(colleague.queue("to_review").await, [""; 0]);
    app.reviewer.try_step(id, "review", verdict("justified")).await.assert_problem(403, NOT_DUE);
    let own = "You can't review your own session. It needs someone else.";
    app.owner.assert_refused(id, "review", verdict("justified"), 403, own).await;
    let reviewed = colleague.try_step(id, "review", verdict("justified")).await.ok();
    assert_includes(&reviewed["review"], json!({ "voluntary": true, "outcome": { "by": { "name": "colleague" } } }));
    app.admin
        .assert_refused(id, "review", verdict("unjustified"), 409, "This session has been reviewed already.")
        .await;
    for (review, expected) in
        [("unreviewed", &[][..]), ("reviewed", &[id, sensitive]), ("justified", &[id]), ("unjustified", &[sensitive])]
    {
        assert_eq!(listed(&app, review).await, expected, "{review}");
    }

    app.owner.try_step(id, "restrict", json!({ "reason": "A password" })).await.ok();
    colleague.get(&format!("sessions/{id}/recording")).await.assert_problem(403, "This recording is sensitive");
    app.reviewer.get(&format!("sessions/{id}")).await.assert_problem(403, "can see this session");
    assert_includes(&app.reviewer.read("sessions").await, json!({ "sessions": [], "total": 0 }));
}
