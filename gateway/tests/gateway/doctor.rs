//! `tower doctor` only looks. Its findings about a cluster are tested in the lab.

use std::fs;
use std::path::Path;

use crate::support::{TestApp, assert_contains, tower};

/// Runs the doctor, and asserts that it got as far as the clusters.
async fn run_doctor(app: &TestApp) {
    let output = tower(&["doctor", "--config", &app.path("tower.toml")]).await;
    assert_contains(&(output.stdout + &output.stderr), "Cluster prod");
    assert_eq!([app.dev.writes(), app.prod.writes()].concat(), [""; 0]);
}

#[tokio::test]
async fn it_creates_no_database() {
    let app = TestApp::prepare().await;
    run_doctor(&app).await;
    assert!(!Path::new(&app.path("tower.db")).exists());
}

#[tokio::test]
async fn it_does_not_migrate_a_database_that_an_older_gateway_may_be_using() {
    let app = TestApp::prepare().await;
    app.sql(include_str!("../../../tests/api/stored/0.1.0.sql")).await;
    app.sql("DROP TABLE recycled_pods; DELETE FROM _sqlx_migrations WHERE version = 5").await;
    let before = fs::read(app.path("tower.db")).unwrap();
    run_doctor(&app).await;
    assert!(fs::read(app.path("tower.db")).unwrap() == before, "the database has changed");
    assert_eq!(app.count("_sqlx_migrations").await, 4);
}
