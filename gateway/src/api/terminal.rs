//! Tickets, and the way from a ticket to the replica that runs the session.

use axum::{
    extract::{FromRequestParts, Path, Request, State, WebSocketUpgrade},
    http::{HeaderMap, StatusCode, header},
    response::Response,
};
use tower_shared::{
    refusal::Refusal,
    terminal::{PROTOCOL, TICKET_PREFIX, Ticket},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    auth::{SignedIn, sign_in_of},
    extract::Json,
    problem::Problem,
    relay::{self, Destination},
    socket,
};
use crate::{app::App, sessions::authorize, terminal::tickets};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(create_ticket))
        .routes(routes!(create_watch_ticket))
        .routes(routes!(open_terminal))
}

/// The requester's ticket for the terminal. It works once, within 30 seconds.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/ticket", params(("id" = String, Path)),
    responses((status = 200, body = Ticket)))]
async fn create_ticket(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Ticket>, Problem> {
    let permit = authorize::session(&app, &actor, &id).await?;
    Ok(Json(tickets::issue_to_type(&app.db, &permit, sign_in_of(&app, &headers)).await?))
}

/// A ticket to watch the terminal, for the session's approver, admins and invited owners. Its use is audited.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/watch", params(("id" = String, Path)),
    responses((status = 200, body = Ticket)))]
async fn create_watch_ticket(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Ticket>, Problem> {
    let permit = authorize::session(&app, &actor, &id).await?;
    Ok(Json(tickets::issue_to_watch(&app.db, &permit, sign_in_of(&app, &headers)).await?))
}

/// A WebSocket with the subprotocols `tower.v1` and `ticket.<ticket>`. The ticket stands in for the cookie.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/terminal", params(("id" = String, Path)), responses((status = 101)))]
async fn open_terminal(
    State(app): State<App>,
    Path(id): Path<String>,
    caller: Result<SignedIn, Problem>,
    request: Request,
) -> Result<Response, Problem> {
    let caller = match caller {
        Err(problem) if problem.status == StatusCode::UNAUTHORIZED => None,
        caller => Some(caller?.0),
    };
    let (mut parts, _) = request.into_parts();
    let ticket = offered_ticket(&parts.headers)?;
    let bearer = tickets::bearer(&app.db, &id, &ticket).await?;
    let session = app.db.session(&id).await?;
    if let Some(actor) = caller.as_ref().filter(|actor| !actor.person.is(&bearer.person)) {
        let refusal = Refusal::forbidden("The ticket is someone else's.");
        return Err(authorize::refuse(&app, actor, "use_ticket", Some(&session), refusal).await.into());
    }
    let terminal = match relay::route(&app, &id, &mut parts).await? {
        Destination::Here(terminal) => terminal,
        Destination::Relayed(response) => return Ok(response),
    };
    let upgrade = WebSocketUpgrade::from_request_parts(&mut parts, &app).await;
    let upgrade = upgrade.map_err(|rejection| Problem::bad_request(rejection.body_text()))?;
    tickets::spend(&app.db, &session, &ticket, &bearer).await?;
    let signed_out = Box::pin(app.open_sign_ins.ended(bearer.sign_in.clone()));
    Ok(socket::serve(upgrade, terminal.events, bearer, signed_out))
}

fn offered_ticket(headers: &HeaderMap) -> Result<String, Problem> {
    let lines = headers.get_all(header::SEC_WEBSOCKET_PROTOCOL).iter().filter_map(|line| line.to_str().ok());
    let offered: Vec<_> = lines.flat_map(|line| line.split(',')).map(str::trim).collect();
    let wanted = || format!("Open a WebSocket with the subprotocols {PROTOCOL} and {TICKET_PREFIX}<ticket>.");
    let ticket = offered.iter().find_map(|protocol| protocol.strip_prefix(TICKET_PREFIX));
    let ticket = ticket.ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, wanted()))?;
    if offered.contains(&PROTOCOL) { Ok(ticket.to_owned()) } else { Err(Problem::bad_request(wanted())) }
}
