//! Notices routed by team and kind, and the reminder of a request that nobody answers.

use serde_json::{Value, json};

use crate::stand_ins::{Channel, SLACK_PATH, WEBHOOK_SECRET};
use crate::support::{MINUTE, TestApp, assert_contains, assert_includes, text, until_true};

/// A gateway with a webhook for each of these routes, and the reminder after five minutes.
async fn start<const N: usize>(routes: [(&str, Value); N]) -> (TestApp, [Channel; N]) {
    let (mut app, mut channels) = (TestApp::prepare().await, Vec::new());
    for (name, mut route) in routes {
        let channel = Channel::webhook(&app.clock).await;
        route["webhook"] = json!({ "url": channel.url, "secret": WEBHOOK_SECRET });
        app.configure(json!({ "notifications": { "routes": { name: route } } }));
        channels.push(channel);
    }
    app.configure(json!({ "times": { "request_reminder": 300 } }));
    app.run().await;
    app.sign_in_everyone().await;
    (app, channels.try_into().ok().unwrap())
}

/// The kinds that a webhook has been sent about a session.
fn kinds(channel: &Channel, id: &str) -> String {
    let calls = channel.about(id);
    calls.iter().map(|call| text(&call.json["notice"]["kind"])).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_request_goes_to_its_team_and_when_nobody_answers_once_more_and_more_widely() {
    let (mut app, channels) = start([
        ("shop", json!({ "teams": ["shop-team"] })),
        ("ledger", json!({ "teams": ["ledger-team"] })),
        ("on-call", json!({ "kinds": ["approval_reminded"] })),
        ("platform", json!({ "fallback": true })),
    ])
    .await;
    let (answered, id) = (app.request(&app.owner, json!({})).await, app.request(&app.owner, json!({})).await);
    app.advance(5 * MINUTE - 1).await;
    app.teammate.step(&answered, "approve").await;
    app.outbox_empty().await;
    assert_eq!(channels.each_ref().map(|channel| kinds(channel, &id)), ["approval_needed", "", "", ""]);

    app.advance(1).await;
    app.restart(json!({})).await;
    app.advance(5 * MINUTE).await;
    app.outbox_empty().await;
    assert_eq!(
        channels.each_ref().map(|channel| kinds(channel, &id)),
        ["approval_needed approval_reminded", "", "approval_reminded", "approval_reminded"]
    );
    assert_eq!(channels.each_ref().map(|channel| kinds(channel, &answered)), ["approval_needed approved", "", "", ""]);
    let twice = ["approval_needed", "approval_reminded"];
    assert_eq!(app.notified(&id).await, json!({ "teammate": twice, "admin": twice }));
    let reminder = app.teammate.notices(&id).await[1].take();
    assert_eq!(reminder["title"], "owner still needs approval for shop in prod");
    assert_contains(
        text(&reminder["body"]),
        "Nobody has approved or denied it in 5 minutes, and the request expires in 25 minutes.",
    );
    assert_includes(&app.admin.audited(&id, "session.approval_reminded").await, json!([{ "severity": "info" }]));
    app.teammate.step(&id, "approve").await;
}

#[tokio::test]
async fn there_is_no_reminder_unless_the_config_asks_nor_for_a_request_that_expired_meanwhile() {
    let mut app = TestApp::start().await;
    let id = app.request(&app.owner, json!({})).await;
    app.advance(29 * MINUTE).await;
    app.stop().await;
    app.advance(MINUTE).await;
    app.configure(json!({ "times": { "request_reminder": 300 } }));
    app.run().await;
    app.owner.wait_for(&id, json!({ "end_reason": "expired" })).await;
    assert_eq!(app.notified(&id).await["teammate"], json!(["approval_needed"]));
}

#[tokio::test]
async fn broken_glass_reaches_its_routes_before_the_bucket_and_the_fallback_takes_what_no_team_does() {
    let (app, channels) = start([
        ("shop", json!({ "teams": ["shop-team"], "kinds": ["glass_broken"] })),
        ("ledger", json!({ "teams": ["ledger-team"] })),
        ("platform", json!({ "fallback": true })),
    ])
    .await;
    app.bucket.set_refusing(true);
    app.try_request(&app.admin, json!({ "glass_broken": true })).await.assert_problem(503, "recorded");
    let id = text(&app.admin.read("sessions?glass_broken=true").await["sessions"][0]["id"]).to_owned();
    app.outbox_empty().await;
    assert_eq!(channels.each_ref().map(|channel| kinds(channel, &id)), ["glass_broken", "", "glass_broken review_due"]);
    assert!([0, 2].iter().all(|&index| channels[index].about(&id)[0].at <= app.bucket.calls(&id)[0]));
    assert_eq!(app.admin.finding("Notifications", "Routes").await, Value::Null);
}

#[tokio::test]
async fn a_dead_route_holds_up_no_other_and_health_names_it_and_the_gap_in_the_routes() {
    let shop = json!({ "teams": ["shop-team"] });
    let (app, [dead, hanging, well]) = start([("dead", shop.clone()), ("hanging", shop.clone()), ("well", shop)]).await;
    dead.reply_with(503, None, "down for repair");
    hanging.hang();
    for _ in 0..2 {
        well.accepted(&app.request(&app.owner, json!({})).await, 1).await;
    }
    let finding = async |check| app.admin.finding("Notifications", check).await;
    until_true("a warning", async || finding("Route dead").await["level"] == "warning").await;
    assert_contains(text(&finding("Route dead").await["fix"]), "Check [notifications.routes.dead]");
    assert_contains(text(&finding("Route well").await["detail"]), "It takes every notice for the apps of shop-team.");
    assert_contains(text(&finding("Routes").await["detail"]), "No channel hears of broken glass for every app");
}

#[tokio::test]
async fn the_channels_outside_the_routes_still_get_everything() {
    let (mut app, [shop]) = start([("shop", json!({ "teams": ["shop-team"] }))]).await;
    let slack = Channel::slack().await;
    app.restart(json!({ "notifications": { "slack": { "url": format!("{}{SLACK_PATH}", slack.url) } } })).await;
    let id = app.request(&app.owner, json!({})).await;
    app.outbox_empty().await;
    assert_eq!((shop.statuses(&id), slack.statuses(&id)), (vec![204], vec![200]));
}

#[tokio::test]
async fn a_wrong_route_or_reminder_stops_the_start_and_is_named() {
    let slack = json!({ "url": "http://hooks.example.test/hush" });
    let webhook = json!({ "url": "http://hooks.example.test/hush", "secret": WEBHOOK_SECRET });
    let route = |route: Value| json!({ "notifications": { "routes": { "shop": route } } });
    for (changes, problem) in [
        (route(json!({ "teams": ["shop-team"] })), "routes.shop: needs exactly one of slack, webhook and backstage"),
        (route(json!({ "slack": slack, "webhook": webhook })), "routes.shop: needs exactly one of"),
        (route(json!({ "slack": slack, "teams": [] })), "routes.shop: teams: is empty"),
        (route(json!({ "slack": slack, "kinds": [] })), "routes.shop: kinds: is empty"),
        (route(json!({ "slack": slack, "kinds": ["glass"] })), "routes.shop.kinds[0]: unknown variant `glass`"),
        (route(json!({ "slack": slack, "team": "shop-team" })), "unknown field `team`"),
        (route(json!({ "slack": slack, "teams": ["a"], "fallback": true })), "routes.shop: fallback: "),
        (route(json!({ "slack": { "url": "hush" } })), "routes.shop: slack: url: must be an http or https address"),
        (json!({ "notifications": { "routes": { "A \"b\"": { "slack": slack } } } }), "its name: must be"),
        (json!({ "times": { "request_reminder": 0 } }), "times.request_reminder: must be at least 1"),
        (json!({ "times": { "request_reminder": 60, "request_expiry": 60 } }), "less than request_expiry, 60"),
    ] {
        let mut app = TestApp::prepare().await;
        app.configure(changes);
        let message = format!("{:#}", app.try_run().await.unwrap_err());
        assert_contains(&message, problem);
        assert!(!message.contains("hush"), "{message}");
    }
}
