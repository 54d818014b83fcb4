//! The route that takes a file out of a running session.

use axum::{
    body::Body,
    extract::{FromRequestParts, Path, Request, State},
    http::{header, request::Parts},
    response::{AppendHeaders, IntoResponse, Response},
};
use futures::stream;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tower_shared::{audit::ClientKind, download::check_path, person::Actor, terminal::Role};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    auth::{SignedIn, sign_in_of},
    extract::Query,
    problem::Problem,
    relay::{self, Destination},
};
use crate::{
    acting_client,
    app::App,
    sessions::{authorize, download},
    terminal::tickets::{self, TicketError},
};

const MAX_NAME_CHARS: usize = 200;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(download_file))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct File {
    /// As the shell sees it. A relative path starts at the shell's directory.
    path: String,
}

/// One file, for the requester of a session with `download`. Its path, size and SHA-256 go into the session's record.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/download", params(("id" = String, Path), File),
    responses((status = 200, content_type = "application/octet-stream")))]
async fn download_file(
    State(app): State<App>,
    Path(id): Path<String>,
    Query(File { path }): Query<File>,
    request: Request,
) -> Result<Response, Problem> {
    let (mut parts, _) = request.into_parts();
    super::guard::refuse_other_sites(&parts)?;
    let (actor, client) = caller(&app, &id, &mut parts).await?;
    let permit = authorize::session(&app, &actor, &id).await?;
    check_path(&path)?;
    if app.db.is_shared_by_replicas() {
        let (to_type, sign_in) = (authorize::session(&app, &actor, &id).await?, sign_in_of(&app, &parts.headers));
        let ticket = tickets::issue_to_type(&app.db, &to_type, sign_in).await?.ticket;
        parts.headers.insert(relay::TICKET, ticket.parse().map_err(Problem::internal)?);
    }
    let terminal = match relay::route(&app, &id, &mut parts).await? {
        Destination::Here(terminal) => terminal,
        Destination::Relayed(response) => return Ok(response),
    };
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_DISPOSITION, attachment(&path)),
    ];
    let file = acting_client::scope(client, download::start(&app, permit, terminal, path)).await?;
    // An error breaks the connection off, so a part never passes for the whole.
    let body = stream::try_unfold(file.pieces, |mut pieces| async {
        let piece = pieces.recv().await.ok_or("the download broke off")?;
        Ok::<_, &str>(piece.map(|piece| (piece, pieces)))
    });
    let length = AppendHeaders(file.size.map(|size| (header::CONTENT_LENGTH, size)));
    Ok((headers, length, Body::from_stream(body)).into_response())
}

/// Whoever is signed in or, for a request that another replica has passed on, the requester whose ticket it brings.
async fn caller(app: &App, id: &str, parts: &mut Parts) -> Result<(Actor, Option<ClientKind>), Problem> {
    let Some(ticket) = parts.headers.get(relay::TICKET).and_then(|ticket| ticket.to_str().ok()) else {
        return Ok((SignedIn::from_request_parts(parts, app).await?.0, acting_client::current()));
    };
    let bearer = tickets::bearer(&app.db, id, ticket).await?;
    let actor = app.people.find(&bearer.person.key()).await?.filter(|_| bearer.role == Role::Requester);
    let actor = actor.ok_or(TicketError::NotValid)?;
    tickets::spend(&app.db, &app.db.session(id).await?, ticket, &bearer).await?;
    Ok((actor, bearer.client))
}

/// Names the file as RFC 6266 has it: in plain ASCII for old clients, and then exactly.
fn attachment(path: &str) -> String {
    let name = path.rsplit('/').find(|part| !part.is_empty()).unwrap_or("download");
    let name: String = name.chars().take(MAX_NAME_CHARS).collect();
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '-'), "_");
    format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{}", utf8_percent_encode(&name, NON_ALPHANUMERIC))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_stays_text_in_the_header() {
        assert_eq!(
            super::attachment("/tmp/é\"; x=\r\n.txt"),
            "attachment; filename=\"____x___.txt\"; filename*=UTF-8''%C3%A9%22%3B%20x%3D%0D%0A%2Etxt"
        );
    }
}
