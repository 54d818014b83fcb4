//! Who is told, in the inbox and on each channel, and what happens when a channel is in trouble.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::stand_ins::{BACKSTAGE_TOKEN, Channel, Reachability, SLACK_PATH, WEBHOOK_SECRET};
use crate::support::{HOUR, MARKUP, TestApp, assert_contains, assert_includes, column, items, text, until_true};

struct Channels {
    slack: Channel,
    webhook: Channel,
    backstage: Channel,
}

async fn start() -> (TestApp, Channels) {
    let mut app = TestApp::prepare().await;
    let (slack, webhook, backstage) =
        tokio::join!(Channel::slack(), Channel::webhook(&app.clock), Channel::backstage());
    let portal = json!({ "url": backstage.url, "token": BACKSTAGE_TOKEN });
    app.configure(json!({
        "catalog": { "backstage": portal },
        "notifications": {
            "slack": { "url": format!("{}{SLACK_PATH}", slack.url) },
            "webhook": { "url": webhook.url, "secret": WEBHOOK_SECRET },
            "backstage": portal,
        },
    }));
    app.run().await;
    app.sign_in_everyone().await;
    (app, Channels { slack, webhook, backstage })
}

/// A request that has been withdrawn again, so that it made one notice.
async fn one_notice(app: &TestApp, fields: Value) -> String {
    let id = app.request(&app.owner, fields).await;
    app.owner.step(&id, "end").await;
    id
}

/// The bodies of a channel's calls about a session.
fn bodies(channel: &Channel, id: &str) -> Value {
    channel.about(id).into_iter().map(|call| call.json).collect()
}

/// Waits until the gateway has noted that a channel failed, and the other channels have taken their notices.
async fn only_failing(app: &TestApp, title: &str) -> Value {
    let finding = async || app.admin.finding("Notifications", title).await;
    until_true("a warning on Health", async || finding().await["level"] == "warning").await;
    let others = format!("outbox WHERE channel <> '{}'", title.to_lowercase());
    until_true("the other channels", async || app.count(&others).await == 0).await;
    finding().await
}

#[tokio::test]
async fn a_request_reaches_those_who_can_answer_it_and_the_answer_its_requester() {
    let (app, Channels { slack, webhook, backstage }) = start().await;
    let (approved, denied) = (&app.request(&app.owner, json!({})).await, &app.request(&app.owner, json!({})).await);
    app.teammate.try_step(approved, "approve", json!({ "note": "Go ahead" })).await.ok();
    app.teammate.try_step(denied, "deny", json!({ "note": "Use the logs" })).await.ok();
    app.owner.step(approved, "end").await;

    for (id, answer) in [(approved, "approved"), (denied, "denied")] {
        let asked = ["approval_needed"];
        assert_eq!(app.notified(id).await, json!({ "teammate": asked, "admin": asked, "owner": [answer] }));
    }
    assert_includes(
        &app.owner.notices(denied).await,
        json!([{ "title": "teammate denied owner's request for shop in prod", "quote": "Use the logs", "read": false }]),
    );

    app.outbox_empty().await;
    let link = format!("{}/sessions/{approved}", app.url);
    let statuses = [&webhook, &slack, &backstage].map(|channel| channel.statuses(approved));
    assert_eq!(statuses, [[204; 2], [200; 2], [200; 2]]);
    assert_includes(
        &bodies(&webhook, approved),
        json!([
            { "version": 1, "link": link, "notice": { "kind": "approval_needed" } },
            { "version": 1, "link": link, "notice": { "kind": "approved", "quote": "Go ahead" } },
        ]),
    );
    for message in items(&bodies(&slack, approved)) {
        assert_eq!(items(&message["blocks"]).next_back().unwrap()["text"]["text"], format!("<{link}|Open in Tower>"));
    }
    let to = |include: &[&str], exclude: &[&str]| {
        let recipients = json!({ "type": "entity", "entityRef": include, "excludeEntityRef": exclude });
        json!({ "payload": { "link": link }, "recipients": recipients })
    };
    let approvers = ["group:default/shop-team", "user:default/admin", "user:default/teammate"];
    let owner = ["user:default/owner"];
    assert_includes(&bodies(&backstage, approved), json!([to(&approvers, &owner), to(&owner, &[])]));
}

#[tokio::test]
async fn a_notice_is_read_by_one_person_and_only_by_someone_who_has_it() {
    let app = TestApp::start().await;
    let id = one_notice(&app, json!({})).await;
    let notice = app.teammate.notices(&id).await[0]["id"].take();
    let too_many = app.teammate.post("inbox/read", json!({ "ids": vec![&notice; 101] })).await;
    too_many.assert_problem(422, "ids: must be at most 100");
    assert_eq!(app.teammate.read("inbox").await["unread"], 1);

    for client in [&app.teammate, &app.teammate, &app.outsider] {
        assert_eq!(client.post("inbox/read", json!({ "ids": [notice, 999_999] })).await.status, 204);
    }
    assert_eq!(app.teammate.read("inbox").await["unread"], 0);
    assert_includes(&app.admin.notices(&id).await, json!([{ "read": false }]));
    assert_eq!(app.count("notices_read").await, 1);
}

#[tokio::test]
async fn a_reason_full_of_markup_stays_text_on_every_channel() {
    let (app, Channels { slack, webhook, backstage }) = start().await;
    let reason = format!("{MARKUP:&<2000}");
    let id = one_notice(&app, json!({ "reason": reason })).await;
    assert_includes(&app.teammate.notices(&id).await, json!([{ "quote": reason }]));
    assert_eq!(webhook.accepted(&id, 1).await[0].json["notice"]["quote"], reason);
    assert!(text(&backstage.accepted(&id, 1).await[0].json["payload"]["description"]).ends_with(&reason));

    let message = slack.accepted(&id, 1).await.remove(0).json;
    let mut sections: Vec<_> = items(&message["blocks"]).map(|block| &block["text"]).collect();
    sections.pop();
    assert!(sections.iter().all(|section| section["type"] == "plain_text"), "{message}");
    let escaped = reason.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    assert_eq!(sections[2..].iter().map(|section| text(&section["text"])).collect::<String>(), escaped);
}

#[tokio::test]
async fn broken_glass_reaches_everyone_before_the_bucket_is_called_though_the_start_then_fails() {
    let (app, Channels { slack, webhook, backstage }) = start().await;
    app.bucket.set_refusing(true);
    let reply = app.try_request(&app.admin, json!({ "glass_broken": true, "reason": "The bucket is down" })).await;
    reply.assert_problem(503, "Nothing starts unless it can be recorded");
    let session = app.admin.read("sessions?glass_broken=true").await["sessions"][0].take();
    let id = text(&session["id"]);
    assert_eq!(session["end_reason"], "failed_to_start");

    for client in app.everyone() {
        assert_eq!(client.notices(id).await[0]["kind"], "glass_broken", "{}", client.name);
    }
    assert_includes(
        &app.outsider.notices(id).await,
        json!([{ "severity": "critical", "quote": "The bucket is down" }]),
    );
    for channel in [&slack, &webhook, &backstage] {
        let first = &channel.about(id)[0];
        assert_contains(&first.text, "admin broke the glass on shop in prod");
        assert!(first.at <= app.bucket.calls(id)[0]);
    }
    let broadcast = json!({ "recipients": { "type": "broadcast" }, "payload": { "severity": "critical" } });
    assert_includes(&backstage.about(id)[0].json, broadcast);
}

#[tokio::test]
async fn broken_glass_is_announced_while_the_cluster_does_not_answer() {
    let (app, Channels { webhook, .. }) = start().await;
    app.admin.read("apps").await;
    app.prod.set(Reachability::Stalled);
    let request = app.try_request(&app.admin, json!({ "glass_broken": true, "reason": "The cluster is dark" }));
    let (reply, ()) = tokio::join!(request, async {
        let notice = webhook.accepted("The cluster is dark", 1).await[0].json["notice"].take();
        assert_eq!(column(&app.outsider.notices(text(&notice["session"])).await, "kind"), ["glass_broken"]);
        app.prod.set(Reachability::Down);
    });
    reply.assert_problem(503, "could not reach the cluster");
}

#[tokio::test]
async fn a_channel_that_hangs_holds_up_neither_broken_glass_nor_another_channel_and_is_sent_it_once() {
    let (app, Channels { slack, webhook, .. }) = start().await;
    slack.hang();
    let id = app.break_glass().await;
    assert_eq!(slack.about(&id)[0].status, None);
    webhook.accepted(&id, 2).await;
    let kinds = json!([{ "notice": { "kind": "glass_broken" } }, { "notice": { "kind": "review_due" } }]);
    assert_includes(&bodies(&webhook, &id), kinds);
    slack.recover();
    app.outbox_empty().await;
    assert_eq!(slack.statuses(&id), [200, 200]);
}

#[tokio::test]
async fn retry_after_pauses_the_whole_channel() {
    let (app, Channels { slack, webhook, .. }) = start().await;
    slack.reply_with(429, Some(60), "rate_limited");
    let first = one_notice(&app, json!({})).await;
    only_failing(&app, "Slack").await;
    slack.recover();

    app.advance(59).await;
    let second = one_notice(&app, json!({})).await;
    webhook.accepted(&second, 1).await;
    only_failing(&app, "Slack").await;
    assert_eq!([&first, &second].map(|id| slack.statuses(id)), [vec![429], vec![]]);
    app.advance(1).await;
    app.outbox_empty().await;
    assert_eq!([&first, &second].map(|id| slack.statuses(id)), [vec![429, 200], vec![200]]);
}

#[tokio::test]
async fn a_dead_channel_shows_on_health_and_gets_its_notice_once_after_a_crash() {
    let (mut app, Channels { slack, webhook, .. }) = start().await;
    webhook.reply_with(503, None, "down for repair");
    let id = one_notice(&app, json!({})).await;
    let finding = only_failing(&app, "Webhook").await;
    assert_contains(text(&finding["detail"]), "HTTP 503 down for repair. Notices waiting: 1");

    app.crash().await;
    webhook.recover();
    app.advance(HOUR).await;
    app.run().await;
    app.outbox_empty().await;
    assert_eq!((webhook.statuses(&id), slack.statuses(&id)), (vec![503, 204], vec![200]));
    let tries = webhook.about(&id);
    assert_eq!(tries[0].headers["webhook-id"], tries[1].headers["webhook-id"]);
    assert_eq!(app.admin.finding("Notifications", "Webhook").await["level"], "ok");
}

#[tokio::test]
async fn a_notice_that_a_channel_has_not_taken_in_a_day_is_given_up_and_audited_and_a_younger_one_is_sent() {
    let (mut app, Channels { webhook, .. }) = start().await;
    webhook.reply_with(503, Some(3600), "");
    let stale = one_notice(&app, json!({})).await;
    only_failing(&app, "Webhook").await;
    app.advance(HOUR - 1).await;
    let younger = one_notice(&app, json!({})).await;
    only_failing(&app, "Webhook").await;
    app.stop().await;
    webhook.recover();
    app.advance(23 * HOUR + 1).await;
    app.run().await;

    app.outbox_empty().await;
    assert_eq!([&stale, &younger].map(|id| webhook.statuses(id)), [[503], [204]]);
    assert_includes(
        &app.admin.audited(&stale, "notice.undelivered").await,
        json!([{ "severity": "warning", "note": "it was not taken within a day", "details": { "channel": "webhook" } }]),
    );
    assert_eq!(app.admin.audited(&younger, "notice.undelivered").await, json!([]));
    assert_eq!(column(&app.teammate.notices(&stale).await, "kind"), ["approval_needed"]);
}

#[tokio::test]
async fn a_refusal_is_not_retried_and_is_audited_without_the_webhooks_url() {
    let (app, Channels { slack, backstage, .. }) = start().await;
    slack.reply_with(410, None, "channel_is_archived");
    backstage.reply_with(200, None, "[]");
    let id = one_notice(&app, json!({})).await;
    app.outbox_empty().await;
    assert_eq!([slack.about(&id).len(), backstage.about(&id).len()], [1, 1]);

    let lost = app.admin.audited(&id, "notice.undelivered").await;
    let notes: BTreeMap<_, _> =
        items(&lost).map(|one| (text(&one["details"]["channel"]), text(&one["note"]))).collect();
    assert_eq!((notes.len(), notes["slack"]), (2, "HTTP 410 channel_is_archived"));
    assert_contains(notes["backstage"], "it found nobody to tell");
    let finding = app.admin.finding("Notifications", "Slack").await;
    assert_eq!(finding["level"], "warning");
    assert!(!format!("{lost}{finding}").contains(SLACK_PATH));
}

#[tokio::test]
async fn the_owners_hear_of_a_pod_that_is_left_with_its_debug_container() {
    let app = TestApp::start().await;
    // A workload's last ready pod is not recycled.
    app.dev.delete_pod("api-1");
    let id = app.request(&app.owner, json!({ "cluster": "dev", "namespace": "shop-dev", "mode": "live" })).await;
    app.owner.wait_for(&id, json!({ "state": "active" })).await;
    app.owner.end(&id).await;
    assert_eq!(app.notified(&id).await, json!({ "owner": ["pod_left"], "teammate": ["pod_left"] }));
    assert_contains(text(&app.teammate.notices(&id).await[0]["body"]), "api-0");
}
