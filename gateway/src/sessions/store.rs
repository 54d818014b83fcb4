//! The `sessions` table.

use sqlx::AnyConnection;
use tower_shared::{
    lifecycle,
    limits::Times,
    session::{FORMAT, Session, State},
};

use crate::{
    app::App,
    db::{Tx, from_json, to_json},
    problem::Problem,
};

const LATEST: i64 = 20;

/// Reads the `body` column. A newer format is refused, since saving it again would drop what this release can't read.
pub fn decode(body: &str) -> sqlx::Result<Session> {
    let session: Session = from_json(body)?;
    if session.format > FORMAT {
        return Err(sqlx::Error::Decode(format!("session {} was stored by a newer Tower", session.id).into()));
    }
    Ok(session)
}

fn decode_all(bodies: Vec<String>) -> sqlx::Result<Vec<Session>> {
    bodies.iter().map(|body| decode(body)).collect()
}

pub async fn load(app: &App, id: &str) -> Result<Session, Problem> {
    load_in(&mut *app.db.pool().acquire().await?, id).await
}

pub(super) async fn load_in(conn: &mut AnyConnection, id: &str) -> Result<Session, Problem> {
    let missing = || Problem::not_found("There is no such session.");
    // PostgreSQL would call a NUL in the id a failure of its own.
    if !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(missing());
    }
    let body: Option<String> =
        sqlx::query_scalar("SELECT body FROM sessions WHERE id = $1").bind(id).fetch_optional(conn).await?;
    Ok(decode(&body.ok_or_else(missing)?)?)
}

/// Those that are open, or not yet cleaned up and sealed. Oldest first.
pub async fn in_progress(app: &App) -> sqlx::Result<Vec<Session>> {
    in_progress_in(&mut *app.db.pool().acquire().await?).await
}

pub(super) async fn in_progress_in(conn: &mut AnyConnection) -> sqlx::Result<Vec<Session>> {
    let query = "SELECT body FROM sessions WHERE in_progress = 1 ORDER BY created_at";
    decode_all(sqlx::query_scalar(query).fetch_all(conn).await?)
}

/// Those that are open, and then those that have ended and wait for their review.
pub(super) async fn open_or_to_review(app: &App) -> sqlx::Result<Vec<Session>> {
    // Given `state = 'ended'`, SQLite would choose that column's index and read the whole history.
    let query = "SELECT body, created_at FROM sessions WHERE in_progress = 1 AND state <> 'ended' UNION ALL \
                 SELECT body, created_at FROM sessions WHERE review_due = 1 AND ended_at IS NOT NULL \
                 ORDER BY created_at";
    decode_all(sqlx::query_scalar(query).fetch_all(app.db.pool()).await?)
}

/// An environment's latest sessions, newest first.
pub async fn latest_in(app: &App, cluster: &str, namespace: &str) -> sqlx::Result<Vec<Session>> {
    let query = "SELECT body FROM sessions WHERE cluster = $1 AND namespace = $2 ORDER BY created_at DESC LIMIT $3";
    decode_all(sqlx::query_scalar(query).bind(cluster).bind(namespace).bind(LATEST).fetch_all(app.db.pool()).await?)
}

/// Changes what is no step of its life, such as the facts of its recording.
pub async fn update(app: &App, id: &str, change: impl FnOnce(&mut Session)) -> Result<Session, Problem> {
    let mut tx = app.db.write().await?;
    let session = update_in(&mut tx, id, change).await?;
    tx.commit().await?;
    Ok(session)
}

pub async fn update_in(tx: &mut Tx<'_>, id: &str, change: impl FnOnce(&mut Session)) -> Result<Session, Problem> {
    let mut session = load_in(tx.conn(), id).await?;
    change(&mut session);
    save(tx, &session).await?;
    Ok(session)
}

pub(super) async fn save(tx: &mut Tx<'_>, session: &Session) -> sqlx::Result<()> {
    let container = session.target.container(&session.container);
    sqlx::query(
        "INSERT INTO sessions (id, body, created_at, app, cluster, namespace, tier, requester_key, requester_email, \
           requester_name, glass_broken, team, state, version, digest, ended_at, review_due, in_progress) \
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, NULLIF($12, ''), $13, $14, $15, \
           NULLIF($16, CAST(0 AS BIGINT)), $17, $18) \
         ON CONFLICT (id) DO UPDATE SET body = excluded.body, app = excluded.app, team = excluded.team, \
           state = excluded.state, version = excluded.version, digest = excluded.digest, \
           ended_at = excluded.ended_at, review_due = excluded.review_due, in_progress = excluded.in_progress",
    )
    .bind(&session.id)
    .bind(to_json(session)?)
    .bind(session.requested_at.millis())
    .bind(&session.app)
    .bind(&session.cluster)
    .bind(&session.namespace)
    .bind(session.tier.as_str())
    .bind(session.requester.key())
    .bind(session.requester.email_key().unwrap_or_default())
    .bind(session.requester.name.to_lowercase())
    .bind(i64::from(session.glass_broken))
    .bind(session.team.as_deref().unwrap_or_default())
    .bind(session.state.as_str())
    .bind(session.target.version.as_deref().unwrap_or_default())
    .bind(container.and_then(|container| container.digest.as_deref()).unwrap_or_default())
    .bind(session.ended_at.map_or(0, |at| at.millis()))
    .bind(i64::from(session.is_review_due()))
    .bind(i64::from(session.state != State::Ended || session.is_unsettled()))
    .execute(tx.conn())
    .await
    .map(drop)
}

/// Tells the conductor when to come back to it.
pub(super) async fn schedule(tx: &mut Tx<'_>, session: &Session, times: &Times) -> sqlx::Result<()> {
    sqlx::query("UPDATE sessions SET next_timer = NULLIF($1, CAST(0 AS BIGINT)) WHERE id = $2")
        .bind(lifecycle::next_timer(session, times).map_or(0, |at| at.millis()))
        .bind(&session.id)
        .execute(tx.conn())
        .await
        .map(drop)
}
