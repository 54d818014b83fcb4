//! Tickets open a terminal's socket: once, soon, and for one person and session. Any replica honours them.

use tower_shared::{
    audit::{Access, Draft},
    permit::{Permit, Right, Type, Watch},
    session::Session,
    terminal::{Role, TICKET_SECONDS, Ticket},
};

use crate::{
    acting_client,
    db::{self, Bearer, Db, SignInId},
    ids::new_token,
};

#[derive(Debug, thiserror::Error)]
pub enum TicketError {
    #[error("The ticket has been used, has expired or is not for this session.")]
    NotValid,
    #[error(transparent)]
    Database(#[from] db::Error),
}

pub async fn issue_to_type(db: &Db, permit: &Permit<Type>, sign_in: Option<SignInId>) -> db::Result<Ticket> {
    issue(db, permit, Role::Requester, sign_in).await
}

pub async fn issue_to_watch(db: &Db, permit: &Permit<Watch>, sign_in: Option<SignInId>) -> db::Result<Ticket> {
    issue(db, permit, Role::Watcher, sign_in).await
}

async fn issue(db: &Db, permit: &Permit<impl Right>, role: Role, sign_in: Option<SignInId>) -> db::Result<Ticket> {
    let bearer = Bearer { person: permit.actor().person.clone(), role, sign_in, client: acting_client::current() };
    let ticket = new_token();
    db.add_ticket(&ticket, &permit.session().id, &bearer, db.now().plus_seconds(TICKET_SECONDS)).await?;
    Ok(Ticket { ticket })
}

/// Whose ticket it is, without spending it.
pub async fn bearer(db: &Db, id: &str, ticket: &str) -> Result<Bearer, TicketError> {
    let bearer = db.ticket_bearer(ticket, id).await?.ok_or(TicketError::NotValid)?;
    let ended = db.ended_sign_ins(Vec::from_iter(bearer.sign_in.clone())).await?;
    if ended.is_empty() { Ok(bearer) } else { Err(TicketError::NotValid) }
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
            tx.audit(Draft::access(&bearer.person, session, Access::Watch).via(bearer.client)).await?;
            tx.commit().await?;
        }
    }
    Ok(())
}
