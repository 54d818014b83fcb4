//! Signing out, and revoking and restoring a person. `tests/api/revocation.spec.js` does it across two replicas.

use reqwest::{Method, Response};
use serde_json::{Value, json};
use tower_gateway::sessions::prune;
use tower_shared::person::Person;

use crate::stand_ins::File;
use crate::support::{Client, MARKUP, Reply, Terminal, TestApp, assert_includes, column, items, text, until_true};

fn signed_out() -> Value {
    json!({ "type": "refused", "message": "Your sign-in has ended." })
}

fn person(name: &str, email: &str) -> Person {
    Person {
        issuer: "https://id.example.test".into(),
        subject: name.into(),
        name: name.into(),
        email: Some(email.into()),
    }
}

async fn change(admin: &Client, verb: &str, person: &str) -> Reply {
    admin.post(&format!("people/{verb}"), json!({ "person": person, "reason": MARKUP })).await
}

async fn audited(app: &TestApp, action: &str) -> Value {
    items(&app.auditor.read("audit").await["entries"]).filter(|entry| entry["action"] == action).cloned().collect()
}

async fn stream(client: &Client, path: &str) -> Response {
    let mut response = client.request(Method::GET, path).send().await.unwrap();
    assert!(response.status() == 200 && response.chunk().await.unwrap().is_some(), "{path}");
    response
}

#[tokio::test]
async fn signing_out_closes_that_sign_ins_terminal_log_download_and_ticket_and_no_others() {
    let app = TestApp::start().await;
    let (id, supervisor) = &app.active_session(json!({ "download": true })).await;
    supervisor.put_file("/tmp/pipe", File::Pipe(vec![b'x'; 200_000]));
    let (mut terminal, mut watching) = (Terminal::open(&app.owner, id).await, Terminal::watch(&app.teammate, id).await);
    let log = stream(&app.owner, &format!("sessions/{id}/logs?container=app&follow=true")).await;
    let download = stream(&app.owner, &format!("sessions/{id}/download?path=/tmp/pipe")).await;
    let ticket = app.owner.step(id, "ticket").await["ticket"].take();
    let other_browser = app.sign_in("owner", "shop-team").await;

    app.owner.post("/auth/logout", json!({})).await.ok();

    terminal.wait_for_message(signed_out()).await;
    for response in [log, download] {
        assert!(!response.bytes().await.unwrap_err().is_timeout());
    }
    let socket = app.anonymous().request(Method::GET, &format!("sessions/{id}/terminal"));
    let socket = socket.header("sec-websocket-protocol", format!("tower.v1, ticket.{}", text(&ticket)));
    Reply::to(socket).await.assert_problem(401, "The ticket");
    other_browser.wait_until(id, "the download's end", |session| session["downloads"][0]["problem"].is_string()).await;
    Terminal::open(&other_browser, id).await.type_text("still mine").await;
    watching.wait_for_output("still mine").await;
    assert_includes(&audited(&app, "person.signed_out").await, json!([{ "by": { "name": "owner" } }]));
    let signed_in = json!({ "by": { "name": "owner" }, "details": { "groups": "shop-team" } });
    assert_includes(&audited(&app, "person.signed_in").await[0], signed_in);
}

#[tokio::test]
async fn a_lapsed_sign_in_keeps_its_terminal_until_its_person_signs_out() {
    let app = TestApp::start().await;
    let (id, _) = &app.active_session(json!({})).await;
    let token = app.inner().people.sign_in(person("owner", "owner@example.com"), vec!["shop-team".into()], 1).await;
    let brief = Client { token: token.unwrap(), ..app.owner.clone() };
    let mut terminal = Terminal::open(&brief, id).await;
    app.advance(61).await;
    prune(app.inner()).await;
    // Any sign-out makes the replica look at its open sign-ins.
    app.outsider.post("/auth/logout", json!({})).await.ok();
    brief.get("me").await.assert_problem(401, "Sign in first.");
    terminal.type_text("still there").await;

    app.owner.post("/auth/logout", json!({})).await.ok();
    terminal.wait_for_message(signed_out()).await;
}

#[tokio::test]
async fn revoking_ends_all_that_a_person_has_open_and_nothing_else() {
    let app = TestApp::start().await;
    let (leaver, alias) = (&app.teammate, app.sign_in("teammate-alias", "shop-team").await);
    let (others, _) = app.active_session(json!({})).await;
    let running = app.request(leaver, json!({})).await;
    let (waiting, approved) = (app.request(&alias, json!({})).await, app.request(leaver, json!({})).await);
    let (unused, unanswered) = (app.request(&app.owner, json!({})).await, app.request(&app.owner, json!({})).await);
    for (client, id, step) in [
        (&app.owner, &running, "approve"),
        (leaver, &running, "start"),
        (&app.owner, &approved, "approve"),
        (leaver, &unused, "approve"),
    ] {
        client.step(id, step).await;
    }
    let supervisor = app.shell_of(&running).await;
    let mut watching = Terminal::watch(leaver, &others).await;

    let revoked = change(&app.admin, "revoke", " Teammate@example.com ").await.ok();

    assert_eq!(revoked["sessions"], json!([running, waiting, approved, unused]));
    for (id, whose) in
        [(&running, "requester"), (&waiting, "requester"), (&approved, "requester"), (&unused, "approver")]
    {
        let session = app.admin.session(id).await;
        assert_includes(&session, json!({ "state": "ended", "ended_by": { "name": "admin" } }));
        assert!(text(&session["end_detail"]).starts_with(&format!("The {whose}'s access to Tower was revoked.")));
    }
    watching.wait_for_message(signed_out()).await;
    until_true("the shell to stop", async || !supervisor.is_shell_running()).await;
    for client in [leaver, &alias] {
        client.get("me").await.assert_problem(401, "Sign in first.");
    }
    Terminal::open(&app.owner, &others).await.type_text("goes on").await;
    assert_includes(&app.owner.session(&unanswered).await, json!({ "state": "requested", "approvers": ["admin"] }));
    let details = json!({ "sessions_ended": "4", "tokens_revoked": "0" });
    let entry = json!({ "by": { "name": "admin" }, "note": MARKUP, "details": details });
    assert_includes(&audited(&app, "person.revoked").await, json!([entry]));
}

#[tokio::test]
async fn a_revoked_person_stays_out_under_any_account_until_restored() {
    let mut app = TestApp::start().await;
    change(&app.admin, "revoke", "https://id.example.test#owner").await.ok();
    app.restart(json!({})).await;
    for account in [person("owner", "renamed@example.com"), person("new-account", "OWNER@example.com")] {
        let refusal = app.inner().people.sign_in(account, vec!["shop-team".into()], 60).await.unwrap_err();
        assert_eq!(refusal.to_string(), "Your access to Tower has been revoked. An admin can restore it.");
    }
    assert_eq!(items(&audited(&app, "refused.sign_in").await).len(), 2);
    let listed =
        json!({ "active": [], "revoked": [{ "revocation": { "by": { "name": "admin" }, "reason": MARKUP } }] });
    assert_includes(&app.admin.read("people?search=OWN").await, listed);
    change(&app.admin, "revoke", "owner@example.com").await.assert_problem(409, "owner is revoked already.");

    change(&app.admin, "restore", "owner@example.com").await.ok();
    app.owner.get("me").await.assert_problem(401, "Sign in first.");
    app.request(&app.sign_in("owner", "shop-team").await, json!({})).await;
    assert_includes(
        &audited(&app, "person.restored").await,
        json!([{ "summary": "admin restored the access of owner" }]),
    );
}

#[tokio::test]
async fn a_refused_or_unaudited_revocation_changes_nothing() {
    let app = TestApp::start().await;
    let id = app.request(&app.owner, json!({})).await;
    change(&app.teammate, "revoke", "owner@example.com").await.assert_problem(403, "Only admins");
    change(&app.admin, "revoke", "nobody@example.com").await.assert_problem(422, "person: nobody who has signed in");
    change(&app.admin, "revoke", "ADMIN@example.com").await.assert_problem(409, "You can't revoke yourself.");
    change(&app.admin, "restore", "owner@example.com").await.assert_problem(409, "owner is not revoked.");
    let unexplained = app.admin.post("people/revoke", json!({ "person": "owner@example.com", "reason": " " })).await;
    unexplained.assert_problem(422, "reason: say why");
    app.refuse_inserts("audit").await;
    change(&app.admin, "revoke", "owner@example.com").await.assert_problem(503, "Tower's database failed");
    app.allow_inserts("audit").await;
    assert_eq!((app.owner.queue("waiting").await, app.count("revocations").await), (vec![id], 0));
}

#[tokio::test]
async fn a_call_that_was_under_way_at_the_revocation_takes_no_step() {
    let app = TestApp::start().await;
    let (waiting, approved) = (app.request(&app.owner, json!({})).await, app.request(&app.owner, json!({})).await);
    app.teammate.step(&approved, "approve").await;
    // The row alone, with the sign-in left in place: what a call sees that passed its check a moment before.
    app.sql("INSERT INTO revocations VALUES ('https://id.example.test#teammate', 'teammate@example.com', '{}')").await;
    app.teammate.try_step(&waiting, "approve", json!({})).await.assert_problem(403, "has been revoked");
    app.try_request(&app.teammate, json!({})).await.assert_problem(403, "has been revoked");
    app.owner.try_step(&approved, "start", json!({})).await.assert_problem(409, "The approver's access");
    assert_eq!(column(&app.admin.read("sessions").await["sessions"], "state"), ["approved", "requested"]);
}

#[tokio::test]
async fn of_two_admins_who_revoke_each_other_one_stays() {
    let app = TestApp::start().await;
    let second = app.sign_in("second", "admins").await;
    let (one, other) = tokio::join!(
        change(&app.admin, "revoke", "second@example.com"),
        change(&second, "revoke", "admin@example.com")
    );
    assert!((one.status == 200) != (other.status == 200), "{one:?} {other:?}");
    assert_eq!(app.count("revocations").await, 1);
}
