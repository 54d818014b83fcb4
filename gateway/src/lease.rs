//! Which replica runs a session.
//!
//! A replica holds its leases for as long as it keeps saying that it is alive. Whoever takes a lease over raises its
//! epoch, so a replica that was only slow finds its next write refused.

use sqlx::AnyConnection;

use crate::{
    app::{App, now},
    db::Tx,
    problem::Problem,
};

/// How long after its last heartbeat a replica counts as dead.
const ALIVE_SECONDS: u32 = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub session_id: String,
    pub epoch: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holder {
    Nobody,
    This,
    /// With its `replica_url`, if it has one.
    Other(Option<String>),
}

pub async fn holder(app: &App, session_id: &str) -> sqlx::Result<Holder> {
    living_holder(app, &mut *app.db.pool().acquire().await?, session_id).await
}

async fn living_holder(app: &App, conn: &mut AnyConnection, session_id: &str) -> sqlx::Result<Holder> {
    let row: Option<(String, Option<String>)> = sqlx::query_as(
        "SELECT replicas.id, url FROM leases JOIN replicas ON replicas.id = replica \
         WHERE session_id = $1 AND alive_until > $2",
    )
    .bind(session_id)
    .bind(now().millis())
    .fetch_optional(conn)
    .await?;
    Ok(match row {
        None => Holder::Nobody,
        Some((replica, _)) if replica == app.replica => Holder::This,
        Some((_, url)) => Holder::Other(url),
    })
}

/// Takes the session unless another living replica has it.
pub async fn take(app: &App, session_id: &str) -> sqlx::Result<Option<Lease>> {
    let mut tx = app.db.write().await?;
    if matches!(living_holder(app, tx.conn(), session_id).await?, Holder::Other(_)) {
        return Ok(None);
    }
    let epoch = sqlx::query_scalar(
        "INSERT INTO leases (session_id, replica, epoch) VALUES ($1, $2, 1) \
         ON CONFLICT (session_id) DO UPDATE SET replica = excluded.replica, epoch = leases.epoch + 1 RETURNING epoch",
    )
    .bind(session_id)
    .bind(&app.replica)
    .fetch_one(tx.conn())
    .await?;
    tx.commit_quietly().await?;
    Ok(Some(Lease { session_id: session_id.to_owned(), epoch }))
}

/// Whether no other replica has taken the session over.
pub async fn holds(app: &App, lease: &Lease) -> sqlx::Result<bool> {
    is_current(&mut *app.db.pool().acquire().await?, lease).await
}

/// Fences a transaction: 409 when another replica has taken the session over.
pub async fn check(tx: &mut Tx<'_>, lease: &Lease) -> Result<(), Problem> {
    let taken = || Problem::conflict("Another replica has taken this session.");
    is_current(tx.conn(), lease).await?.then_some(()).ok_or_else(taken)
}

async fn is_current(conn: &mut AnyConnection, lease: &Lease) -> sqlx::Result<bool> {
    let query = sqlx::query_scalar("SELECT epoch FROM leases WHERE session_id = $1").bind(&lease.session_id);
    Ok(query.fetch_optional(conn).await? == Some(lease.epoch))
}

pub async fn heartbeat(app: &App) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO replicas (id, url, alive_until) VALUES ($1, $2, $3) \
         ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until",
    )
    .bind(&app.replica)
    .bind(app.config.replica_url.as_ref().map(ToString::to_string))
    .bind(now().plus_seconds(ALIVE_SECONDS).millis())
    .execute(app.db.pool())
    .await
    .map(drop)
}

/// Forgets the replicas that are dead. SQLite serves one gateway, so there that is every earlier one.
pub async fn join(app: &App) -> sqlx::Result<()> {
    let dead_before = if app.db.is_shared_by_replicas() { now().millis() } else { i64::MAX };
    sqlx::query("DELETE FROM replicas WHERE alive_until < $1").bind(dead_before).execute(app.db.pool()).await?;
    heartbeat(app).await
}

/// Frees this replica's sessions at once, and not when its heartbeat lapses.
pub async fn leave(app: &App) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM replicas WHERE id = $1").bind(&app.replica).execute(app.db.pool()).await.map(drop)
}
