//! Several owners, a workload's own owner, and what happens when an app changes hands.

use serde_json::{Value, json};
use tower_gateway::sessions::follow_owners;

use crate::stand_ins::{Cluster, Reachability, pod};
use crate::support::{TestApp, assert_includes, column, items, merge, until, until_true};

/// Gives `shop-prod` or `shop-dev` these labels, besides its app and env.
fn relabel(cluster: &Cluster, mut labels: Value) {
    let env = cluster.namespace.trim_start_matches("shop-");
    merge(&mut labels, json!({ "tower-breakglass/app": "shop", "tower-breakglass/env": env }));
    let metadata = json!({ "name": cluster.namespace, "labels": labels });
    cluster.put("namespaces", json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata }));
}

async fn start(prepare: impl FnOnce(&mut TestApp)) -> TestApp {
    let mut app = TestApp::prepare().await;
    prepare(&mut app);
    app.run().await;
    app.sign_in_everyone().await;
    app
}

async fn changes(app: &TestApp) -> Value {
    let log = app.auditor.read("audit").await;
    items(&log["entries"]).filter(|entry| entry["action"] == "app.owner_changed").cloned().collect()
}

#[tokio::test]
async fn a_co_owner_has_an_owners_rights_until_the_config_drops_it() {
    let mut app =
        TestApp::start_with(json!({ "apps": { "shop": { "owner": "shop-team", "co_owners": ["payments"] } } })).await;
    let other = app.sign_in("payments", "payments").await;
    let id = app.request(&app.owner, json!({})).await;
    assert_eq!(column(&other.notices(&id).await, "kind"), ["approval_needed"]);
    assert_eq!(other.queue("to_approve").await, std::slice::from_ref(&id));
    assert_includes(&other.step(&id, "approve").await, json!({ "team": "shop-team", "co_owners": ["payments"] }));
    assert_eq!(column(&other.read("sessions").await["sessions"], "id"), std::slice::from_ref(&id));

    app.restart(json!({ "apps": { "shop": { "co_owners": null } } })).await;
    app.owner.wait_until(&id, "one owner", |session| session["co_owners"].is_null()).await;
    other.get(&format!("sessions/{id}")).await.assert_problem(403, "can see this session");
    assert_eq!((other.read("sessions").await["sessions"].take(), app.count("session_co_owners").await), (json!([]), 0));
    let details = json!({ "from": "shop-team, payments", "to": "shop-team", "sessions": "1" });
    assert!(items(&changes(&app).await).any(|entry| crate::support::includes(&entry["details"], &details)));
}

#[tokio::test]
async fn in_a_shared_namespace_each_team_has_its_own_workload_alone() {
    let app = start(|app| {
        relabel(&app.prod, json!({ "tower-breakglass/owner": "shop-team", "owner.tower-breakglass/cache": "storage" }));
        app.configure(json!({ "labels": { "workload_owner_prefix": "owner.tower-breakglass" } }));
        app.prod.add_deployment("shop-prod", "cache");
        app.prod.put("pods", pod("shop-prod", "cache", "cache-0"));
    })
    .await;
    let (storage, colleague) = (app.sign_in("storage", "storage").await, app.sign_in("colleague", "storage").await);
    for (client, pods) in [(&storage, "cache-0"), (&app.owner, "api-0 api-1"), (&app.admin, "api-0 api-1 cache-0")] {
        let mut names = column(&client.read("environments/prod/shop-prod").await["pods"], "name");
        names.sort();
        assert_eq!(names.join(" "), pods, "{}", client.name);
    }
    assert_eq!(column(&storage.read("workloads?search=a").await, "name"), ["cache"]);
    for (client, pod) in [(&storage, "api-0"), (&app.owner, "cache-0")] {
        app.try_request(client, json!({ "pod": pod })).await.assert_problem(403, "Only the app's owners");
    }

    let id = app.request(&storage, json!({ "pod": "cache-0" })).await;
    app.owner.try_step(&id, "approve", json!({})).await.assert_problem(403, "Only the app's owners");
    assert_eq!(app.notified(&id).await, json!({ "admin": ["approval_needed"] }));
    colleague.step(&id, "approve").await;
    assert_eq!(storage.step(&id, "start").await["team"], "storage");
    assert_eq!(app.owner.read("apps/shop/activity").await["entries"], json!([]));

    let glass = app.request(&app.admin, json!({ "pod": "cache-0", "glass_broken": true })).await;
    app.admin.end(&glass).await;
    assert_eq!((storage.queue("to_review").await, app.owner.queue("to_review").await), (vec![glass], vec![]));
}

#[tokio::test]
async fn relabelling_a_namespace_is_audited_once_and_shown_in_the_apps_activity() {
    let mut app = TestApp::start().await;
    let id = app.request(&app.owner, json!({})).await;
    assert_eq!(changes(&app).await, json!([]));

    relabel(&app.prod, json!({ "tower-breakglass/owner": "another-team" }));
    until(async || {
        follow_owners(app.inner()).await;
        let team = app.admin.session(&id).await["team"].take();
        if team == "another-team" { Ok(()) } else { Err(format!("a new owner, and not {team}")) }
    })
    .await;
    app.restart(json!({})).await;
    follow_owners(app.inner()).await;

    let summary = "The owners of shop in prod changed from shop-team to another-team";
    let details = json!({ "cluster": "prod", "namespace": "shop-prod", "sessions": "1" });
    assert_includes(&changes(&app).await, json!([{ "severity": "warning", "summary": summary, "details": details }]));
    assert_eq!(column(&app.teammate.read("apps/shop/activity").await["entries"], "summary"), [summary]);
}

#[tokio::test]
async fn labels_that_the_config_does_not_name_make_no_owner() {
    let labels = json!({
        "tower-breakglass/owner": "shop-team",
        "tower-breakglass/co-owner": "visitors",
        "owner.tower-breakglass/api": "visitors",
    });
    let app = start(|app| relabel(&app.prod, labels)).await;
    app.try_request(&app.outsider, json!({})).await.assert_problem(403, "Only the app's owners");
    app.request(&app.owner, json!({})).await;
}

#[tokio::test]
async fn a_label_that_lasts_for_one_request_is_audited_too() {
    let app = TestApp::start_with(json!({ "labels": { "co_owner": "tower-breakglass/co-owner" } })).await;
    app.request(&app.owner, json!({})).await;
    relabel(&app.prod, json!({ "tower-breakglass/owner": "shop-team", "tower-breakglass/co-owner": "visitors" }));
    app.request(&app.outsider, json!({})).await;
    assert_includes(&changes(&app).await, json!([{ "details": { "from": "shop-team", "to": "shop-team, visitors" } }]));
}

#[tokio::test]
async fn a_conflict_in_the_catalog_leaves_the_app_to_admins() {
    let app = start(|app| {
        let component = |name: &str| {
            let metadata = json!({ "name": name, "annotations": { "backstage.io/kubernetes-id": "shop" } });
            json!({ "kind": "Component", "metadata": metadata, "spec": { "owner": name } }).to_string()
        };
        std::fs::write(app.path("catalog.yaml"), [component("one"), component("two")].join("\n---\n")).unwrap();
        app.configure(json!({ "catalog": { "files": ["catalog.yaml"] } }));
    })
    .await;
    for client in [&app.owner, &app.sign_in("one", "one").await] {
        app.try_request(client, json!({})).await.assert_problem(403, "Only the app's owners and admins");
    }
    let id = app.request(&app.admin, json!({})).await;
    assert_includes(&app.admin.read("sessions").await["sessions"], json!([{ "id": id, "team": null }]));
}

#[tokio::test]
async fn the_catalog_hands_an_app_over_while_its_cluster_is_down() {
    let give_to = |app: &TestApp, owner: &str| {
        let component = json!({ "kind": "Component", "metadata": { "name": "shop" }, "spec": { "owner": owner } });
        std::fs::write(app.path("next.yaml"), component.to_string()).unwrap();
        std::fs::rename(app.path("next.yaml"), app.path("catalog.yaml")).unwrap();
    };
    let app = start(|app| {
        give_to(app, "shop-team");
        app.configure(json!({ "catalog": { "files": ["catalog.yaml"], "refresh_seconds": 1 } }));
    })
    .await;
    let id = app.request(&app.owner, json!({})).await;
    until_true("prod to be listed", async || app.owner.get("apps/shop").await.text.contains("shop-prod")).await;
    follow_owners(app.inner()).await;
    app.prod.set(Reachability::Down);
    give_to(&app, "another-team");
    app.owner.wait_for(&id, json!({ "team": "another-team" })).await;
}

#[tokio::test]
async fn a_preview_without_an_owner_hides_only_its_own_sessions_from_the_apps_owners() {
    let app = start(|app| relabel(&app.dev, json!({ "tower-breakglass/preview": "true" }))).await;
    let owned = app.request(&app.owner, json!({})).await;
    app.request(&app.admin, json!({ "cluster": "dev", "namespace": "shop-dev" })).await;

    let releases = json!({ "releases": [{ "sessions": [{ "id": owned }] }] });
    assert_includes(&app.teammate.read("apps/shop/releases").await, releases);
    assert_eq!(column(&app.teammate.read("apps/shop/activity").await["entries"], "session"), [owned]);
    app.teammate.get("environments/dev/shop-dev").await.assert_problem(403, "Only the app's owners");
    app.outsider.get("apps/shop/releases").await.assert_problem(403, "Only the app's owners");
}
