//! The routes that open a session, show it and move it on.

use axum::{
    extract::{Path, State},
    http::{StatusCode, header},
    response::IntoResponse,
};
use tower_shared::{
    access::Action,
    api::{ActionBody, Queue, SessionView},
    lifecycle::Step,
    pod::PodFacts,
    queue,
    request::Request,
    session::Session,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    start, steps, store,
    views::{known_people, view},
};
use crate::{app::App, auth::SignedIn, http::Json, problem::Problem};

type Answer = Result<Json<SessionView>, Problem>;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_queue))
        .routes(routes!(request_session))
        .routes(routes!(get_session))
        .routes(routes!(list_siblings))
        .routes(routes!(approve_session))
        .routes(routes!(deny_session))
        .routes(routes!(start_session))
        .routes(routes!(extend_session))
        .routes(routes!(end_session))
        .routes(routes!(review_session))
}

/// What waits for the caller, across all apps.
#[utoipa::path(get, path = "/api/v1/queue", responses((status = 200, body = Queue)))]
async fn get_queue(State(app): State<App>, SignedIn(actor): SignedIn) -> Result<Json<Queue>, Problem> {
    let sessions = store::open_or_to_review(&app).await?;
    let known = known_people(&app, &sessions).await?;
    Ok(Json(queue::for_actor(&actor, sessions, &known)))
}

/// Requests a session. On Ground, and with the glass broken, it starts at once.
#[utoipa::path(post, path = "/api/v1/sessions", request_body = Request, responses((status = 201, body = SessionView)))]
async fn request_session(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Json(request): Json<Request>,
) -> Result<impl IntoResponse, Problem> {
    let session = to_its_end(start::request(app.clone(), actor, request)).await?;
    let location = [(header::LOCATION, format!("/api/v1/sessions/{}", session.id))];
    Ok((StatusCode::CREATED, location, Json(view(&app, session).await?)))
}

/// A session's record.
#[utoipa::path(get, path = "/api/v1/sessions/{id}", responses((status = 200, body = SessionView)))]
async fn get_session(State(app): State<App>, SignedIn(actor): SignedIn, Path(id): Path<String>) -> Answer {
    Ok(Json(view(&app, steps::visible(&app, &actor, &id, Action::See).await?).await?))
}

/// The pods that an approved session may start on if its own is gone.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/siblings", responses((status = 200, body = Vec<PodFacts>)))]
async fn list_siblings(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<Json<Vec<PodFacts>>, Problem> {
    let session = steps::visible(&app, &actor, &id, Action::Start).await?;
    Ok(Json(app.clusters.get(&session.cluster)?.siblings(&session).await?))
}

/// Approves a request. `keep_pod` waives the recycle, and needs a `note`.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/approve", request_body = ActionBody, responses((status = 200, body = SessionView)))]
async fn approve_session(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    Json(body): Json<ActionBody>,
) -> Answer {
    take(app, id, Step::Approve { by, note: body.note, keep_pod: body.keep_pod }).await
}

/// Denies a request, with an optional `note`.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/deny", request_body = ActionBody, responses((status = 200, body = SessionView)))]
async fn deny_session(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    Json(body): Json<ActionBody>,
) -> Answer {
    take(app, id, Step::Deny { by, note: body.note }).await
}

/// Starts an approved session. If its pod is gone, `pod` names a sibling.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/start", request_body = ActionBody, responses((status = 200, body = SessionView)))]
async fn start_session(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    Json(body): Json<ActionBody>,
) -> Answer {
    Ok(Json(view(&app, to_its_end(start::start(app.clone(), by, id, body.pod)).await?).await?))
}

/// Adds 15 minutes, once, less the last one, which is for cleaning up.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/extend", responses((status = 200, body = SessionView)))]
async fn extend_session(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    _: Json<ActionBody>,
) -> Answer {
    take(app, id, Step::Extend { by }).await
}

/// Ends a session, or cancels it before Start, with an optional `note`. The clean-up and the seal follow the answer.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/end", request_body = ActionBody, responses((status = 200, body = SessionView)))]
async fn end_session(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    Json(body): Json<ActionBody>,
) -> Answer {
    take(app, id, Step::End { by, note: body.note }).await
}

/// Reviews a session with the glass broken. It needs a `verdict` and a `note`.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/review", request_body = ActionBody, responses((status = 200, body = SessionView)))]
async fn review_session(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    Json(body): Json<ActionBody>,
) -> Answer {
    take(app, id, Step::Review { by, note: body.note, verdict: body.verdict }).await
}

async fn take(app: App, id: String, step: Step) -> Answer {
    let worker = app.clone();
    Ok(Json(view(&app, to_its_end(async move { steps::advance(&worker, &id, step).await }).await?).await?))
}

/// A handler is dropped when its caller hangs up, which must not leave a step half taken.
async fn to_its_end(work: impl Future<Output = Result<Session, Problem>> + Send + 'static) -> Result<Session, Problem> {
    tokio::spawn(work).await.map_err(Problem::internal)?
}
