//! Keeps the columns of `sessions` that only the history reads.

use tower_shared::{history::ReviewState, person::Person, session::Session};

use crate::db::{Db, Result, Tx};

/// The most rows that one transaction fills, so that other writes get their turns.
const BATCH: i64 = 100;

impl Tx<'_> {
    pub(in crate::db) async fn save_history_columns(&mut self, session: &Session) -> Result<()> {
        let name_and_address =
            |person: &Person| format!("{}\n{}", person.name.to_lowercase(), person.email_key().unwrap_or_default());
        let required = session.required_review();
        let recording = match session.recording.sha256 {
            None => "none",
            Some(_) if session.is_sensitive() => "sensitive",
            Some(_) => "ordinary",
        };
        sqlx::query(
            "UPDATE sessions SET approver_key = $1, approver = $2, review_required = $3, reviewer_key = $4, \
             review = $5, recording = $6 WHERE id = $7",
        )
        .bind(session.approver().map(Person::key))
        .bind(session.approver().map(name_and_address))
        .bind(i64::from(required.is_some()))
        .bind(required.and_then(|review| review.outcome.as_ref()).map(|outcome| outcome.by.key()))
        .bind(ReviewState::of(session).as_str())
        .bind(recording)
        .bind(&session.id)
        .execute(self.conn())
        .await?;
        Ok(())
    }
}

impl Db {
    /// Fills them in for the sessions that an earlier release wrote. One in progress waits, since a replica of that
    /// release may still change it.
    pub async fn fill_history_columns(&self) -> Result<()> {
        let mut after = String::new();
        loop {
            let query =
                "SELECT id FROM sessions WHERE recording IS NULL AND in_progress = 0 AND id > $1 ORDER BY id LIMIT $2";
            let ids: Vec<String> = sqlx::query_scalar(query).bind(&after).bind(BATCH).fetch_all(&self.pool).await?;
            let Some(last) = ids.last() else { return Ok(()) };
            let mut tx = self.write().await?;
            for id in &ids {
                match tx.session(id).await {
                    Ok(session) => tx.save_history_columns(&session).await?,
                    Err(error) => tracing::warn!(session = id, %error, "a stored session can't be read"),
                }
            }
            tx.commit_quietly().await?;
            after.clone_from(last);
        }
    }
}
