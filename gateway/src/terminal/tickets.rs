//! Tickets open a terminal's socket: once, soon, and for one person and session. Any replica honours them.

use tower_shared::{
    audit::{Access, Draft},
    permit::{Permit, Right, Type, Watch},
    session::Session,
    terminal::{Role, TICKET_SECONDS, Ticket},
};

use crate::{
    db::{self, Bearer, Db},
    ids::new_token,
};

#[derive(Debug, thiserror::Error)]
pub enum TicketError {
    #[error("The ticket has been used, has expired or is not for this session.")]
    NotValid,
    #[error(transparent)]
    Database(#[from] db::Error),
}

pub async fn issue_to_type(db: &Db, permit: &Permit<Type>) -> db::Result<Ticket> {
    issue(db, permit, Role::Requester).await
}

pub async fn issue_to_watch(db: &Db, permit: &Permit<Watch>) -> db::Result<Ticket> {
    issue(db, permit, Role::Watcher).await
}

async fn issue(db: &Db, permit: &Permit<impl Right>, role: Role) -> db::Result<Ticket> {
    let (ticket, bearer) = (new_token(), Bearer { person: permit.actor().person.clone(), role });
    db.add_ticket(&ticket, &permit.session().id, &bearer, db.now().plus_seconds(TICKET_SECONDS)).await?;
    Ok(Ticket { ticket })
}

/// Whose ticket it is, without spending it.
pub async fn bearer(db: &Db, id: &str, ticket: &str) -> Result<Bearer, TicketError> {
    db.ticket_bearer(ticket, id).await?.ok_or(TicketError::NotValid)
}

/// Of any number of callers, one succeeds. A watcher is in the audit log before they see anything.
pub async fn spend(db: &Db, session: &Session, ticket: &str, bearer: &Bearer) -> Result<(), TicketError> {
    let mut tx = db.write().await?;
    if !tx.remove_ticket(ticket).await? {
        return Err(TicketError::NotValid);
    }
    match bearer.role {
        Role::Requester => tx.commit_quietly().await?,
        Role::Watcher => {
            tx.audit(Draft::access(&bearer.person, session, Access::Watch)).await?;
            tx.commit().await?;
        }
    }
    Ok(())
}
