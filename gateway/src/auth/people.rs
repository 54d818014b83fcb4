//! Sign-ins, and the people whom Tower knows from them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tower_shared::person::{Actor, Person};

use crate::{
    app::{App, new_token, now, token_hash},
    db::{from_json, to_json},
};

/// Someone who has been away for longer is no longer named as an approver or counted as a reviewer.
const REMEMBERED_MILLIS: i64 = 90 * 24 * 3600 * 1000;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    person: Person,
    groups: Vec<String>,
}

impl Stored {
    /// Roles are worked out at each use, so a change to the config or the catalog needs no new sign-in.
    fn actor(&self, app: &App) -> Actor {
        let mut actor = app.config.roles.actor(self.person.clone(), &self.groups, &app.config.teams);
        actor.teams.extend(app.catalog.teams_of(&self.person));
        actor
    }
}

/// The `people` table, read again only when the database has changed.
#[derive(Default)]
pub struct People(Mutex<Option<(i64, Arc<Vec<Stored>>)>>);

impl People {
    pub async fn known(&self, app: &App) -> sqlx::Result<Vec<Actor>> {
        let revision = *app.db.changes().borrow();
        let mut cached = self.0.lock().await;
        let people = match &*cached {
            Some((read_at, people)) if *read_at == revision => people.clone(),
            _ => {
                let bodies: Vec<String> = sqlx::query_scalar("SELECT body FROM people WHERE signed_in_at > $1")
                    .bind(now().millis() - REMEMBERED_MILLIS)
                    .fetch_all(app.db.pool())
                    .await?;
                let people = bodies.iter().map(|body| from_json(body)).collect::<Result<_, _>>()?;
                cached.insert((revision, Arc::new(people))).1.clone()
            }
        };
        drop(cached);
        Ok(people.iter().map(|stored| stored.actor(app)).collect())
    }
}

/// Returns the token for the cookie.
pub async fn sign_in(app: &App, person: Person, groups: Vec<String>, minutes: u32) -> sqlx::Result<String> {
    let (token, key, now) = (new_token(), person.key(), now());
    let mut tx = app.db.write().await?;
    sqlx::query(
        "INSERT INTO people (person_key, body, signed_in_at) VALUES ($1, $2, $3) \
         ON CONFLICT (person_key) DO UPDATE SET body = excluded.body, signed_in_at = excluded.signed_in_at",
    )
    .bind(&key)
    .bind(to_json(&Stored { format: 1, person, groups })?)
    .bind(now.millis())
    .execute(tx.conn())
    .await?;
    sqlx::query("DELETE FROM sign_ins WHERE expires_at <= $1").bind(now.millis()).execute(tx.conn()).await?;
    sqlx::query("INSERT INTO sign_ins (token_sha256, person_key, expires_at) VALUES ($1, $2, $3)")
        .bind(token_hash(&token))
        .bind(&key)
        .bind(now.plus_seconds(minutes * 60).millis())
        .execute(tx.conn())
        .await?;
    tx.commit().await?;
    Ok(token)
}

pub async fn sign_out(app: &App, token: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM sign_ins WHERE token_sha256 = $1")
        .bind(token_hash(token))
        .execute(app.db.pool())
        .await
        .map(drop)
}

pub async fn signed_in_as(app: &App, token: &str) -> sqlx::Result<Option<Actor>> {
    let body: Option<String> = sqlx::query_scalar(
        "SELECT body FROM sign_ins JOIN people USING (person_key) WHERE token_sha256 = $1 AND expires_at > $2",
    )
    .bind(token_hash(token))
    .bind(now().millis())
    .fetch_optional(app.db.pool())
    .await?;
    body.map(|body| Ok(from_json::<Stored>(&body)?.actor(app))).transpose()
}
