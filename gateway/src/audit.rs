//! Writes the audit log.

mod routes;
mod verify;

use std::io::Write;

pub use routes::routes;
use sqlx::AnyConnection;
use tower_shared::audit::{Draft, Entry, Head};
pub use verify::{verify, verify_file};

use crate::{
    app::{App, now},
    db::{Tx, from_json, to_json},
};

/// Adds an entry that stands or falls with the transaction. Writes take turns, so the chain never forks.
pub async fn append(tx: &mut Tx<'_>, draft: Draft) -> sqlx::Result<()> {
    let entry = newest(tx.conn()).await?.link(draft, now()).map_err(|error| sqlx::Error::Encode(error.into()))?;
    let body = to_json(&entry)?;
    sqlx::query("INSERT INTO audit (seq, session_id, app, is_step, body) VALUES ($1, $2, $3, $4, $5)")
        .bind(entry.seq)
        .bind(&entry.session)
        .bind(&entry.app)
        .bind(i64::from(entry.is_step()))
        .bind(&body)
        .execute(tx.conn())
        .await?;
    // Standard output carries nothing else, and no log level filters it.
    tx.after_commit(move || {
        if let Err(error) = writeln!(std::io::stdout(), "{body}") {
            tracing::warn!(%error, seq = entry.seq, "could not write an audit entry to standard output");
        }
    });
    Ok(())
}

/// Adds an entry that goes with no other change.
pub async fn record(app: &App, draft: Draft) -> sqlx::Result<()> {
    // Otherwise a page that is refused would be woken by its own refusal, and ask again.
    let wakes_pages = !draft.is_refusal();
    let mut tx = app.db.write().await?;
    append(&mut tx, draft).await?;
    if wakes_pages { tx.commit().await } else { tx.commit_quietly().await }
}

pub async fn head(app: &App) -> sqlx::Result<Head> {
    newest(&mut *app.db.pool().acquire().await?).await
}

/// An entry that can't be read gives a blank hash. That breaks the chain for `tower verify` to find, where an error
/// would stop every session from ending.
async fn newest(conn: &mut AnyConnection) -> sqlx::Result<Head> {
    let row: Option<(i64, String)> =
        sqlx::query_as("SELECT seq, body FROM audit ORDER BY seq DESC LIMIT 1").fetch_optional(conn).await?;
    Ok(row.map_or_else(Head::default, |(seq, body)| match from_json::<Entry>(&body) {
        Ok(entry) => Head { seq, hash: entry.hash },
        Err(error) => {
            tracing::error!(%error, seq, "the newest audit entry can't be read");
            Head { seq, ..Head::default() }
        }
    }))
}
