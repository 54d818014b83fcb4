//! The routes for past sessions: searched, exported, and grouped by release.

use axum::extract::{Path, State};
use serde::Deserialize;
use tower_shared::history::{CommandsPage, Filter, HistoryChoices, HistoryResults, Releases};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    apps::authorize_whole_app,
    auth::SignedIn,
    export,
    extract::{Json, Query},
    problem::Problem,
};
use crate::{
    app::App,
    sessions::{authorize, history},
};

const RELEASE_SESSIONS: u32 = 100;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_sessions))
        .routes(routes!(export::export_sessions))
        .routes(routes!(list_choices))
        .routes(routes!(list_commands))
        .routes(routes!(list_releases))
}

/// The sessions that the caller may see, newest first. A search of commands is audited.
#[utoipa::path(get, path = "/api/v1/sessions", params(Filter), responses((status = 200, body = HistoryResults)))]
async fn list_sessions(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Query(filter): Query<Filter>,
) -> Result<Json<HistoryResults>, Problem> {
    Ok(Json(history::search(&app, &actor, &filter).await?))
}

/// The apps and clusters of the sessions that the caller may see.
#[utoipa::path(get, path = "/api/v1/history/choices", responses((status = 200, body = HistoryChoices)))]
async fn list_choices(State(app): State<App>, SignedIn(actor): SignedIn) -> Result<Json<HistoryChoices>, Problem> {
    Ok(Json(history::choices(&app, &actor).await?))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Page {
    /// The `next_cursor` of the page before.
    cursor: Option<u32>,
}

/// The commands and programs in a sealed recording, for those who may play it. Each call is audited.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/commands", params(("id" = String, Path), Page),
    responses((status = 200, body = CommandsPage)))]
async fn list_commands(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
    Query(page): Query<Page>,
) -> Result<Json<CommandsPage>, Problem> {
    let permit = authorize::session(&app, &actor, &id).await?;
    Ok(Json(history::commands(&app, &permit, page.cursor.unwrap_or(0)).await?))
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
    Ok(Json(history::page(&app, permit.actor(), &filter).await?.into()))
}
