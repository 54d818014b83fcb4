//! The routes that show a running session's pods: their states, their events and their logs.

use axum::{
    body::Body,
    extract::{Path, State},
    http::header,
    response::{IntoResponse, Response},
};
use futures::StreamExt;
use tower_shared::{api::SessionPods, logs::LogQuery, permit::Permit};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    auth::SignedIn,
    extract::{Json, Query},
    problem::Problem,
};
use crate::{
    app::App,
    sessions::{authorize, logs},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_pods)).routes(routes!(get_logs))
}

/// The target and its copy as they are now, with their events. For the requester, while the session runs.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/pods", params(("id" = String, Path)),
    responses((status = 200, body = SessionPods)))]
async fn get_pods(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<Json<SessionPods>, Problem> {
    let permit: Permit<_> = authorize::session(&app, &actor, &id).await?;
    Ok(Json(app.clusters.get(&permit.session().cluster)?.session_pods(&permit).await?))
}

/// A container's log, for the requester while the session runs. Each call is audited.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/logs", params(("id" = String, Path), LogQuery),
    responses((status = 200, body = String, content_type = "text/plain")))]
async fn get_logs(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
    Query(query): Query<LogQuery>,
) -> Result<Response, Problem> {
    let permit = authorize::session(&app, &actor, &id).await?;
    let text = logs::read(&app, permit, &query).await?;
    // The second header keeps nginx from holding a followed log back.
    let headers = [(header::CONTENT_TYPE.as_str(), "text/plain; charset=utf-8"), ("x-accel-buffering", "no")];
    Ok((headers, Body::from_stream(text.boxed())).into_response())
}
