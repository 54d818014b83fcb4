//! The tickets that open a terminal's socket.

use serde::{Deserialize, Serialize};
use tower_shared::{audit::ClientKind, person::Person, terminal::Role, time::Time};

use super::{Db, Result, SignInId, Tx, from_json, to_json};
use crate::ids::token_hash;

/// Whose ticket it is, and in which role.
#[derive(Serialize, Deserialize)]
pub struct Bearer {
    pub person: Person,
    pub role: Role,
    /// The sign-in that asked for it. The ticket, and the socket that it opens, end with that.
    #[serde(default)]
    pub sign_in: Option<SignInId>,
    #[serde(default)]
    pub client: Option<ClientKind>,
}

impl Db {
    pub async fn add_ticket(&self, ticket: &str, session_id: &str, bearer: &Bearer, expires: Time) -> Result<()> {
        let mut tx = self.write().await?;
        sqlx::query("INSERT INTO tickets (token_sha256, session_id, bearer, expires_at) VALUES ($1, $2, $3, $4)")
            .bind(token_hash(ticket))
            .bind(session_id)
            .bind(to_json(bearer)?)
            .bind(expires.millis())
            .execute(tx.conn())
            .await?;
        tx.commit_quietly().await
    }

    /// `None` unless the ticket is unspent, in time, and for this session.
    pub async fn ticket_bearer(&self, ticket: &str, session_id: &str) -> Result<Option<Bearer>> {
        let query =
            sqlx::query_as("SELECT session_id, bearer FROM tickets WHERE token_sha256 = $1 AND expires_at > $2");
        let row: Option<(String, String)> =
            query.bind(token_hash(ticket)).bind(self.now().millis()).fetch_optional(&self.pool).await?;
        row.filter(|(id, _)| id == session_id).map(|(_, bearer)| from_json(&bearer)).transpose()
    }
}

impl Tx<'_> {
    /// False when it is gone already.
    pub async fn remove_ticket(&mut self, ticket: &str) -> Result<bool> {
        let query = sqlx::query("DELETE FROM tickets WHERE token_sha256 = $1");
        Ok(query.bind(token_hash(ticket)).execute(self.conn()).await?.rows_affected() == 1)
    }
}
