//! Past sessions: searched, exported, and grouped by release.

mod export;
mod search;

use axum::extract::{Path, State};
use tower_shared::{
    access,
    history::{Filter, HistoryPage, Releases},
    person::Actor,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::App,
    auth::SignedIn,
    directory,
    http::{Json, Query},
    problem::Problem,
    sessions,
};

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
    search::page(&app, &actor, &filter).await.map(Json)
}

/// An app's latest 100 sessions, by version label and image digest.
#[utoipa::path(get, path = "/api/v1/apps/{app}/releases", params(("app" = String, Path)),
    responses((status = 200, body = Releases)))]
async fn list_releases(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(name): Path<String>,
) -> Result<Json<Releases>, Problem> {
    check_app(&app, &actor, &name).await?;
    let filter = Filter { app: Some(name), limit: Some(RELEASE_SESSIONS), ..Filter::default() };
    Ok(Json(search::page(&app, &actor, &filter).await?.into()))
}

/// 404 when there is no such app, and an audited 403 when its past is not the caller's to see.
pub async fn check_app(app: &App, actor: &Actor, name: &str) -> Result<(), Problem> {
    let team = directory::team_of_app(app, name).await?;
    match access::may_see_app(actor, team.as_deref()) {
        Ok(()) => Ok(()),
        Err(refusal) => Err(sessions::refused(app, actor, "see_app", None, refusal).await),
    }
}
