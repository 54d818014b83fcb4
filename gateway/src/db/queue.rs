//! Picks from the sessions that are open or due for review, so that a request reads only those that bear on it.
//!
//! Each condition is wrapped in a `CASE`. Bare, it would draw the planner to an index that spans the whole history.

use tower_shared::{access::Reach, session::Session};

use super::{Db, Result, Tx, reach::within, sessions::decode_all, sql::Sql};

impl Db {
    /// Those that have ended, and are not yet cleaned up and sealed. Oldest first.
    pub async fn sessions_being_finalized(&self) -> Result<Vec<Session>> {
        let query = "SELECT body FROM sessions WHERE in_progress = 1 AND CASE WHEN state = 'ended' THEN 1 ELSE 0 END = 1 \
                     ORDER BY created_at";
        decode_all(sqlx::query_scalar(query).fetch_all(&self.pool).await?)
    }

    /// Those that are open, and those that have ended and wait for their review. Oldest first.
    ///
    /// It gives those within `reaches`, and the open ones with the glass broken, whose banner everyone sees.
    pub async fn sessions_to_queue(&self, reaches: &[Reach]) -> Result<Vec<Session>> {
        let mut sql = Sql::new(self);
        let visible = within(&mut sql, reaches);
        // Given `state = 'ended'`, SQLite would choose that column's index and read the whole history.
        let query = format!(
            "SELECT body, created_at FROM sessions WHERE in_progress = 1 AND state <> 'ended' \
               AND (glass_broken + 0 = 1 OR {visible}) \
             UNION ALL SELECT body, created_at FROM sessions WHERE review_due = 1 AND ended_at IS NOT NULL AND {visible} \
             ORDER BY created_at"
        );
        decode_all(sql.fetch_texts(query).await?)
    }
}

impl Tx<'_> {
    /// The sessions in progress that have the same requester, under any of their accounts, or the same namespace.
    pub async fn sessions_competing_with(&mut self, session: &Session) -> Result<Vec<Session>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM sessions WHERE in_progress = 1 AND CASE WHEN requester_key = $1 \
               OR requester_email = NULLIF($2, '') OR cluster = $3 AND namespace = $4 THEN 1 ELSE 0 END = 1 \
             ORDER BY created_at",
        );
        let query = query.bind(session.requester.key()).bind(session.requester.email_key().unwrap_or_default());
        decode_all(query.bind(&session.cluster).bind(&session.namespace).fetch_all(self.conn()).await?)
    }
}
