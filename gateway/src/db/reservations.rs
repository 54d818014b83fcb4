//! Session ids and encryption keys that are made before their session, so that they can be signed.

use tower_shared::{
    person::Person,
    time::Time,
    wire::{self, PublicKey},
};

use super::{Db, Result, Tx, unwritable};

impl Db {
    /// Makes the keys, and gives the public one.
    pub async fn reserve(&self, id: &str, person: &Person, expires: Time) -> Result<PublicKey> {
        let (private, public) = wire::generate_keys().map_err(unwritable)?;
        let mut tx = self.write().await?;
        sqlx::query(
            "INSERT INTO reservations (session_id, person_key, private_key, public_key, expires_at) \
             VALUES ($1, $2, $3, $4, $5)",
        )
        .bind(id)
        .bind(person.key())
        .bind(private.to_hex())
        .bind(public.to_hex())
        .bind(expires.millis())
        .execute(tx.conn())
        .await?;
        tx.commit_quietly().await?;
        Ok(public)
    }
}

impl Tx<'_> {
    /// Gives the session its reserved keys. False unless the id is this person's, unused and in time.
    pub async fn use_reservation(&mut self, id: &str, person: &Person, now: Time) -> Result<bool> {
        // PostgreSQL would call a NUL in the id a failure of its own.
        if !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Ok(false);
        }
        let moved = sqlx::query(
            "INSERT INTO streams (session_id, private_key, public_key) SELECT session_id, private_key, public_key \
             FROM reservations WHERE session_id = $1 AND person_key = $2 AND expires_at > $3",
        );
        if moved.bind(id).bind(person.key()).bind(now.millis()).execute(self.conn()).await?.rows_affected() == 0 {
            return Ok(false);
        }
        sqlx::query("DELETE FROM reservations WHERE session_id = $1").bind(id).execute(self.conn()).await?;
        Ok(true)
    }
}
