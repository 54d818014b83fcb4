//! The routes that open a session, show it and move it on.

use axum::{
    extract::{Path, State},
    http::{StatusCode, header},
    response::IntoResponse,
};
use tower_shared::{
    api::{ActionBody, InviteBody, Queue, RestrictBody, SessionView},
    lifecycle::Step,
    permit::See,
    person::Person,
    pod::PodFacts,
    request::Request,
    session::Session,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{auth::SignedIn, extract::Json, problem::Problem};
use crate::{
    acting_client,
    app::App,
    sessions::{self, authorize, invite, views},
};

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
        .routes(routes!(restrict_recording))
        .routes(routes!(list_invitees))
        .routes(routes!(invite_watcher))
}

/// What waits for the caller, across all apps.
#[utoipa::path(get, path = "/api/v1/queue", responses((status = 200, body = Queue)))]
async fn get_queue(State(app): State<App>, SignedIn(actor): SignedIn) -> Result<Json<Queue>, Problem> {
    Ok(Json(views::queue(&app, &actor).await?))
}

/// Requests a session. On Ground, and with the glass broken, it starts at once.
#[utoipa::path(post, path = "/api/v1/sessions", request_body = Request, responses((status = 201, body = SessionView)))]
async fn request_session(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Json(request): Json<Request>,
) -> Result<impl IntoResponse, Problem> {
    let session = run_detached(sessions::request(app.clone(), actor, request)).await?;
    let location = [(header::LOCATION, format!("/api/v1/sessions/{}", session.id))];
    Ok((StatusCode::CREATED, location, Json(views::one(&app, session).await?)))
}

/// A session's record.
#[utoipa::path(get, path = "/api/v1/sessions/{id}", params(("id" = String, Path)),
    responses((status = 200, body = SessionView)))]
async fn get_session(State(app): State<App>, SignedIn(actor): SignedIn, Path(id): Path<String>) -> Answer {
    let permit = authorize::session::<See>(&app, &actor, &id).await?;
    Ok(Json(views::one(&app, permit.session().clone()).await?))
}

/// The pods that an approved session may start on if its own is gone. One that is busy with a live session is left out.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/siblings", params(("id" = String, Path)),
    responses((status = 200, body = Vec<PodFacts>)))]
async fn list_siblings(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<Json<Vec<PodFacts>>, Problem> {
    let permit = authorize::session(&app, &actor, &id).await?;
    Ok(Json(sessions::siblings(&app, &permit).await?))
}

/// Approves a request. `keep_pod` waives the recycle, and needs a `note`.
///
/// A session that has `signing` needs a `signature`.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/approve", params(("id" = String, Path)),
    request_body = ActionBody, responses((status = 200, body = SessionView)))]
async fn approve_session(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    Json(body): Json<ActionBody>,
) -> Answer {
    let ActionBody { note, keep_pod, signature, .. } = body;
    let Some(signed) = signature else { return take_step(app, id, Step::Approve { by, note, keep_pod }).await };
    let permit = authorize::session(&app, &by, &id).await?;
    let session = run_detached(sessions::approve_signed(app.clone(), permit, signed, note, keep_pod)).await?;
    Ok(Json(views::one(&app, session).await?))
}

/// Denies a request, with an optional `note`.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/deny", params(("id" = String, Path)),
    request_body = ActionBody, responses((status = 200, body = SessionView)))]
async fn deny_session(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    Json(body): Json<ActionBody>,
) -> Answer {
    take_step(app, id, Step::Deny { by, note: body.note }).await
}

/// Starts an approved session. If its pod is gone, `pod` names a sibling.
///
/// After a start that gave no shell, it answers with a new session under the same approval.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/start", params(("id" = String, Path)),
    request_body = ActionBody, responses((status = 200, body = SessionView)))]
async fn start_session(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    Json(body): Json<ActionBody>,
) -> Answer {
    Ok(Json(views::one(&app, run_detached(sessions::start(app.clone(), by, id, body.pod)).await?).await?))
}

/// Adds 15 minutes, once, less the last one, which is for cleaning up.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/extend", params(("id" = String, Path)),
    responses((status = 200, body = SessionView)))]
async fn extend_session(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    _: Json<ActionBody>,
) -> Answer {
    take_step(app, id, Step::Extend { by }).await
}

/// Ends a session, or cancels it before Start, with an optional `note`. The clean-up and the seal follow the answer.
///
/// With `before_start`, it refuses a session that has started.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/end", params(("id" = String, Path)),
    request_body = ActionBody, responses((status = 200, body = SessionView)))]
async fn end_session(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    Json(body): Json<ActionBody>,
) -> Answer {
    let note = body.note;
    take_step(app, id, if body.before_start { Step::Cancel { by, note } } else { Step::End { by, note } }).await
}

/// Reviews a session that has ended. It needs a `verdict` and a `note`.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/review", params(("id" = String, Path)),
    request_body = ActionBody, responses((status = 200, body = SessionView)))]
async fn review_session(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    Json(body): Json<ActionBody>,
) -> Answer {
    take_step(app, id, Step::Review { by, note: body.note, verdict: body.verdict }).await
}

/// Makes a recording sensitive, for good. It needs a `reason`.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/restrict", params(("id" = String, Path)),
    request_body = RestrictBody, responses((status = 200, body = SessionView)))]
async fn restrict_recording(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    Json(body): Json<RestrictBody>,
) -> Answer {
    take_step(app, id, Step::Restrict { by, reason: body.reason }).await
}

/// The owners whom the requester may invite to watch: those who have signed in, and are not invited yet.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/invitees", params(("id" = String, Path)),
    responses((status = 200, body = Vec<Person>)))]
async fn list_invitees(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<Json<Vec<Person>>, Problem> {
    Ok(Json(invite::candidates(&app, &authorize::session(&app, &actor, &id).await?).await?))
}

/// Invites another owner to watch. `person` is their issuer and subject, joined by `#`.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/invite", params(("id" = String, Path)),
    request_body = InviteBody, responses((status = 200, body = SessionView)))]
async fn invite_watcher(
    State(app): State<App>,
    SignedIn(by): SignedIn,
    Path(id): Path<String>,
    Json(body): Json<InviteBody>,
) -> Answer {
    let step = invite::step(&app, &authorize::session(&app, &by, &id).await?, &body.person).await?;
    take_step(app, id, step).await
}

async fn take_step(app: App, id: String, step: Step) -> Answer {
    let worker = app.clone();
    Ok(Json(views::one(&app, run_detached(async move { sessions::advance(&worker, &id, step).await }).await?).await?))
}

/// Runs `work` in a task of its own. A handler is dropped when its caller hangs up, which must not leave a step half taken.
async fn run_detached(
    work: impl Future<Output = Result<Session, sessions::Error>> + Send + 'static,
) -> Result<Session, Problem> {
    Ok(tokio::spawn(acting_client::scope(acting_client::current(), work)).await.map_err(Problem::internal)??)
}
