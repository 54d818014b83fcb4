//! The end of a sign-in. Its row stays for a while after it has lapsed, so a missing row means that it was ended.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, AssertSqlSafe};
use tower_shared::{audit::Draft, time::Time};

use super::{Change, Db, KnownPerson, Result, Tx, from_json};
use crate::ids::token_hash;

/// Longer than any session, and so than any terminal that a sign-in has opened.
pub(super) const LAPSED_KEPT_MILLIS: i64 = 3 * 3600 * 1000;
const IDS_PER_QUERY: usize = 500;

/// Names a sign-in, and lets nobody in: the hash of its token.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SignInId(String);

impl SignInId {
    pub fn of(token: &str) -> Self {
        Self(token_hash(token))
    }
}

/// When a sign-in ends. `None` unless it is a browser's, and lasts still.
async fn browser_sign_in_end(conn: &mut AnyConnection, id: Option<SignInId>, now: Time) -> Result<Option<Time>> {
    let Some(SignInId(hash)) = id else { return Ok(None) };
    let query = "SELECT expires_at FROM sign_ins WHERE token_sha256 = $1 AND is_cli = 0 AND expires_at > $2";
    Ok(sqlx::query_scalar(query).bind(hash).bind(now.millis()).fetch_optional(conn).await?.map(Time::from_millis))
}

impl Tx<'_> {
    pub async fn browser_sign_in_end(&mut self, id: Option<SignInId>) -> Result<Option<Time>> {
        let now = self.db.now();
        browser_sign_in_end(self.conn(), id, now).await
    }
}

impl Db {
    pub async fn browser_sign_in_end(&self, id: Option<SignInId>) -> Result<Option<Time>> {
        browser_sign_in_end(&mut *self.pool.acquire().await?, id, self.now()).await
    }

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

    /// Ends a sign-in, and its person's lapsed ones of the same kind, which may still have terminals open.
    ///
    /// A browser's also ends all of the person's sign-ins of `kubectl tower`, so that one that was given away by
    /// mistake can be taken back.
    pub async fn remove_sign_in(&self, token: &str) -> Result<()> {
        let mut tx = self.write().await?;
        let query =
            sqlx::query_as("SELECT body, is_cli FROM sign_ins JOIN people USING (person_key) WHERE token_sha256 = $1");
        let row: Option<(String, i64)> = query.bind(token_hash(token)).fetch_optional(tx.conn()).await?;
        let Some((body, is_cli)) = row else { return Ok(()) };
        let KnownPerson { person, .. } = from_json(&body)?;
        sqlx::query(
            "DELETE FROM sign_ins WHERE person_key = $1 \
             AND (token_sha256 = $2 OR (expires_at <= $3 AND is_cli = $4) OR is_cli > $4)",
        )
        .bind(person.key())
        .bind(token_hash(token))
        .bind(self.now().millis())
        .bind(is_cli)
        .execute(tx.conn())
        .await?;
        tx.note(Change::Person(person.key()));
        tx.audit(Draft::signed_out(&person)).await?;
        tx.commit().await
    }
}
