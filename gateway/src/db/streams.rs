//! What one gateway leaves for the next: a session's encryption keys, and whether its shell's exit was recorded.

use tower_shared::{
    session::{Session, State},
    wire::{self, PrivateKey, PublicKey},
};

use super::{Db, Lease, Result, Tx, unreadable, unwritable};

pub struct StreamKeys {
    pub private: PrivateKey,
    pub public: PublicKey,
    /// The shell's exit and everything before it are durable.
    pub complete: bool,
}

impl Db {
    /// Makes them on the first call.
    pub async fn stream_keys(&self, id: &str) -> Result<StreamKeys> {
        loop {
            let query = sqlx::query_as("SELECT private_key, public_key, complete FROM streams WHERE session_id = $1");
            let row: Option<(String, String, i64)> = query.bind(id).fetch_optional(&self.pool).await?;
            if let Some((private, public, complete)) = row {
                let private = PrivateKey::from_hex(&private).map_err(unreadable)?;
                let public = PublicKey::from_hex(&public).map_err(unreadable)?;
                return Ok(StreamKeys { private, public, complete: complete == 1 });
            }
            let (private, public) = wire::generate_keys().map_err(unwritable)?;
            let mut tx = self.write().await?;
            sqlx::query(
                "INSERT INTO streams (session_id, private_key, public_key) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            )
            .bind(id)
            .bind(private.to_hex())
            .bind(public.to_hex())
            .execute(tx.conn())
            .await?;
            tx.commit_quietly().await?;
        }
    }

    /// Notes whether the recording is complete, before the supervisor is let go.
    pub async fn close_stream(&self, lease: &Lease, complete: bool) -> Result<()> {
        let mut tx = self.write().await?;
        tx.check_lease(lease).await?;
        let query = sqlx::query("UPDATE streams SET complete = $1 WHERE session_id = $2");
        query.bind(i64::from(complete)).bind(&lease.session_id).execute(tx.conn()).await?;
        tx.commit_quietly().await
    }
}

impl Tx<'_> {
    /// Overwrites the private key of a signed session that is over. Its signature may still be in time, and with that
    /// key whoever reads the database could open a second shell.
    pub(super) async fn erase_spent_stream_key(&mut self, session: &Session) -> Result<()> {
        let is_over = session.state == State::Ended && (session.started_at.is_none() || session.cleanup.done);
        if is_over && session.signing.is_some() {
            let query = sqlx::query("UPDATE streams SET private_key = $1 WHERE session_id = $2");
            query.bind("0".repeat(64)).bind(&session.id).execute(self.conn()).await?;
        }
        Ok(())
    }
}
