//! Serves recordings and evidence. The gateway checks none of it here: that is for the reader to do.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::{StreamExt, stream};
use tower_shared::access::Action;
use tower_shared::audit::{Access, Draft};
use tower_shared::evidence::archive::{self, Wrapping};
use tower_shared::evidence::{Lock, Proof, Trust};
use tower_shared::lifecycle;
use tower_shared::session::Anchor;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Error;
use super::sealed::Sealed;
use super::store::{Download, StoreError};
use crate::app::App;
use crate::auth::SignedIn;
use crate::http::Json;
use crate::problem::Problem;
use crate::{audit, sessions};

/// How long a download waits for a first attempt to anchor, which takes a v2 log some seconds.
const ANCHOR_PATIENCE: Duration = Duration::from_secs(10);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_recording))
        .routes(routes!(get_evidence))
        .routes(routes!(get_proof))
        .routes(routes!(get_trust))
}

/// The recording, as asciicast v2. Each call is audited as a play.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/recording", params(("id" = String, Path)),
    responses((status = 200, body = String, content_type = "application/x-asciicast")))]
async fn get_recording(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<Response, Problem> {
    let session = sessions::visible(&app, &actor, &id, Action::Play).await?;
    let sealed = Sealed::load(&app, &id).await?;
    let cast = open_cast(&app, &sealed, Draft::access(&actor.person, &session, Access::Play)).await?;
    let bare = Wrapping { before: Vec::new(), after: Vec::new() };
    Ok(attachment(&format!("tower-{id}.cast"), "application/x-asciicast", &sealed, cast, bare))
}

/// A tar of `session.cast`, `record.json` and `record.sigstore.json`. Each call is audited as a download.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/evidence", params(("id" = String, Path)),
    responses((status = 200, content_type = "application/x-tar")))]
async fn get_evidence(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<Response, Problem> {
    let session = sessions::visible(&app, &actor, &id, Action::Play).await?;
    if let Ok(waited) = tokio::time::timeout(ANCHOR_PATIENCE, first_attempt_to_anchor(&app, &id)).await {
        waited?;
    }
    let sealed = Sealed::load(&app, &id).await?;
    let cast = open_cast(&app, &sealed, Draft::access(&actor.person, &session, Access::Download)).await?;
    let (record, bundle) = (sealed.record_text.as_bytes(), sealed.bundle_text.as_bytes());
    let ended = (sealed.record.ended_at.millis() / 1000).unsigned_abs();
    let tar = archive::wrap(record, bundle, sealed.record.recording.bytes, ended);
    Ok(attachment(&format!("tower-{id}.tar"), "application/x-tar", &sealed, cast, tar))
}

/// The signed record, its bundle, and the recording's lock. It holds nothing that the terminal showed.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/proof", params(("id" = String, Path)),
    responses((status = 200, body = Proof)))]
async fn get_proof(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<Json<Proof>, Problem> {
    lifecycle::check_sealed(&sessions::visible(&app, &actor, &id, Action::See).await?)?;
    let sealed = Sealed::load(&app, &id).await?;
    let lock =
        app.store.lock(&sealed.cast()).await.unwrap_or_else(|error| Lock::Unknown { problem: error.to_string() });
    Ok(Json(Proof { record: sealed.record_text, bundle: sealed.bundle_text, lock }))
}

/// Tower's public keys, and the trusted root that pins the log's.
#[utoipa::path(get, path = "/api/v1/trust", responses((status = 200, body = Trust)))]
async fn get_trust(State(app): State<App>, _: SignedIn) -> Json<Trust> {
    Json(app.evidence.trust())
}

async fn first_attempt_to_anchor(app: &App, id: &str) -> Result<(), Problem> {
    let mut changes = app.db.changes();
    loop {
        let recording = sessions::load(app, id).await?.recording;
        let under_way = recording.anchor == Some(Anchor::Pending) && recording.problem.is_none();
        if !under_way || changes.changed().await.is_err() {
            return Ok(());
        }
    }
}

/// No byte leaves unless the audit entry has been written.
async fn open_cast(app: &App, sealed: &Sealed, access: Draft) -> Result<Download, Error> {
    let cast = app.store.open(&sealed.cast()).await?;
    audit::record(app, access).await?;
    Ok(cast)
}

/// The stated length lets a client tell a download that broke off from a whole one.
fn attachment(name: &str, media_type: &str, sealed: &Sealed, cast: Download, wrapping: Wrapping) -> Response {
    let Wrapping { before, after } = wrapping;
    let length = sealed.record.recording.bytes + (before.len() + after.len()) as u64;
    let headers = [
        (header::CONTENT_TYPE, media_type.to_owned()),
        (header::CONTENT_LENGTH, length.to_string()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    let piece = |bytes: Vec<u8>| stream::iter([Ok::<_, StoreError>(Bytes::from(bytes))]);
    let cast = stream::try_unfold(cast, |mut cast| async { Ok(cast.next().await?.map(|chunk| (chunk, cast))) });
    (headers, Body::from_stream(piece(before).chain(cast).chain(piece(after)))).into_response()
}
