//! Which replica runs a session.
//!
//! A replica holds its leases for as long as it keeps saying that it is alive. Whoever takes a lease over raises its
//! epoch, so a replica that was only slow finds its next write refused.

use sqlx::AnyConnection;
use tower_shared::session::State;
use url::Url;

use super::{Db, Error, Result, Tx};

/// How long after its last heartbeat a replica counts as dead.
const ALIVE_SECONDS: u32 = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub session_id: String,
    pub epoch: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LeaseHolder {
    Nobody,
    This,
    /// With its `replica_url`, if it has one.
    Other(Option<String>),
}

/// A session that has started, and is not yet cleaned up and sealed.
pub struct StartedSession {
    pub id: String,
    pub has_ended: bool,
    /// Of its lease; 0 without one.
    pub epoch: i64,
    pub is_held_elsewhere: bool,
}

impl Db {
    pub async fn started_sessions(&self) -> Result<Vec<StartedSession>> {
        // With the states that are wanted listed, SQLite would choose their index and read every ended session.
        let rows: Vec<(String, String, i64, i64)> = sqlx::query_as(
            "SELECT sessions.id, state, COALESCE(epoch, 0), COALESCE(alive_until, 0) FROM sessions \
             LEFT JOIN leases ON session_id = sessions.id \
             LEFT JOIN replicas ON replicas.id = replica AND replica <> $1 \
             WHERE in_progress = 1 AND state NOT IN ('requested', 'approved')",
        )
        .bind(&self.shared.replica)
        .fetch_all(&self.pool)
        .await?;
        let now = self.now().millis();
        let session = |(id, state, epoch, other_alive_until): (String, String, i64, i64)| StartedSession {
            id,
            has_ended: state == State::Ended.as_str(),
            epoch,
            is_held_elsewhere: other_alive_until > now,
        };
        Ok(rows.into_iter().map(session).collect())
    }

    pub async fn lease_holder(&self, session_id: &str) -> Result<LeaseHolder> {
        self.living_holder(&mut *self.pool.acquire().await?, session_id).await
    }

    async fn living_holder(&self, conn: &mut AnyConnection, session_id: &str) -> Result<LeaseHolder> {
        let row: Option<(String, Option<String>)> = sqlx::query_as(
            "SELECT replicas.id, url FROM leases JOIN replicas ON replicas.id = replica \
             WHERE session_id = $1 AND alive_until > $2",
        )
        .bind(session_id)
        .bind(self.now().millis())
        .fetch_optional(conn)
        .await?;
        Ok(match row {
            None => LeaseHolder::Nobody,
            Some((replica, _)) if replica == self.shared.replica => LeaseHolder::This,
            Some((_, url)) => LeaseHolder::Other(url),
        })
    }

    /// Takes the session unless another living replica has it.
    pub async fn take_lease(&self, session_id: &str) -> Result<Option<Lease>> {
        let mut tx = self.write().await?;
        if matches!(self.living_holder(tx.conn(), session_id).await?, LeaseHolder::Other(_)) {
            return Ok(None);
        }
        let epoch = sqlx::query_scalar(
            "INSERT INTO leases (session_id, replica, epoch) VALUES ($1, $2, 1) ON CONFLICT (session_id) \
             DO UPDATE SET replica = excluded.replica, epoch = leases.epoch + 1 RETURNING epoch",
        )
        .bind(session_id)
        .bind(&self.shared.replica)
        .fetch_one(tx.conn())
        .await?;
        tx.commit_quietly().await?;
        Ok(Some(Lease { session_id: session_id.to_owned(), epoch }))
    }

    /// Fails with [`Error::LeaseLost`] when another replica has taken the session over.
    pub async fn check_lease(&self, lease: &Lease) -> Result<()> {
        check(&mut *self.pool.acquire().await?, lease).await
    }

    /// Says that this replica is alive, and where the others reach it.
    pub async fn heartbeat(&self, url: Option<&Url>) -> Result<()> {
        sqlx::query(
            "INSERT INTO replicas (id, url, alive_until) VALUES ($1, $2, $3) \
             ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until",
        )
        .bind(&self.shared.replica)
        .bind(url.map(Url::to_string))
        .bind(self.now().plus_seconds(ALIVE_SECONDS).millis())
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Also forgets the replicas that are dead. SQLite serves one gateway, so there that is every earlier one.
    pub async fn register_replica(&self, url: Option<&Url>) -> Result<()> {
        let dead_before = if self.postgres { self.now().millis() } else { i64::MAX };
        sqlx::query("DELETE FROM replicas WHERE alive_until < $1").bind(dead_before).execute(&self.pool).await?;
        self.heartbeat(url).await
    }

    /// Frees this replica's sessions at once, and not when its heartbeat lapses.
    pub async fn unregister_replica(&self) -> Result<()> {
        sqlx::query("DELETE FROM replicas WHERE id = $1").bind(&self.shared.replica).execute(&self.pool).await?;
        Ok(())
    }
}

impl Tx<'_> {
    /// Like [`Db::check_lease`], and the answer holds until the commit.
    pub async fn check_lease(&mut self, lease: &Lease) -> Result<()> {
        check(self.conn(), lease).await
    }
}

async fn check(conn: &mut AnyConnection, lease: &Lease) -> Result<()> {
    let query = sqlx::query_scalar("SELECT epoch FROM leases WHERE session_id = $1").bind(&lease.session_id);
    if query.fetch_optional(conn).await? == Some(lease.epoch) { Ok(()) } else { Err(Error::LeaseLost) }
}
