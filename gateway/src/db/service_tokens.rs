//! Service tokens. Of each one's secret only the SHA-256 is stored.

use serde::{Deserialize, Serialize};
use sqlx::AnyConnection;
use tower_shared::{permit::AdminPermit, person::Person, service_token::ServiceToken};

use super::{Db, Result, Tx, from_json, to_json};
use crate::ids::token_hash;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    token: ServiceToken,
}

fn encode(token: &ServiceToken) -> Result<String> {
    to_json(&Stored { format: 1, token: token.clone() })
}

fn decode(body: &str) -> Result<ServiceToken> {
    Ok(from_json::<Stored>(body)?.token)
}

async fn all(conn: &mut AnyConnection) -> Result<Vec<ServiceToken>> {
    let bodies: Vec<String> = sqlx::query_scalar("SELECT body FROM service_tokens").fetch_all(conn).await?;
    let mut tokens = bodies.iter().map(|body| decode(body)).collect::<Result<Vec<_>>>()?;
    tokens.sort_by_key(|token| std::cmp::Reverse(token.created_at));
    Ok(tokens)
}

impl Db {
    /// Newest first, also those that have expired.
    pub async fn service_tokens(&self, _: &AdminPermit) -> Result<Vec<ServiceToken>> {
        all(&mut *self.pool.acquire().await?).await
    }

    pub async fn service_token(&self, secret: &str) -> Result<Option<ServiceToken>> {
        let query = sqlx::query_scalar("SELECT body FROM service_tokens WHERE token_sha256 = $1");
        let body: Option<String> = query.bind(token_hash(secret)).fetch_optional(&self.pool).await?;
        body.as_deref().map(decode).transpose()
    }

    pub async fn update_service_token(&self, token: &ServiceToken) -> Result<()> {
        let mut tx = self.write().await?;
        let query = sqlx::query("UPDATE service_tokens SET body = $1 WHERE id = $2");
        query.bind(encode(token)?).bind(&token.id).execute(tx.conn()).await?;
        tx.commit_quietly().await
    }
}

impl Tx<'_> {
    pub async fn service_tokens(&mut self) -> Result<Vec<ServiceToken>> {
        all(self.conn()).await
    }

    pub async fn add_service_token(&mut self, token: &ServiceToken, secret: &str) -> Result<()> {
        let query = sqlx::query("INSERT INTO service_tokens (id, token_sha256, body) VALUES ($1, $2, $3)");
        query.bind(&token.id).bind(token_hash(secret)).bind(encode(token)?).execute(self.conn()).await?;
        Ok(())
    }

    /// Deletes it, and audits that.
    pub async fn remove_service_token(&mut self, token: &ServiceToken, by: &Person) -> Result<()> {
        sqlx::query("DELETE FROM service_tokens WHERE id = $1").bind(&token.id).execute(self.conn()).await?;
        self.audit(token.revoked(by)).await
    }
}
