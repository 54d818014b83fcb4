//! Who hears of a change.

use serde_json::json;

use crate::support::{Client, DAY, Tab, TestApp, items};

fn revision(app: &TestApp) -> i64 {
    *app.inner().db.changes().borrow()
}

/// All that the tab has been told. A sign-in of its own person marks the end, since frames keep the commits' order.
async fn heard(app: &TestApp, tab: &mut Tab, client: &Client, group: &str) -> Vec<String> {
    app.sign_in(&client.name, group).await;
    let topics = tab.topics_until("*", revision(app)).await;
    // These two concern everyone, and come whenever a cluster has been read.
    topics.into_iter().filter(|topic| !["*", "apps", "clusters"].contains(&topic.as_str())).collect()
}

#[tokio::test]
async fn a_whole_session_reaches_its_team_and_the_auditor_and_nobody_else() {
    let app = TestApp::start().await;
    let (mut teammate, mut auditor) = (Tab::open(&app.teammate).await, Tab::open(&app.auditor).await);
    let mut outsider = Tab::open(&app.outsider).await;
    let before = revision(&app);
    let (id, _) = app.active_session(json!({})).await;
    app.owner.end(&id).await;
    app.owner.recording(&id).await;
    app.sign_in("newcomer", "another-team").await;

    let session = format!("session/{id}");
    let expected = ["app/shop", "environment/prod/shop-prod", "history", "inbox", "queue", &session];
    assert_eq!(heard(&app, &mut teammate, &app.teammate, "shop-team").await, expected);
    let expected = ["app/shop", "audit", "environment/prod/shop-prod", "history", "queue", &session];
    assert_eq!(heard(&app, &mut auditor, &app.auditor, "auditors").await, expected);
    assert_eq!(heard(&app, &mut outsider, &app.outsider, "visitors").await, [""; 0]);
    // A commit that does not say what it changed wakes every tab.
    let after = revision(&app);
    assert_eq!(app.count(&format!("changes WHERE revision > {before} AND revision <= {after}")).await, after - before);
}

#[tokio::test]
async fn broken_glass_reaches_everyone_and_reading_its_notice_only_the_reader() {
    let app = TestApp::start().await;
    let (mut outsider, mut other) = (Tab::open(&app.outsider).await, Tab::open(&app.reviewer).await);
    let id = app.break_glass().await;
    app.admin.wait_for(&id, json!({ "state": "ended" })).await;
    assert_eq!(heard(&app, &mut outsider, &app.outsider, "visitors").await, ["inbox", "queue"]);
    heard(&app, &mut other, &app.reviewer, "reviewers").await;

    let ids: Vec<_> = items(&app.outsider.notices(&id).await).map(|notice| notice["id"].clone()).collect();
    app.outsider.post("inbox/read", json!({ "ids": ids })).await.ok();
    assert!(heard(&app, &mut outsider, &app.outsider, "visitors").await.contains(&"inbox".into()));
    assert!(!heard(&app, &mut other, &app.reviewer, "reviewers").await.contains(&"inbox".into()));
}

#[tokio::test]
async fn a_revision_that_does_not_say_what_it_changed_reaches_every_tab() {
    let app = TestApp::start().await;
    let mut outsider = Tab::open(&app.outsider).await;
    // As a replica of the first release commits.
    app.sql("UPDATE installation SET revision = revision + 1").await;
    app.sign_in("newcomer", "another-team").await;
    outsider.topics_until("*", revision(&app)).await;
}

#[tokio::test]
async fn a_new_namespace_is_announced_and_is_then_listed() {
    let app = TestApp::start().await;
    app.outsider.read("apps").await;
    let mut tab = Tab::open(&app.outsider).await;
    app.prod.add_environment("ledger", "prod", "books");
    while items(&app.outsider.read("apps").await).len() < 2 {
        tab.topics_until("apps", 0).await;
    }
}

#[tokio::test]
async fn a_tab_whose_sign_in_has_lapsed_is_closed_and_told_nothing() {
    let app = TestApp::start().await;
    let mut lapsed = Tab::open(&app.teammate).await;
    heard(&app, &mut lapsed, &app.teammate, "shop-team").await;
    app.advance(366 * DAY).await;
    let id = app.request(&app.sign_in("owner", "shop-team").await, json!({})).await;
    while let Some(frame) = lapsed.next().await {
        assert!(!frame.to_string().contains(&id), "{frame}");
    }
}

#[tokio::test]
async fn signing_out_closes_that_sign_ins_tab_and_no_other() {
    let app = TestApp::start().await;
    let elsewhere = app.sign_in("owner", "shop-team").await;
    let (mut here, mut other) = (Tab::open(&app.owner).await, Tab::open(&elsewhere).await);
    app.owner.post("/auth/logout", json!({})).await.ok();
    while here.next().await.is_some() {}
    app.request(&elsewhere, json!({})).await;
    other.topics_until("queue", 0).await;
}

#[tokio::test]
async fn only_the_latest_revisions_are_kept() {
    let app = TestApp::start().await;
    app.sql("UPDATE installation SET revision = revision + 1000").await;
    app.sign_in("newcomer", "another-team").await;
    tower_gateway::sessions::prune(app.inner()).await;
    assert_eq!(app.count("changes").await, 1);
}
