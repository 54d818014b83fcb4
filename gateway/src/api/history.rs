//! The routes for past sessions: searched, exported, and grouped by release.

use axum::extract::{Path, State};
use tower_shared::history::{Filter, HistoryPage, Releases};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    apps::authorize_whole_app,
    auth::SignedIn,
    export,
    extract::{Json, Query},
    problem::Problem,
};
use crate::{app::App, sessions::views};

const RELEASE_SESSIONS: u32 = 100;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_sessions))
        .routes(routes!(export::export_sessions))
        .routes(routes!(list_releases))
}

/// The sessions that the caller may see, newest first.
#[utoipa::path(get, path = "/api/v1/sessions", params(Filter), responses((status = 200, body = HistoryPage)))]
async fn list_sessions(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Query(filter): Query<Filter>,
) -> Result<Json<HistoryPage>, Problem> {
    Ok(Json(views::history(&app, &actor, &filter).await?))
}

/// An app's latest 100 sessions, by version label and image digest.
#[utoipa::path(get, path = "/api/v1/apps/{app}/releases", params(("app" = String, Path)),
    responses((status = 200, body = Releases)))]
async fn list_releases(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(name): Path<String>,
) -> Result<Json<Releases>, Problem> {
    let permit = authorize_whole_app(&app, &actor, &name).await?;
    let filter = Filter { app: Some(name), limit: Some(RELEASE_SESSIONS), ..Filter::default() };
    Ok(Json(views::history(&app, permit.actor(), &filter).await?.into()))
}
