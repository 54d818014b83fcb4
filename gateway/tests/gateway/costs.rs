//! A request reads only the rows that bear on its answer. Each test spoils the other rows, so reading one would fail.

use serde_json::json;

use crate::support::{DAY, TestApp, assert_includes, column, items};

#[tokio::test]
async fn a_sign_in_and_a_whole_approval_read_nobody_else_again() {
    let app = TestApp::start().await;
    app.owner.read("queue").await;
    app.sql("UPDATE people SET body = 'spoiled' WHERE person_key LIKE '%#outsider'").await;
    let newcomer = app.sign_in("newcomer", "shop-team").await;
    app.sign_in("teammate", "another-team").await;
    let id = app.request(&app.owner, json!({})).await;
    assert_includes(&app.owner.read("queue").await["waiting"], json!([{ "approvers": ["admin", "newcomer"] }]));
    newcomer.step(&id, "approve").await;
    app.owner.read("environments/prod/shop-prod").await;

    // Everyone is read once an hour.
    app.advance(DAY).await;
    app.owner.get("queue").await.assert_problem(503, "database");
}

#[tokio::test]
async fn someone_who_has_been_away_for_90_days_is_no_longer_named() {
    let app = TestApp::start().await;
    app.owner.read("queue").await;
    app.advance(91 * DAY).await;
    app.sign_in("admin", "admins").await;
    assert_includes(&app.try_request(&app.owner, json!({})).await.ok(), json!({ "approvers": ["admin"] }));
}

#[tokio::test]
async fn the_queue_and_a_request_read_no_other_teams_sessions() {
    let app = TestApp::start().await;
    app.prod.add_environment("ledger", "prod", "books");
    app.prod.put("pods", crate::stand_ins::pod("ledger-prod", "api", "api-0"));
    let accountant = app.sign_in("accountant", "books").await;
    let theirs = app.request(&accountant, json!({ "namespace": "ledger-prod" })).await;
    app.sql(&format!("UPDATE sessions SET body = 'spoiled' WHERE id = '{theirs}'")).await;

    let own = app.request(&app.owner, json!({})).await;
    assert_eq!(app.teammate.queue("to_approve").await, [own]);
    assert_eq!(app.reviewer.queue("to_review").await, [""; 0]);
    accountant.get("queue").await.assert_problem(503, "database");
}

#[tokio::test]
async fn an_inbox_has_the_newest_100_of_all_its_addresses() {
    let app = TestApp::start().await;
    let id = app.request(&app.owner, json!({})).await;
    app.sql(
        "WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < 500) \
         INSERT INTO notices SELECT n, iif(n > 400, body, 'spoiled') FROM notices, numbers; \
         INSERT INTO notice_addresses SELECT iif(id % 7, 'team:shop-team', 'everyone'), \
             (SELECT MAX(noticed_at) FROM notice_addresses), id FROM notices WHERE id > 1",
    )
    .await;
    let inbox = app.teammate.read("inbox").await;
    let ids: Vec<_> = items(&inbox["items"]).map(|item| item["id"].as_i64().unwrap()).collect();
    assert_eq!(ids, Vec::from_iter((401..=500).rev()));
    assert_eq!(column(&inbox["items"], "session")[0], id);
}

#[tokio::test]
async fn a_busy_neighbour_pushes_nobodys_sessions_off_the_environment_or_out_of_the_activity() {
    let contractors = json!({ "groups": ["contractors"], "may": ["request"], "apps": ["shop"] });
    let security = json!({ "groups": ["security"], "may": ["review"], "apps": ["shop"], "tiers": ["ground"] });
    let app = TestApp::start_with(json!({ "rights": [contractors, security] })).await;
    let (contractor, security) =
        (app.sign_in("contractor", "contractors").await, app.sign_in("security", "security").await);
    let own = app.request(&contractor, json!({})).await;
    let on_ground = app.request(&app.owner, json!({ "cluster": "dev", "namespace": "shop-dev" })).await;
    for _ in 0..26 {
        let id = app.request(&app.owner, json!({})).await;
        app.owner.step(&id, "end").await;
    }
    assert_eq!(column(&contractor.read("environments/prod/shop-prod").await["sessions"], "id"), [own.as_str()]);
    assert_eq!(column(&contractor.read("apps/shop/activity").await["entries"], "session"), [own]);
    let mut seen = column(&security.read("apps/shop/activity").await["entries"], "session");
    seen.dedup();
    assert_eq!(seen, [on_ground]);
}
