//! Liveness, readiness and metrics. They need no sign-in, and tell nothing about people or apps.

use std::time::Duration;

use axum::{Router, extract::State, http::header, response::IntoResponse, routing::get};

use super::problem::Problem;
use crate::app::App;

pub fn routes() -> Router<App> {
    Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready)).route("/metrics", get(metrics))
}

/// Only the database counts: with a cluster or the bucket unreachable, Tower can still say what is wrong.
async fn ready(State(app): State<App>) -> Result<&'static str, Problem> {
    match tokio::time::timeout(Duration::from_secs(2), app.db.ping()).await {
        Ok(Ok(())) => Ok("ok\n"),
        _ => Err(Problem::unavailable("The database does not answer.")),
    }
}

async fn metrics(State(app): State<App>) -> Result<impl IntoResponse, Problem> {
    let text = app.metrics.render().map_err(Problem::internal)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
