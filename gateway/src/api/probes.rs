//! Liveness, readiness and metrics. They need no sign-in, and tell nothing about people or apps.

use std::time::Duration;

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, header},
    response::IntoResponse,
    routing::get,
};

use super::problem::Problem;
use crate::{app::App, doctor, metrics::Audience};

/// Proxies add one of these, and whoever calls through them cannot take it away.
const FORWARDING_HEADERS: [&str; 3] = ["forwarded", "x-forwarded-for", "x-real-ip"];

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

async fn metrics(State(app): State<App>, headers: HeaderMap) -> Result<impl IntoResponse, Problem> {
    let forwarded = FORWARDING_HEADERS.iter().any(|name| headers.contains_key(*name));
    let text = doctor::scrape(&app, if forwarded { Audience::Public } else { Audience::Internal })
        .map_err(Problem::internal)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
