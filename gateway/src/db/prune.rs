//! Deletes the rows that nothing reads any more. Sessions, evidence and the audit log are never deleted.

use sqlx::AssertSqlSafe;

use super::{Db, Result, changes::KEPT_REVISIONS, cli_logins::EXPIRED_KEPT_MILLIS, sign_ins::LAPSED_KEPT_MILLIS};

/// The most rows of a table that one transaction deletes, so that other writes get their turns.
const BATCH: i64 = 500;

impl Db {
    pub async fn prune(&self) -> Result<()> {
        // Tower is done with a session once it is cleaned up and sealed.
        let finished = "(SELECT in_progress FROM sessions WHERE id = session_id) = $1";
        self.delete_in_batches("leases", "session_id", finished, 0).await?;
        self.delete_in_batches("streams", "session_id", finished, 0).await?;
        let now = self.now().millis();
        self.delete_in_batches("sign_ins", "token_sha256", "expires_at <= $1", now - LAPSED_KEPT_MILLIS).await?;
        self.delete_in_batches("tickets", "token_sha256", "expires_at <= $1", now).await?;
        self.delete_in_batches("cli_logins", "id", "expires_at <= $1", now - EXPIRED_KEPT_MILLIS).await?;
        self.delete_in_batches("reservations", "session_id", "expires_at <= $1", now).await?;
        let revision = *self.changes().borrow();
        self.delete_in_batches("changes", "revision", "revision <= $1", revision - KEPT_REVISIONS).await?;
        self.prune_notices().await
    }

    /// Deletes the notices that are older than all that an inbox shows. The newest always stays, so no id is used twice.
    async fn prune_notices(&self) -> Result<()> {
        let oldest_kept: i64 = sqlx::query_scalar(
            "SELECT COALESCE((SELECT MIN(notice_id) FROM notice_addresses WHERE noticed_at > $1), \
                             (SELECT MAX(id) FROM notices), 0)",
        )
        .bind(self.inbox_start())
        .fetch_one(&self.pool)
        .await?;
        // A notice that a channel has not taken in a day is given up, so these are for a channel that is gone.
        for table in ["outbox", "notices_read", "notice_addresses"] {
            self.delete_in_batches(table, "notice_id", "notice_id < $1", oldest_kept).await?;
        }
        self.delete_in_batches("notices", "id", "id < $1", oldest_kept).await
    }

    async fn delete_in_batches(
        &self,
        table: &'static str,
        key: &'static str,
        condition: &'static str,
        value: i64,
    ) -> Result<()> {
        let sql = format!("DELETE FROM {table} WHERE {key} IN (SELECT {key} FROM {table} WHERE {condition} LIMIT $2)");
        loop {
            let mut tx = self.write().await?;
            let deleted = sqlx::query(AssertSqlSafe(sql.clone())).bind(value).bind(BATCH).execute(tx.conn()).await?;
            tx.commit_quietly().await?;
            if deleted.rows_affected() < BATCH.unsigned_abs() {
                return Ok(());
            }
        }
    }
}
