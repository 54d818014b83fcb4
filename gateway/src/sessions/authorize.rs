//! Gives permits, and audits each attempt by someone who lacks the right.

use tower_shared::{
    api::Environment,
    audit::Draft,
    permit::{AdminPermit, AppPermit, AuditPermit, Permit, Right},
    person::Actor,
    refusal::Refusal,
    session::Session,
};

use super::Error;
use crate::app::App;

/// Loads the session, if `actor` may do `R` to it now.
pub async fn session<R: Right>(app: &App, actor: &Actor, id: &str) -> Result<Permit<R>, Error> {
    let session = app.db.session(id).await?;
    match Permit::new(actor, &session, app.clock.now()) {
        Ok(permit) => Ok(permit),
        Err(refusal) => Err(refuse(app, actor, R::ACTION.as_str(), Some(&session), refusal).await),
    }
}

/// `environments` are those of the app `name` that are asked about.
pub async fn app(app: &App, actor: &Actor, name: &str, environments: &[Environment]) -> Result<AppPermit, Error> {
    match AppPermit::new(actor, name, environments) {
        Ok(permit) => Ok(permit),
        Err(refusal) => Err(refuse(app, actor, "see_app", None, refusal).await),
    }
}

pub async fn audit_log(app: &App, actor: &Actor) -> Result<AuditPermit, Error> {
    match AuditPermit::new(actor) {
        Ok(permit) => Ok(permit),
        Err(refusal) => Err(refuse(app, actor, "read_audit_log", None, refusal).await),
    }
}

pub async fn admin(app: &App, actor: &Actor) -> Result<AdminPermit, Error> {
    match AdminPermit::new(actor) {
        Ok(permit) => Ok(permit),
        Err(refusal) => Err(refuse(app, actor, "manage_access", None, refusal).await),
    }
}

/// The error for a refused attempt. It is audited when the person lacked the right.
pub async fn refuse(app: &App, actor: &Actor, attempt: &str, session: Option<&Session>, refusal: Refusal) -> Error {
    let draft = Draft::refusal(&actor.person, attempt, &refusal);
    refuse_with(app, refusal, session.into_iter().fold(draft, Draft::on)).await
}

pub(super) async fn refuse_with(app: &App, refusal: Refusal, draft: Draft) -> Error {
    if matches!(refusal, Refusal::Forbidden(_))
        && let Err(error) = app.db.audit(draft).await
    {
        tracing::error!(%error, %refusal, "could not audit a refusal");
    }
    refusal.into()
}
