//! Finding a workload by its name.

use serde_json::{Value, json};

use crate::stand_ins::Reachability;
use crate::support::{Client, TestApp, assert_includes, items, text};

async fn search(client: &Client, words: &str) -> Vec<String> {
    let place = |found: &Value| format!("{}/{}", text(&found["environment"]["namespace"]), text(&found["name"]));
    let mut found: Vec<_> = items(&client.read(&format!("workloads?search={words}")).await).map(place).collect();
    found.sort();
    found
}

/// `shop`, and `ledger` of the team `books` with these Deployments.
async fn start_with_ledger(deployments: impl IntoIterator<Item = String>) -> TestApp {
    let mut app = TestApp::prepare().await;
    app.prod.add_environment("ledger", "prod", "books");
    for name in deployments {
        app.prod.add_deployment("ledger-prod", &name);
    }
    app.prod.add_deployment("kube-system", "api-proxy");
    app.run().await;
    app.sign_in_everyone().await;
    app
}

#[tokio::test]
async fn each_person_finds_workloads_only_where_they_may_see_the_pods() {
    let app = start_with_ledger(["ledger-api", "worker"].map(String::from)).await;
    let all = ["ledger-prod/ledger-api", "shop-dev/api", "shop-prod/api"];
    let accountant = app.sign_in("accountant", "books").await;
    for (client, expected) in [
        (&app.admin, &all[..]),
        (&app.auditor, &all),
        (&app.owner, &all[1..]),
        (&accountant, &all[..1]),
        (&app.outsider, &[]),
    ] {
        assert_eq!(search(client, "API").await, expected, "{}", client.name);
    }
    let worker =
        json!({ "kind": "Deployment", "name": "worker", "environment": { "cluster": "prod", "team": "books" } });
    assert_includes(&accountant.read("workloads?search=work").await, json!([worker]));
    assert_eq!(search(&app.admin, "no-such").await, [""; 0]);
}

#[tokio::test]
async fn an_answer_has_at_most_50_and_a_search_has_a_limit() {
    let app = start_with_ledger((0..60).map(|n| format!("worker{n}"))).await;
    assert_eq!(search(&app.admin, "worker").await.len(), 50);
    app.admin.get(&format!("workloads?search={}", "w".repeat(1000))).await.assert_problem(422, "search: ");
}

#[tokio::test]
async fn a_cluster_that_is_down_hides_no_other() {
    let app = TestApp::start().await;
    app.owner.read("apps").await;
    app.dev.set(Reachability::Down);
    assert_eq!(search(&app.owner, "api").await, ["shop-prod/api"]);
}
