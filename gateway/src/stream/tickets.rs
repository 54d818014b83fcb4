//! Tickets open a terminal's socket: once, soon, and for one person and session. Any replica honours them.

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use tower_shared::{
    audit::{Access, Draft},
    person::Person,
    session::Session,
    terminal::{Role, TICKET_SECONDS, Ticket},
};

use crate::{
    app::{App, new_token, now, token_hash},
    audit,
    db::{from_json, to_json},
    problem::Problem,
};

#[derive(Serialize, Deserialize)]
pub struct Bearer {
    pub person: Person,
    pub role: Role,
}

pub async fn issue(app: &App, id: &str, bearer: &Bearer) -> Result<Ticket, Problem> {
    let ticket = new_token();
    let mut tx = app.db.write().await?;
    sqlx::query("DELETE FROM tickets WHERE expires_at <= $1").bind(now().millis()).execute(tx.conn()).await?;
    sqlx::query("INSERT INTO tickets (token_sha256, session_id, bearer, expires_at) VALUES ($1, $2, $3, $4)")
        .bind(token_hash(&ticket))
        .bind(id)
        .bind(to_json(bearer)?)
        .bind(now().plus_seconds(TICKET_SECONDS).millis())
        .execute(tx.conn())
        .await?;
    tx.commit_quietly().await?;
    Ok(Ticket { ticket })
}

/// Whose ticket it is, without spending it.
pub async fn bearer(app: &App, id: &str, ticket: &str) -> Result<Bearer, Problem> {
    let query = sqlx::query_as("SELECT session_id, bearer FROM tickets WHERE token_sha256 = $1 AND expires_at > $2");
    let row: Option<(String, String)> =
        query.bind(token_hash(ticket)).bind(now().millis()).fetch_optional(app.db.pool()).await?;
    let (_, bearer) = row.filter(|(session_id, _)| session_id == id).ok_or_else(not_valid)?;
    Ok(from_json(&bearer)?)
}

/// Of any number of callers, one succeeds. A watcher is on the audit log before they see anything.
pub async fn spend(app: &App, session: &Session, ticket: &str, bearer: &Bearer) -> Result<(), Problem> {
    let mut tx = app.db.write().await?;
    let spent =
        sqlx::query("DELETE FROM tickets WHERE token_sha256 = $1").bind(token_hash(ticket)).execute(tx.conn()).await?;
    if spent.rows_affected() == 0 {
        return Err(not_valid());
    }
    match bearer.role {
        Role::Requester => tx.commit_quietly().await?,
        Role::Watcher => {
            audit::append(&mut tx, Draft::access(&bearer.person, session, Access::Watch)).await?;
            tx.commit().await?;
        }
    }
    Ok(())
}

fn not_valid() -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "The ticket has been used, has expired or is not for this session.")
}
