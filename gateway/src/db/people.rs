//! Everyone who has signed in, and their sign-ins.

use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;
use tower_shared::{audit::Draft, person::Person, time::Time};

use super::{Change, Db, Error, Result, from_json, to_json};
use crate::{blocking, ids::token_hash};

const KNOWN_PEOPLE: &str = "SELECT body FROM people WHERE signed_in_at > $1 \
    AND NOT EXISTS (SELECT 1 FROM revocations WHERE revocations.person_key = people.person_key)";

/// A person, with the groups of their latest sign-in.
#[derive(Serialize, Deserialize)]
pub struct KnownPerson {
    format: u32,
    pub person: Person,
    pub groups: Vec<String>,
}

impl Db {
    pub async fn person(&self, key: &str) -> Result<Option<KnownPerson>> {
        let query = sqlx::query_scalar("SELECT body FROM people WHERE person_key = $1");
        let body: Option<String> = query.bind(key).fetch_optional(&self.pool).await?;
        body.map(|body| from_json(&body)).transpose()
    }

    /// Without those who are revoked.
    pub async fn people_signed_in_after(&self, time: Time) -> Result<Vec<KnownPerson>> {
        let bodies: Vec<String> = sqlx::query_scalar(KNOWN_PEOPLE).bind(time.millis()).fetch_all(&self.pool).await?;
        blocking::run(move || bodies.iter().map(|body| from_json(body)).collect()).await
    }

    /// The one of [`Self::people_signed_in_after`] who has this key.
    pub async fn person_signed_in_after(&self, key: &str, time: Time) -> Result<Option<KnownPerson>> {
        let query = sqlx::query_scalar(AssertSqlSafe(format!("{KNOWN_PEOPLE} AND person_key = $2")));
        let body: Option<String> = query.bind(time.millis()).bind(key).fetch_optional(&self.pool).await?;
        body.map(|body| from_json(&body)).transpose()
    }

    /// Audits the sign-in, or its refusal when the person is revoked.
    pub async fn add_sign_in(&self, token: &str, person: Person, groups: Vec<String>, expires: Time) -> Result<()> {
        let mut tx = self.write().await?;
        if tx.is_revoked(&person).await? {
            tx.audit(Draft::refusal(&person, "sign_in", Error::Revoked)).await?;
            tx.commit_quietly().await?;
            return Err(Error::Revoked);
        }
        tx.audit(Draft::signed_in(&person, &groups, expires)).await?;
        let (key, body) = (person.key(), to_json(&KnownPerson { format: 1, person, groups })?);
        tx.note(Change::Person(key.clone()));
        sqlx::query(
            "INSERT INTO people (person_key, body, signed_in_at) VALUES ($1, $2, $3) \
             ON CONFLICT (person_key) DO UPDATE SET body = excluded.body, signed_in_at = excluded.signed_in_at",
        )
        .bind(&key)
        .bind(body)
        .bind(self.now().millis())
        .execute(tx.conn())
        .await?;
        sqlx::query("INSERT INTO sign_ins (token_sha256, person_key, expires_at) VALUES ($1, $2, $3)")
            .bind(token_hash(token))
            .bind(&key)
            .bind(expires.millis())
            .execute(tx.conn())
            .await?;
        tx.commit().await
    }

    pub async fn person_signed_in_with(&self, token: &str) -> Result<Option<KnownPerson>> {
        let body: Option<String> = sqlx::query_scalar(
            "SELECT body FROM sign_ins JOIN people USING (person_key) WHERE token_sha256 = $1 AND expires_at > $2",
        )
        .bind(token_hash(token))
        .bind(self.now().millis())
        .fetch_optional(&self.pool)
        .await?;
        body.map(|body| from_json(&body)).transpose()
    }
}
