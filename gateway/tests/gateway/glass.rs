//! Broken glass that meets an obstacle is still announced, and still reaches those who must review it.

use serde_json::json;

use crate::stand_ins::Reachability;
use crate::support::{TestApp, assert_includes, column, text, until_true};

#[tokio::test]
async fn on_a_cluster_that_has_never_answered_it_finds_its_app_and_its_owners_once_that_does() {
    let mut app = TestApp::prepare().await;
    app.prod.set(Reachability::Down);
    app.run().await;
    app.sign_in_everyone().await;
    let reply = app.try_request(&app.admin, json!({ "glass_broken": true })).await;
    reply.assert_problem(503, "could not reach the cluster");
    let due = app.admin.read("queue").await["to_review"].take();
    assert_includes(&due, json!([{ "app": "shop-prod" }]));
    let id = text(&due[0]["id"]);
    assert_eq!(reply.body["session"], id);
    assert_eq!(app.owner.queue("to_review").await, [""; 0]);
    assert_eq!(column(&app.outsider.notices(id).await, "kind"), ["glass_broken"]);

    app.prod.set(Reachability::Up);
    until_true("the owner's review", async || app.owner.queue("to_review").await == [id]).await;
    assert_includes(&app.owner.session(id).await, json!({ "app": "shop", "env": "prod", "team": "shop-team" }));
    assert_eq!(column(&app.owner.read("sessions?app=shop").await["sessions"], "id"), [id]);
}

#[tokio::test]
async fn an_admin_with_no_room_for_another_session_is_refused_and_everyone_is_told() {
    let app = TestApp::start_with(json!({ "limits": { "open_per_person": 1 } })).await;
    app.request(&app.admin, json!({})).await;
    app.try_request(&app.admin, json!({ "glass_broken": true })).await.assert_problem(409, "End one first");
    let due = app.owner.read("queue").await["to_review"].take();
    assert_includes(&due, json!([{ "end_reason": "failed_to_start", "started_at": null }]));
    assert_eq!(column(&app.outsider.notices(text(&due[0]["id"])).await, "kind"), ["glass_broken"]);
    assert_eq!(app.prod.writes(), [""; 0]);
}
