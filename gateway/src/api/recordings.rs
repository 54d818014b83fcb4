//! The routes that serve recordings and evidence.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::{StreamExt, future::join_all, stream};
use serde::Deserialize;
use tower_shared::audit::{Access, Draft};
use tower_shared::evidence::archive::{self, Wrapping};
use tower_shared::evidence::{Proof, Trust, TrustedApprover};
use tower_shared::lifecycle;
use tower_shared::permit::{Permit, Play};
use tower_shared::programs::Programs;
use tower_shared::session::Anchor;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::auth::SignedIn;
use super::extract::{Json, Query};
use super::problem::Problem;
use crate::app::App;
use crate::recording::{BucketError, ObjectReader, SignedRecord};
use crate::sessions::authorize;

/// How long a download waits for a first attempt to anchor, which takes a v2 log some seconds.
const ANCHOR_TIMEOUT: Duration = Duration::from_secs(10);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_recording))
        .routes(routes!(save_transcript))
        .routes(routes!(get_programs))
        .routes(routes!(get_evidence))
        .routes(routes!(get_proof))
        .routes(routes!(get_trust))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Purpose {
    /// The caller keeps a copy, which is audited as a download.
    save: Option<bool>,
}

/// The recording, as asciicast v2. Each call is audited as a play, or as a download.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/recording", params(("id" = String, Path), Purpose),
    responses((status = 200, body = String, content_type = "application/x-asciicast")))]
async fn get_recording(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
    Query(purpose): Query<Purpose>,
) -> Result<Response, Problem> {
    let permit = authorize::session(&app, &actor, &id).await?;
    let access = if purpose.save == Some(true) { Access::SaveCast } else { Access::Play };
    let (signed, cast) = app.recordings.open(&permit, access).await?;
    let bare = Wrapping { before: Vec::new(), after: Vec::new() };
    Ok(attachment(&format!("tower-{id}.cast"), "application/x-asciicast", &signed, cast, bare))
}

/// Audits, as a download, that the caller saves a transcript. The browser makes it from the cast that it has.
#[utoipa::path(post, path = "/api/v1/sessions/{id}/transcript", params(("id" = String, Path)),
    responses((status = 204)))]
async fn save_transcript(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    let permit: Permit<Play> = authorize::session(&app, &actor, &id).await?;
    app.db.audit(Draft::access(&actor.person, permit.session(), Access::SaveTranscript)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// How often each program ran, without arguments, for those who may play the recording.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/programs", params(("id" = String, Path)),
    responses((status = 200, body = Programs)))]
async fn get_programs(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<Json<Programs>, Problem> {
    Ok(Json(app.db.programs(&authorize::session(&app, &actor, &id).await?).await?))
}

/// A tar of `session.cast`, `record.json` and `record.sigstore.json`. Each call is audited as a download.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/evidence", params(("id" = String, Path)),
    responses((status = 200, content_type = "application/x-tar")))]
async fn get_evidence(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<Response, Problem> {
    let permit = authorize::session(&app, &actor, &id).await?;
    if let Ok(waited) = tokio::time::timeout(ANCHOR_TIMEOUT, first_attempt_to_anchor(&app, &id)).await {
        waited?;
    }
    let (signed, cast) = app.recordings.open(&permit, Access::Download).await?;
    let (record, bundle) = (signed.record_text.as_bytes(), signed.bundle_text.as_bytes());
    let ended = (signed.record.ended_at.millis() / 1000).unsigned_abs();
    let tar = archive::wrap(record, bundle, signed.record.recording.bytes, ended);
    Ok(attachment(&format!("tower-{id}.tar"), "application/x-tar", &signed, cast, tar))
}

/// The signed record, its bundle, and the recording's lock. It holds nothing that the terminal showed.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/proof", params(("id" = String, Path)),
    responses((status = 200, body = Proof)))]
async fn get_proof(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<Json<Proof>, Problem> {
    let permit = authorize::session(&app, &actor, &id).await?;
    lifecycle::check_finalized(permit.session())?;
    Ok(Json(app.recordings.proof(&permit).await?))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct TrustQuery {
    /// Adds the passkeys that the clusters list now.
    approvers: Option<bool>,
}

/// Tower's public keys, and the trusted root that pins the log's.
#[utoipa::path(get, path = "/api/v1/trust", params(TrustQuery), responses((status = 200, body = Trust)))]
async fn get_trust(State(app): State<App>, _: SignedIn, Query(query): Query<TrustQuery>) -> Json<Trust> {
    let mut trust = app.recordings.signer.trust();
    if query.approvers == Some(true) {
        let lists = join_all(app.clusters.iter().map(|cluster| cluster.recent_approvers())).await;
        let listed = lists.iter().flatten().flat_map(|list| list.approvers.iter().cloned());
        trust.approvers =
            listed.map(|one| TrustedApprover { public_key: one.public_key, account: Some(one.account) }).collect();
    }
    Json(trust)
}

async fn first_attempt_to_anchor(app: &App, id: &str) -> Result<(), Problem> {
    let mut changes = app.db.changes();
    loop {
        let recording = app.db.session(id).await?.recording;
        let under_way = recording.anchor == Some(Anchor::Pending) && recording.problem.is_none();
        if !under_way || changes.changed().await.is_err() {
            return Ok(());
        }
    }
}

/// The stated length lets a client tell a download that broke off from a whole one.
fn attachment(name: &str, media_type: &str, signed: &SignedRecord, cast: ObjectReader, wrapping: Wrapping) -> Response {
    let Wrapping { before, after } = wrapping;
    let length = signed.record.recording.bytes + (before.len() + after.len()) as u64;
    let headers = [
        (header::CONTENT_TYPE, media_type.to_owned()),
        (header::CONTENT_LENGTH, length.to_string()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    let piece = |bytes: Vec<u8>| stream::iter([Ok::<_, BucketError>(Bytes::from(bytes))]);
    let cast = stream::try_unfold(cast, |mut cast| async { Ok(cast.next().await?.map(|chunk| (chunk, cast))) });
    (headers, Body::from_stream(piece(before).chain(cast).chain(piece(after)))).into_response()
}
