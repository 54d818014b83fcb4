//! What follows broken glass: one review by someone else, with reminders until it is done.

use futures::future::join_all;
use serde_json::{Value, json};

use crate::stand_ins::{Channel, WEBHOOK_SECRET};
use crate::support::{HOUR, Terminal, TestApp, assert_contains, assert_includes, column, items, text};

fn justified() -> Value {
    json!({ "verdict": "justified", "note": "Checkout was down" })
}

#[tokio::test]
async fn a_review_is_by_someone_else_and_happens_once() {
    let app = TestApp::start().await;
    let (owner, admin, id) = (&app.owner, &app.admin, &*app.break_glass().await);
    for (client, due) in [(owner, &[id][..]), (&app.reviewer, &[id]), (&app.outsider, &[])] {
        assert_eq!(client.queue("to_review").await, due);
    }
    for client in [admin, &app.sign_in("admin-alias", "admins").await] {
        client.try_step(id, "review", justified()).await.assert_problem(403, "You can't review your own session");
    }
    for client in [&app.auditor, &app.outsider] {
        client.try_step(id, "review", justified()).await.assert_problem(403, "Only owners, admins and fallback");
    }
    let (no_verdict, no_note) = (json!({ "note": "Fine" }), json!({ "verdict": "justified", "note": " " }));
    owner.assert_refused(id, "review", no_verdict, 422, "verdict: must be justified or unjustified").await;
    owner.assert_refused(id, "review", no_note, 422, "note: say what you found").await;
    assert_includes(&admin.session(id).await, json!({ "review": { "outcome": null } }));

    let verdict = json!({ "verdict": "unjustified", "note": "An approver was at hand" });
    let reviews = [owner, &app.teammate, &app.reviewer].map(|client| client.try_step(id, "review", verdict.clone()));
    let mut statuses: Vec<_> = join_all(reviews).await.iter().map(|reply| reply.status).collect();
    statuses.sort();
    assert_eq!(statuses, [200, 409, 409]);
    owner.assert_refused(id, "review", justified(), 409, "This session has been reviewed already.").await;
    assert_includes(&admin.session(id).await["review"]["outcome"], verdict.clone());
    assert_eq!(owner.queue("to_review").await, [""; 0]);
    assert_includes(
        items(&admin.notices(id).await).next_back().unwrap(),
        json!({ "kind": "reviewed", "severity": "warning", "quote": verdict["note"] }),
    );
    let opening = ["session.glass_broken", "session.ended", "session.review_due"];
    let expected = [&opening[..], &["refused.review"; 4], &["session.reviewed"]].concat();
    assert_eq!(column(&app.auditor.audited(id, "").await, "action"), expected);
}

#[tokio::test]
async fn the_reminder_the_escalation_and_an_expiry_are_each_sent_once_across_a_restart() {
    let mut app = TestApp::start().await;
    let webhook = Channel::webhook(&app.clock).await;
    app.restart(json!({ "notifications": { "webhook": { "url": webhook.url, "secret": WEBHOOK_SECRET } } })).await;
    let (id, unanswered) = (&app.break_glass().await, &app.request(&app.owner, json!({})).await);
    let overdue = async |app: &TestApp| column(&app.auditor.read("sessions?overdue=true").await["sessions"], "id");
    app.outbox_empty().await;

    app.advance(24 * HOUR - 1).await;
    app.outbox_empty().await;
    assert_eq!((webhook.about(id).len(), webhook.about(unanswered).len(), overdue(&app).await), (2, 2, vec![]));
    app.advance(1).await;
    webhook.accepted(id, 3).await;
    assert_eq!(overdue(&app).await, [id.as_str()]);

    // The escalation falls due while no gateway runs.
    app.stop().await;
    app.advance(48 * HOUR).await;
    app.run().await;
    webhook.accepted(id, 4).await;
    app.restart(json!({})).await;
    app.advance(HOUR).await;
    app.owner.try_step(id, "review", justified()).await.ok();
    app.outbox_empty().await;

    let all = ["glass_broken", "review_due", "review_reminded", "review_escalated", "reviewed"];
    assert_eq!(webhook.about(id).iter().map(|call| text(&call.json["notice"]["kind"])).collect::<Vec<_>>(), all);
    assert_eq!(
        app.notified(id).await,
        json!({
            "owner": all,
            "teammate": all,
            "admin": ["glass_broken", "reviewed"],
            "reviewer": ["glass_broken", "review_escalated"],
            "auditor": ["glass_broken"],
            "outsider": ["glass_broken"],
        })
    );
    assert_eq!(app.notified(unanswered).await["owner"], json!(["expired"]));
    assert_eq!(overdue(&app).await, [""; 0]);
}

#[tokio::test]
async fn when_tower_knows_nobody_else_it_says_so_and_the_review_waits_for_whoever_signs_in() {
    let mut app = TestApp::prepare().await;
    app.run().await;
    app.admin = app.sign_in("admin", "admins").await;
    app.sign_in("admin-alias", "admins").await;
    let id = app.break_glass().await;
    assert_includes(&app.admin.read("queue").await["to_review"], json!([{ "id": id, "no_one_else_can_review": true }]));

    let reviewer = app.sign_in("reviewer", "reviewers").await;
    assert_eq!(column(&reviewer.notices(&id).await, "kind"), ["glass_broken", "review_due"]);
    assert_eq!(app.admin.session(&id).await["no_one_else_can_review"], false);
}

#[tokio::test]
async fn a_running_session_with_the_glass_broken_is_marked_everywhere_and_its_sensitive_recording_is_restricted() {
    const SECRET: &str = "on-the-screen-only";
    let app = TestApp::start().await;
    let (owner, admin, auditor) = (&app.owner, &app.admin, &app.auditor);
    let id = &app.request(admin, json!({ "glass_broken": true, "volume_access": true })).await;
    app.shell_of(id).await;
    let banner = json!({ "id": id, "requester": "admin", "visible": false });
    assert_includes(&app.outsider.read("queue").await["banners"], json!([banner]));
    let grant = app.prod.get("rolebindings", &format!("tower-breakglass-{id}")).unwrap();
    assert_eq!(grant["metadata"]["annotations"]["tower-breakglass/glass-broken"], "true");
    owner.try_step(id, "review", justified()).await.assert_problem(409, "reviewed after it has ended");
    Terminal::open(admin, id).await.type_text(SECRET).await;
    admin.end(id).await;
    assert_eq!(app.outsider.queue("banners").await, [""; 0]);

    assert_contains(&owner.recording(id).await.1, SECRET);
    owner.try_step(id, "review", justified()).await.ok();
    for client in [&app.teammate, auditor] {
        for route in ["recording", "evidence"] {
            client.get(&format!("sessions/{id}/{route}")).await.assert_problem(403, "This recording is sensitive");
        }
    }
    assert_eq!(admin.get(&format!("sessions/{id}/evidence")).await.status, 200);
    assert_contains(&owner.recording(id).await.1, SECRET);

    let lists = ["sessions", "history/export", "history/export?format=json", "inbox", "audit"];
    let pages = ["apps/shop/activity", "apps/shop/releases", &format!("sessions/{id}/timeline")];
    for route in lists.into_iter().chain(pages) {
        let reply = auditor.get(route).await;
        assert_eq!((reply.text.contains(id), reply.text.contains(SECRET)), (true, false), "{route}");
    }
    let entries = auditor.audited(id, "").await;
    assert_includes(&entries[0], json!({ "action": "session.glass_broken", "severity": "critical" }));
    let reads =
        items(&entries).filter(|one| ["access.", "refused."].iter().any(|kind| text(&one["action"]).starts_with(kind)));
    assert_eq!(
        reads.map(|entry| format!("{} {}", text(&entry["by"]["name"]), text(&entry["action"]))).collect::<Vec<_>>(),
        [
            "owner access.played",
            "teammate refused.play",
            "teammate refused.play",
            "auditor refused.play",
            "auditor refused.play",
            "admin access.downloaded",
            "owner access.played",
        ]
    );
}
