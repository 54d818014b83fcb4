//! What pages cost a cluster, and what a slow or dead cluster costs the pages.

use reqwest::Method;
use serde_json::{Value, json};

use crate::stand_ins::{Cluster, Reachability, pod};
use crate::support::{Client, Reply, TestApp, assert_includes, column, items, until_true};

const PAGE: &str = "environments/prod/shop-prod";

async fn states(client: &Client) -> Vec<String> {
    column(&client.read("clusters").await, "reachability")
}

async fn namespaces(client: &Client) -> Vec<String> {
    items(&client.read("apps").await).flat_map(|app| column(&app["environments"], "namespace")).collect()
}

/// A fetch by a tab that holds an earlier answer.
async fn poll(client: &Client, path: &str, held: &Reply) -> Reply {
    Reply::to(client.request(Method::GET, path).header("if-none-match", &held.headers["etag"])).await
}

/// The calls that list this path, without the watches and the probe.
fn lists(cluster: &Cluster, path: &str) -> Vec<String> {
    let is_list = |call: &String| {
        let Some(query) = call.strip_prefix(&format!("{path}?")) else { return false };
        !query.split('&').any(|part| part == "watch=true" || part == "limit=1")
    };
    cluster.reads().into_iter().filter(is_list).collect()
}

async fn started(mut app: TestApp) -> TestApp {
    app.run().await;
    app.sign_in_everyone().await;
    app
}

#[tokio::test]
async fn a_thousand_namespaces_are_listed_in_pages_once_whatever_the_tabs_ask() {
    let app = TestApp::prepare().await;
    (1..1000).for_each(|n| app.prod.add_environment(&format!("app{n}"), "prod", "others"));
    let app = started(app).await;
    until_true("every app", async || namespaces(&app.owner).await.len() == 1001).await;
    let first = app.owner.get("apps").await;
    for _ in 0..20 {
        assert_eq!(poll(&app.owner, "apps", &first).await.status, 304);
        app.owner.read("apps/app7").await;
    }
    app.prod.add_environment("late", "prod", "others");
    until_true("the new app", async || poll(&app.owner, "apps", &first).await.status == 200).await;
    assert_eq!(lists(&app.prod, "/api/v1/namespaces").len(), 4);
}

#[tokio::test]
async fn every_list_has_a_limit_and_a_long_one_arrives_whole() {
    let app = TestApp::prepare().await;
    for n in 2..600 {
        app.prod.put("pods", pod("shop-prod", "api", &format!("api-{n}")));
        app.prod.add_deployment("shop-prod", &format!("worker{n}"));
    }
    let app = started(app).await;
    let pages = futures::future::join_all((0..5).map(|_| app.owner.read(PAGE))).await;
    assert!(pages.iter().all(|page| items(&page["pods"]).len() == 600));
    assert_eq!(lists(&app.prod, "/api/v1/namespaces/shop-prod/pods").len(), 3);
    let found = async || app.owner.get("workloads?search=worker99").await.body[0]["name"] == "worker99";
    until_true("the last workload", found).await;

    app.admin.read("health").await;
    let (id, _) = app.active_session(json!({ "pod": "api-99" })).await;
    app.owner.end(&id).await;
    assert_eq!(app.prod.unlimited_lists(), [""; 0]);
}

#[tokio::test]
async fn polling_an_unchanged_namespace_costs_the_cluster_nothing_and_a_change_still_shows() {
    let app = TestApp::start().await;
    let pods = "/api/v1/namespaces/shop-prod/pods";
    let first = app.owner.get(PAGE).await;
    let watches =
        || app.prod.reads().iter().filter(|call| call.starts_with(pods) && call.contains("watch=true")).count();
    until_true("a watch", async || poll(&app.owner, PAGE, &first).await.status == 304 && watches() == 1).await;
    let listed = lists(&app.prod, pods).len();
    // Longer than a list is kept without a watch.
    tokio::time::sleep(std::time::Duration::from_millis(2100)).await;
    assert_eq!(poll(&app.owner, PAGE, &first).await.status, 304);
    assert_eq!(lists(&app.prod, pods).len(), listed);

    app.prod.change_pod("api-0", json!({ "status": { "phase": "Failed" } }));
    until_true("the failed pod", async || poll(&app.owner, PAGE, &first).await.body["pods"][0]["failed"] == true).await;

    let second = app.owner.get(PAGE).await;
    let id = app.request(&app.owner, json!({ "pod": "api-1" })).await;
    assert_includes(&poll(&app.owner, PAGE, &second).await.body["sessions"], json!([{ "id": id }]));
    poll(&app.outsider, PAGE, &second).await.assert_problem(403, "can see this");
}

#[tokio::test]
async fn a_terminals_side_panel_lists_no_pods() {
    let app = TestApp::start().await;
    let (id, _) = app.active_session(json!({})).await;
    let whole = || {
        lists(&app.prod, "/api/v1/namespaces/shop-prod/pods").iter().filter(|call| !call.contains("Selector")).count()
    };
    let before = whole();
    assert_includes(&app.owner.read(&format!("sessions/{id}/pods")).await, json!({ "target": { "name": "api-0" } }));
    assert_eq!(whole(), before);
}

#[tokio::test]
async fn a_cluster_that_takes_four_seconds_is_shown_as_slow_and_gets_its_apps() {
    let mut app = TestApp::prepare().await;
    app.prod.set(Reachability::Slow);
    app.configure(json!({ "clusters": [{ "name": "prod", "tier": "flight", "kubeconfig": "prod" }] }));
    let app = started(app).await;
    assert_eq!(namespaces(&app.owner).await, ["shop-prod"]);
    assert_eq!(states(&app.owner).await, ["slow"]);
    assert_eq!(column(&app.owner.read("workloads?search=api").await, "name"), ["api"]);
}

#[tokio::test]
async fn after_a_restart_a_silent_cluster_keeps_its_apps_and_holds_up_no_other() {
    let mut app = TestApp::start().await;
    until_true("the saved lists", async || app.count("environment_copies").await == 2).await;
    app.prod.set(Reachability::Stalled);
    app.restart(json!({})).await;
    // The calls to prod are still unanswered, or it would be unreachable by now.
    assert_eq!(namespaces(&app.owner).await, ["shop-dev", "shop-prod"]);
    app.owner.read("environments/dev/shop-dev").await;
    let found: Value = app.owner.read("workloads?search=api").await;
    assert_includes(&found, json!([{ "environment": { "cluster": "dev" } }]));
    assert_eq!(states(&app.owner).await[1], "slow");

    let mut tab = crate::support::Tab::open(&app.outsider).await;
    app.prod.set(Reachability::Down);
    while states(&app.owner).await[1] != "unreachable" {
        tab.topics_until("clusters", 0).await;
    }
    assert_eq!(namespaces(&app.owner).await, ["shop-dev", "shop-prod"]);
    app.owner.get(PAGE).await.assert_problem(503, "could not reach the cluster");

    app.prod.add_environment("shop", "prod", "another-team");
    app.prod.set(Reachability::Up);
    until_true("prod to be back", async || states(&app.owner).await[1] == "reachable").await;
    app.owner.get(PAGE).await.assert_problem(403, "can see this");
}

#[tokio::test]
async fn a_cluster_that_dies_while_nobody_calls_it_is_noticed() {
    let app = TestApp::start().await;
    app.owner.read("apps").await;
    app.dev.set(Reachability::Down);
    until_true("dev to be unreachable", async || states(&app.outsider).await == ["unreachable", "reachable"]).await;
}
