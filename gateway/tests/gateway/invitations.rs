//! A requester invites another owner to watch.

use serde_json::{Value, json};

use crate::support::{Client, Terminal, TestApp, assert_includes, column};

fn invitation(client: &Client) -> Value {
    json!({ "person": format!("https://id.example.test#{}", client.name) })
}

#[tokio::test]
async fn an_invited_owner_is_told_and_watches_and_both_are_on_the_record() {
    let app = TestApp::start().await;
    let colleague = app.sign_in("colleague", "shop-team").await;
    let (id, _) = &app.active_session(json!({})).await;
    colleague.try_step(id, "watch", json!({})).await.assert_problem(403, "can watch");
    let invitees = async || column(&app.owner.read(&format!("sessions/{id}/invitees")).await, "name");
    assert_eq!(invitees().await, ["colleague", "teammate"]);

    let invited = json!([{ "name": "colleague" }]);
    assert_includes(&app.owner.try_step(id, "invite", invitation(&colleague)).await.ok()["invited"], invited.clone());
    assert_eq!(invitees().await, ["teammate"]);
    app.owner.assert_refused(id, "invite", invitation(&colleague), 409, "colleague has been invited already.").await;
    assert_eq!(column(&colleague.notices(id).await, "kind").last().unwrap(), "invited");
    assert_eq!(colleague.queue("running").await, [id.as_str()]);

    let (mut terminal, mut watcher) = (Terminal::open(&app.owner, id).await, Terminal::watch(&colleague, id).await);
    terminal.wait_for_message(json!({ "watchers": ["colleague"] })).await;
    terminal.type_text("look at this").await;
    watcher.wait_for_output("look at this").await;
    colleague.try_step(id, "ticket", json!({})).await.assert_problem(403, "Only the requester");

    app.owner.end(id).await;
    assert_includes(&app.owner.audited(id, "session.invited").await, json!([{ "by": { "name": "owner" } }]));
    assert_includes(&app.owner.audited(id, "access.watched").await, json!([{ "by": { "name": "colleague" } }]));
    assert_includes(&app.owner.signed_record(id).await["invited"], invited);
}

#[tokio::test]
async fn only_the_requester_invites_and_only_another_owner() {
    let app = TestApp::start().await;
    let colleague = app.sign_in("colleague", "shop-team").await;
    let (id, _) = &app.active_session(json!({})).await;
    let before = app.owner.session(id).await;
    for (client, body, status, detail) in [
        (&app.teammate, invitation(&colleague), 403, "Only the requester"),
        (&colleague, invitation(&colleague), 403, "Only the requester"),
        (&app.owner, invitation(&app.outsider), 422, "person: "),
        (&app.owner, invitation(&app.auditor), 422, "person: "),
        (&app.owner, invitation(&app.owner), 422, "person: "),
        (&app.owner, json!({ "person": "nobody" }), 422, "person: "),
        (&app.owner, json!({}), 422, "person: is required"),
    ] {
        client.try_step(id, "invite", body).await.assert_problem(status, detail);
    }
    assert_eq!(app.owner.session(id).await, before);
    for client in [&colleague, &app.outsider, &app.auditor] {
        client.try_step(id, "watch", json!({})).await.assert_problem(403, "can watch");
    }
}

#[tokio::test]
async fn an_invitation_lapses_when_the_invitee_leaves_the_team() {
    let app = TestApp::start().await;
    let colleague = app.sign_in("colleague", "shop-team").await;
    let (id, _) = &app.active_session(json!({})).await;
    app.owner.try_step(id, "invite", invitation(&colleague)).await.ok();
    app.sign_in("colleague", "another-team").await;
    colleague.try_step(id, "watch", json!({})).await.assert_problem(403, "can watch");
}
