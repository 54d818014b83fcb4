//! The logins of `kubectl tower` that wait for a confirmation.

use tower_shared::{
    cli_login::{Login, LoginState},
    person::Person,
    time::Time,
};

use super::{Db, Result, Tx, from_json, to_json};
use crate::ids::token_hash;

/// So that a terminal still hears of a confirmation in the last second.
pub(super) const EXPIRED_KEPT_MILLIS: i64 = 60_000;
const BY_ID: &str = "SELECT body FROM cli_logins WHERE id = $1";

fn decode(body: Option<String>) -> Result<Option<Login>> {
    body.as_deref().map(from_json).transpose()
}

impl Db {
    pub async fn cli_login(&self, id: &str) -> Result<Option<Login>> {
        decode(sqlx::query_scalar(BY_ID).bind(id).fetch_optional(&self.pool).await?)
    }

    pub async fn cli_login_with(&self, token: &str) -> Result<Option<Login>> {
        let query = sqlx::query_scalar("SELECT body FROM cli_logins WHERE token_sha256 = $1");
        decode(query.bind(token_hash(token)).fetch_optional(&self.pool).await?)
    }

    /// How many logins wait: from this address, and in all.
    pub async fn waiting_cli_logins(&self, address: &str) -> Result<(i64, i64)> {
        let query = sqlx::query_as(
            "SELECT COUNT(CASE WHEN address = $1 THEN 1 END), COUNT(*) FROM cli_logins \
             WHERE waiting = 1 AND expires_at > $2",
        );
        Ok(query.bind(address).bind(self.now().millis()).fetch_one(&self.pool).await?)
    }
}

impl Tx<'_> {
    /// False, and adds nothing, when the login's address has `limit` waiting already.
    pub async fn add_cli_login(&mut self, id: &str, token: &str, login: &Login, limit: i64) -> Result<bool> {
        let query = sqlx::query(
            "INSERT INTO cli_logins (id, token_sha256, address, waiting, expires_at, body) SELECT $1, $2, $3, 1, $4, $5 \
             WHERE (SELECT COUNT(*) FROM cli_logins WHERE address = $3 AND waiting = 1 AND expires_at > $6) < $7",
        );
        let query = query.bind(id).bind(token_hash(token)).bind(&login.address).bind(login.expires_at.millis());
        let query = query.bind(to_json(login)?).bind(self.db.now().millis()).bind(limit);
        Ok(query.execute(self.conn()).await?.rows_affected() == 1)
    }

    pub async fn cli_login(&mut self, id: &str) -> Result<Option<Login>> {
        decode(sqlx::query_scalar(BY_ID).bind(id).fetch_optional(self.conn()).await?)
    }

    pub async fn save_cli_login(&mut self, id: &str, login: &Login) -> Result<()> {
        let query = sqlx::query("UPDATE cli_logins SET waiting = $1, body = $2 WHERE id = $3");
        let query = query.bind(i64::from(login.state == LoginState::Waiting)).bind(to_json(login)?).bind(id);
        query.execute(self.conn()).await?;
        Ok(())
    }

    /// Makes the login's token a sign-in.
    pub async fn add_cli_sign_in(&mut self, id: &str, person: &Person, expires: Time) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO sign_ins (token_sha256, person_key, expires_at, is_cli) \
             SELECT token_sha256, $1, $2, 1 FROM cli_logins WHERE id = $3",
        );
        query.bind(person.key()).bind(expires.millis()).bind(id).execute(self.conn()).await?;
        Ok(())
    }
}
