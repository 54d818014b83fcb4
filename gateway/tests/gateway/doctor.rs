//! `tower doctor` only looks, and names what fails. Its findings about real services are tested in the lab.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::stand_ins::{Provider, Reachability};
use crate::support::{TestApp, assert_contains, items, text, tower};

/// A gateway that does not run yet, with a provider whose token endpoint gives this answer.
async fn prepare(status: u16, body: &'static str) -> (TestApp, Provider) {
    let (mut app, provider) = (TestApp::prepare().await, Provider::start(status, body).await);
    app.configure(json!({ "oidc": { "issuer": provider.url, "client_secret": "the client's secret" } }));
    (app, provider)
}

const INVALID_GRANT: &str = r#"{"error":"invalid_grant"}"#;

/// Runs the doctor, and asserts that it got as far as the clusters.
async fn run_doctor(app: &TestApp) {
    let output = tower(&["doctor", "--config", &app.path("tower.toml")]).await;
    assert_contains(&(output.stdout + &output.stderr), "Cluster prod");
    assert_eq!([app.dev.writes(), app.prod.writes()].concat(), [""; 0]);
}

#[tokio::test]
async fn it_creates_no_database() {
    let (app, _) = prepare(400, INVALID_GRANT).await;
    run_doctor(&app).await;
    assert!(!Path::new(&app.path("tower.db")).exists());
}

#[tokio::test]
async fn it_does_not_migrate_a_database_that_an_older_gateway_may_be_using() {
    let (app, _) = prepare(400, INVALID_GRANT).await;
    app.sql(include_str!("../../../tests/api/stored/0.1.0.sql")).await;
    app.sql("DROP TABLE recycled_pods; DELETE FROM _sqlx_migrations WHERE version = 5").await;
    let before = fs::read(app.path("tower.db")).unwrap();
    run_doctor(&app).await;
    assert!(fs::read(app.path("tower.db")).unwrap() == before, "the database has changed");
    assert_eq!(app.count("_sqlx_migrations").await, 4);
}

#[tokio::test]
async fn the_token_endpoints_answer_is_judged_also_when_it_is_no_oauth_error() {
    for (status, body, level, words) in [
        (400, INVALID_GRANT, "ok", "did not refuse the client tower"),
        (
            400,
            r#"{"error":"invalid_client","error_description":"Expired"}"#,
            "failure",
            "secret: invalid_client: Expired.",
        ),
        (401, "", "failure", "refuses the client tower or its secret: HTTP 401."),
        (502, "<html>Bad gateway</html>", "failure", "token endpoint does not work: HTTP 502."),
    ] {
        let (mut app, provider) = prepare(status, body).await;
        app.run().await;
        let finding = app.sign_in("admin", "admins").await.finding("Sign-in", "Client credentials").await;
        assert_eq!((text(&finding["level"]), provider.codes_traded()), (level, 1), "{finding}");
        assert_contains(text(&finding["detail"]), words);
    }
}

#[tokio::test]
async fn a_dead_cluster_and_a_dead_bucket_are_one_finding_each_and_come_before_all_that_passes() {
    let (mut app, _) = prepare(400, INVALID_GRANT).await;
    app.configure(json!({ "clusters": [{ "name": "prod", "kubeconfig": "prod" }] }));
    app.run().await;
    app.prod.set(Reachability::Down);
    app.bucket.set_refusing(true);
    let report = app.sign_in("admin", "admins").await.read("health").await;
    let findings =
        items(&report["findings"]).map(|one| ["level", "area", "check"].map(|key| text(&one[key])).join(" "));
    assert_eq!(
        findings.take(5).collect::<Vec<_>>(),
        [
            "failure Cluster prod API server",
            "failure Recordings Bucket",
            "warning Recordings Transparency log",
            "ok Recordings Sealing",
            "ok Sign-in Identity provider",
        ]
    );
}
