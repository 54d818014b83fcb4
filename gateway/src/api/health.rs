//! The Health page's route.

use axum::extract::State;
use tower_shared::health::Report;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{auth::SignedIn, extract::Json, problem::Problem};
use crate::{app::App, doctor};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_health))
}

/// The doctor's findings, at most 30 s old. Only admins and auditors get their details and fixes.
#[utoipa::path(get, path = "/api/v1/health", responses((status = 200, body = Report)))]
async fn get_health(State(app): State<App>, SignedIn(actor): SignedIn) -> Result<Json<Report>, Problem> {
    // In a task of its own, so that a reader who leaves does not make the next one start again.
    let report = tokio::spawn(async move { doctor::report(&app).await }).await.map_err(Problem::internal)?;
    Ok(Json(report.seen_by(&actor)))
}
