//! The sessions. The column `body` is the whole record, and the others repeat parts of it for queries.

use sqlx::AnyConnection;
use tower_shared::{
    access::Reach,
    session::{Session, State},
    time::Time,
};

use super::{Change, Db, Error, Result, Tx, reach::within, sql::Sql, to_json, unreadable};

const LATEST: i64 = 20;

pub(super) fn decode_all(bodies: Vec<String>) -> Result<Vec<Session>> {
    bodies.iter().map(|body| Session::from_stored(body).map_err(unreadable)).collect()
}

async fn load(conn: &mut AnyConnection, id: &str) -> Result<Session> {
    // PostgreSQL would call a NUL in the id a failure of its own.
    if !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(Error::NoSuchSession);
    }
    let bodies = sqlx::query_scalar("SELECT body FROM sessions WHERE id = $1").bind(id).fetch_all(conn).await?;
    decode_all(bodies)?.pop().ok_or(Error::NoSuchSession)
}

async fn in_progress(conn: &mut AnyConnection) -> Result<Vec<Session>> {
    let query = "SELECT body FROM sessions WHERE in_progress = 1 ORDER BY created_at";
    decode_all(sqlx::query_scalar(query).fetch_all(conn).await?)
}

impl Db {
    pub async fn session(&self, id: &str) -> Result<Session> {
        load(&mut *self.pool.acquire().await?, id).await
    }

    /// Those that are open, or not yet cleaned up and sealed. Oldest first.
    pub async fn sessions_in_progress(&self) -> Result<Vec<Session>> {
        in_progress(&mut *self.pool.acquire().await?).await
    }

    /// Those that are open, and those that have ended and wait for their review. Oldest first.
    pub async fn sessions_open_or_to_review(&self) -> Result<Vec<Session>> {
        self.sessions_to_queue(&[Reach::All]).await
    }

    /// The latest of an environment's sessions within `reaches`, newest first.
    pub async fn latest_sessions_in(&self, cluster: &str, namespace: &str, reaches: &[Reach]) -> Result<Vec<Session>> {
        let mut sql = Sql::new(self);
        let (cluster, namespace, visible) = (sql.text(cluster), sql.text(namespace), within(&mut sql, reaches));
        let query = format!(
            "SELECT body FROM sessions WHERE cluster = {cluster} AND namespace = {namespace} AND {visible} \
             ORDER BY created_at DESC LIMIT {LATEST}"
        );
        decode_all(sql.fetch_texts(query).await?)
    }

    /// A cluster's sessions, requested after `since`, whose pod waits for a disruption budget to allow its recycle.
    pub async fn sessions_to_recycle(&self, cluster: &str, since: Time) -> Result<Vec<Session>> {
        let query = r#"SELECT body FROM sessions WHERE cluster = $1 AND created_at > $2 AND body LIKE '%"recycle_later":true%'"#;
        let bodies = sqlx::query_scalar(query).bind(cluster).bind(since.millis()).fetch_all(&self.pool).await?;
        Ok(decode_all(bodies)?.into_iter().filter(|session| session.cleanup.recycle_later).collect())
    }

    pub async fn sessions_with_timer_due(&self, by: Time) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT id FROM sessions WHERE next_timer <= $1 ORDER BY next_timer");
        Ok(query.bind(by.millis()).fetch_all(&self.pool).await?)
    }

    /// [`Tx::update_session`] in a transaction of its own.
    pub async fn update_session(&self, id: &str, change: impl FnOnce(&mut Session)) -> Result<Session> {
        let mut tx = self.write().await?;
        let session = tx.update_session(id, change).await?;
        tx.commit().await?;
        Ok(session)
    }
}

impl Tx<'_> {
    pub async fn session(&mut self, id: &str) -> Result<Session> {
        load(self.conn(), id).await
    }

    pub async fn sessions_in_progress(&mut self) -> Result<Vec<Session>> {
        in_progress(self.conn()).await
    }

    /// Those that have ended, of the ones requested after `since`.
    pub async fn sessions_ended_lately(&mut self, since: Time) -> Result<Vec<Session>> {
        let query = sqlx::query_scalar("SELECT body FROM sessions WHERE created_at > $1 AND ended_at IS NOT NULL");
        decode_all(query.bind(since.millis()).fetch_all(self.conn()).await?)
    }

    /// Changes what is no step of a session's life, such as the facts of its recording.
    pub async fn update_session(&mut self, id: &str, change: impl FnOnce(&mut Session)) -> Result<Session> {
        let mut session = self.session(id).await?;
        change(&mut session);
        self.save_session(&session).await?;
        Ok(session)
    }

    pub async fn save_session(&mut self, session: &Session) -> Result<()> {
        self.note(Change::Session(session.id.clone()));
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
    .execute(self.conn())
        .await?;
        self.erase_spent_stream_key(session).await?;
        self.save_history_columns(session).await?;
        self.save_co_owners(session).await
    }

    pub async fn set_next_timer(&mut self, id: &str, at: Option<Time>) -> Result<()> {
        let query = sqlx::query("UPDATE sessions SET next_timer = NULLIF($1, CAST(0 AS BIGINT)) WHERE id = $2");
        query.bind(at.map_or(0, Time::millis)).bind(id).execute(self.conn()).await?;
        Ok(())
    }
}
