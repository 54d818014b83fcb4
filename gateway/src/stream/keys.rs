//! What one gateway leaves for the next: the session's keys, and whether its stream was closed whole.

use tower_shared::wire::{self, PrivateKey, PublicKey};

use crate::{
    app::App,
    lease::{self, Lease},
    problem::Problem,
};

pub struct Keys {
    pub private: PrivateKey,
    pub public: PublicKey,
    pub complete: bool,
}

/// Makes them on the first call.
pub async fn of(app: &App, id: &str) -> Result<Keys, Problem> {
    loop {
        let query = sqlx::query_as("SELECT private_key, public_key, complete FROM streams WHERE session_id = $1");
        let row: Option<(String, String, i64)> = query.bind(id).fetch_optional(app.db.pool()).await?;
        if let Some((private, public, complete)) = row {
            let private = PrivateKey::from_hex(&private).map_err(Problem::internal)?;
            let public = PublicKey::from_hex(&public).map_err(Problem::internal)?;
            return Ok(Keys { private, public, complete: complete == 1 });
        }
        let (private, public) = wire::generate_keys().map_err(Problem::internal)?;
        let mut tx = app.db.write().await?;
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

/// Notes whether the recording is complete. `false` when the lease is lost, and nothing was noted.
pub async fn close(app: &App, lease: &Lease, complete: bool) -> Result<bool, Problem> {
    let mut tx = app.db.write().await?;
    match lease::check(&mut tx, lease).await {
        Err(problem) if problem.status.is_client_error() => return Ok(false),
        checked => checked?,
    }
    let query = sqlx::query("UPDATE streams SET complete = $1 WHERE session_id = $2");
    query.bind(i64::from(complete)).bind(&lease.session_id).execute(tx.conn()).await?;
    tx.commit_quietly().await?;
    Ok(true)
}
