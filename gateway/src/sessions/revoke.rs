//! Revokes a person in one transaction with the end of all that they have open, and restores them.

use tower_shared::{
    lifecycle::Step,
    limits::Times,
    permit::AdminPermit,
    revocation::{Change, PersonBody, Revocation, Revoked},
    time::Time,
};

use super::{Error, steps::StepTx};
use crate::app::App;

/// The replicas that run their shells and hold their sockets learn of it from the database, within a second.
pub async fn revoke(app: &App, permit: &AdminPermit, body: &PersonBody) -> Result<Revoked, Error> {
    let (admin, now) = (permit.actor(), app.clock.now());
    let mut steps = StepTx::begin(app).await?;
    // Of two admins who revoke each other at once, one stays.
    steps.tx.check_not_revoked(&admin.person).await?;
    let change = Change::revoke(body, &admin.person, &steps.tx.accounts().await?)?;
    for account in &change.accounts {
        steps
            .tx
            .revoke(account, Revocation { by: admin.person.clone(), at: now, reason: change.reason.clone() })
            .await?;
    }
    let mut revoked = Revoked { accounts: change.accounts.clone(), ..Revoked::default() };
    for session in steps.tx.sessions_in_progress().await? {
        let Some(note) = change.ends(&session) else { continue };
        // One whose time is up takes no step but its timer's.
        let now = app.clock.now();
        let step = if now < session.deadline { Step::End { by: admin.clone(), note: Some(note) } } else { Step::Tick };
        revoked.sessions.push(session.id.clone());
        steps.apply(session, step, now).await?;
    }
    // The config can only shorten these times.
    let longest_wait = Times::default().request_expiry + Times::default().approval_expiry;
    let since = Time::from_millis(now.millis() - i64::from(longest_wait) * 1000);
    for session in steps.tx.sessions_ended_lately(since).await? {
        if change.takes_approval_back(admin, &session, &app.config.times, now) {
            revoked.sessions.push(session.id.clone());
            steps.apply(session, Step::End { by: admin.clone(), note: None }, app.clock.now()).await?;
        }
    }
    // They have seen the secrets of the tokens that they made.
    for token in steps.tx.service_tokens().await?.into_iter().filter(|token| change.covers(&token.created_by)) {
        steps.tx.remove_service_token(&token, &admin.person).await?;
        revoked.tokens.push(token.name);
    }
    steps.tx.audit(change.revoked(&revoked)).await?;
    steps.finish().await?;
    app.open_sign_ins.close_ended().await;
    Ok(revoked)
}

/// Lets them sign in again. Nothing that was ended comes back.
pub async fn restore(app: &App, permit: &AdminPermit, body: &PersonBody) -> Result<(), Error> {
    let admin = &permit.actor().person;
    let mut tx = app.db.write().await?;
    tx.check_not_revoked(admin).await?;
    let change = Change::restore(body, admin, &tx.accounts().await?)?;
    for account in &change.accounts {
        tx.restore(account).await?;
    }
    tx.audit(change.restored()).await?;
    Ok(tx.commit().await?)
}
