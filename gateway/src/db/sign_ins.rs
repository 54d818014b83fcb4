//! The end of a sign-in. Its row stays for a while after it has lapsed, so a missing row means that it was ended.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;
use tower_shared::audit::Draft;

use super::{Change, Db, KnownPerson, Result, from_json};
use crate::ids::token_hash;

/// Longer than any session, and so than any terminal that a sign-in has opened.
pub(super) const LAPSED_KEPT_MILLIS: i64 = 3 * 3600 * 1000;
const IDS_PER_QUERY: usize = 500;

/// Names a sign-in, and lets nobody in: the hash of its cookie's token.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SignInId(String);

impl SignInId {
    pub fn of(token: &str) -> Self {
        Self(token_hash(token))
    }
}

impl Db {
    /// Those of `ids` whose person has signed out or been revoked.
    pub async fn ended_sign_ins(&self, ids: Vec<SignInId>) -> Result<HashSet<SignInId>> {
        let mut ended: HashSet<SignInId> = ids.iter().cloned().collect();
        for ids in ids.chunks(IDS_PER_QUERY) {
            let placeholders: Vec<String> = (1..=ids.len()).map(|number| format!("${number}")).collect();
            let sql = format!("SELECT token_sha256 FROM sign_ins WHERE token_sha256 IN ({})", placeholders.join(", "));
            let query = ids.iter().fold(sqlx::query_scalar(AssertSqlSafe(sql)), |query, id| query.bind(id.0.clone()));
            for hash in query.fetch_all(&self.pool).await? {
                ended.remove(&SignInId(hash));
            }
        }
        Ok(ended)
    }

    /// Lets a sign-in lapse now, because its browser has a new one.
    pub async fn lapse_sign_in(&self, token: &str) -> Result<()> {
        let mut tx = self.write().await?;
        let query = sqlx::query("UPDATE sign_ins SET expires_at = $1 WHERE token_sha256 = $2 AND expires_at > $1");
        query.bind(self.now().millis()).bind(token_hash(token)).execute(tx.conn()).await?;
        tx.commit_quietly().await
    }

    /// Ends a sign-in, and its person's lapsed ones: those may still have terminals open in the same browser.
    pub async fn remove_sign_in(&self, token: &str) -> Result<()> {
        let mut tx = self.write().await?;
        let query =
            sqlx::query_scalar("SELECT body FROM sign_ins JOIN people USING (person_key) WHERE token_sha256 = $1");
        let body: Option<String> = query.bind(token_hash(token)).fetch_optional(tx.conn()).await?;
        let Some(KnownPerson { person, .. }) = body.as_deref().map(from_json).transpose()? else { return Ok(()) };
        sqlx::query("DELETE FROM sign_ins WHERE person_key = $1 AND (token_sha256 = $2 OR expires_at <= $3)")
            .bind(person.key())
            .bind(token_hash(token))
            .bind(self.now().millis())
            .execute(tx.conn())
            .await?;
        tx.note(Change::Person(person.key()));
        tx.audit(Draft::signed_out(&person)).await?;
        tx.commit().await
    }
}
