//! Signed records, and the queue of those that have yet to be anchored.
//!
//! An attempt to anchor has a number. It fences the attempt's writes against a replica that took the record over:
//! each of them says whether the attempt is still the latest.

use tower_shared::time::Time;

use super::{Db, Result, Tx};

impl Db {
    /// The exact text of a session's `record.json` and of its bundle.
    pub async fn signed_record(&self, id: &str) -> Result<Option<(String, String)>> {
        let query = sqlx::query_as("SELECT record, bundle FROM evidence WHERE session_id = $1");
        Ok(query.bind(id).fetch_optional(&self.pool).await?)
    }

    /// The sessions whose record is due and that no other living replica has claimed, each with its attempts so far.
    pub async fn anchors_due(&self, due_by: Time) -> Result<Vec<(String, i64)>> {
        let query = sqlx::query_as(
            "SELECT session_id, anchor_attempts FROM evidence
             WHERE anchor_due_at <= $1
               AND NOT EXISTS (SELECT 1 FROM replicas WHERE id = anchor_replica AND id <> $2 AND alive_until > $3)
             ORDER BY anchor_due_at LIMIT 1000",
        );
        let query = query.bind(due_by.millis()).bind(&self.shared.replica).bind(self.now().millis());
        Ok(query.fetch_all(&self.pool).await?)
    }

    pub async fn count_delayed_anchors(&self) -> Result<i64> {
        let query = "SELECT COUNT(*) FROM evidence WHERE anchor_due_at IS NOT NULL AND anchor_attempts > 0";
        Ok(sqlx::query_scalar(query).fetch_one(&self.pool).await?)
    }
}

impl Tx<'_> {
    pub async fn has_signed_record(&mut self, id: &str) -> Result<bool> {
        let query = sqlx::query("SELECT session_id FROM evidence WHERE session_id = $1");
        Ok(query.bind(id).fetch_optional(self.conn()).await?.is_some())
    }

    /// Only the first record of a session is kept.
    pub async fn add_signed_record(&mut self, id: &str, record: &str, bundle: &str) -> Result<()> {
        let query = "INSERT INTO evidence (session_id, record, bundle) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        sqlx::query(query).bind(id).bind(record).bind(bundle).execute(self.conn()).await?;
        Ok(())
    }

    /// Notes the two documents' versions in the bucket, and queues the anchor. False when that has been done before.
    pub async fn set_record_uploaded(&mut self, id: &str, record_version: &str, bundle_version: &str) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE evidence SET record_version_id = $1, bundle_version_id = $2, anchor_due_at = $3
             WHERE session_id = $4 AND record_version_id IS NULL",
        );
        let query = query.bind(record_version).bind(bundle_version).bind(self.db.now().millis()).bind(id);
        Ok(query.execute(self.conn()).await?.rows_affected() == 1)
    }

    pub async fn claim_anchor(&mut self, id: &str, attempt: i64) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE evidence SET anchor_attempts = $1, anchor_replica = $2
             WHERE session_id = $3 AND anchor_attempts = $4 AND anchor_due_at IS NOT NULL",
        );
        let query = query.bind(attempt).bind(&self.db.shared.replica).bind(id).bind(attempt - 1);
        Ok(query.execute(self.conn()).await?.rows_affected() == 1)
    }

    pub async fn replace_bundle(&mut self, id: &str, attempt: i64, bundle: &str) -> Result<bool> {
        let query = sqlx::query("UPDATE evidence SET bundle = $1 WHERE session_id = $2 AND anchor_attempts = $3");
        Ok(query.bind(bundle).bind(id).bind(attempt).execute(self.conn()).await?.rows_affected() == 1)
    }

    pub async fn set_anchored(&mut self, id: &str, attempt: i64, bundle_version: &str) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE evidence SET bundle_version_id = $1, anchor_due_at = NULL
             WHERE session_id = $2 AND anchor_attempts = $3",
        );
        Ok(query.bind(bundle_version).bind(id).bind(attempt).execute(self.conn()).await?.rows_affected() == 1)
    }

    pub async fn postpone_anchor(&mut self, id: &str, attempt: i64, due: Time) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE evidence SET anchor_due_at = $1, anchor_replica = NULL
             WHERE session_id = $2 AND anchor_attempts = $3 AND anchor_due_at IS NOT NULL",
        );
        Ok(query.bind(due.millis()).bind(id).bind(attempt).execute(self.conn()).await?.rows_affected() == 1)
    }
}
