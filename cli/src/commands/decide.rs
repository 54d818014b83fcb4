//! `approve` and `deny`.

use anyhow::{Result, bail, ensure};
use tower_rules::{
    access::Action,
    api::{ActionBody, SessionView},
    exposure, lifecycle,
    session::State,
};

use super::{attach::wait_for_decision, summary};
use crate::{
    api::{Api, Me},
    args::Decision,
    browser,
    output::{ask, say},
};

pub async fn approve(
    api: &Api,
    Decision { session: id, note }: Decision,
    keep_pod: Option<bool>,
    yes: bool,
) -> Result<()> {
    let (SessionView { session, .. }, me) = tokio::try_join!(api.session(&id), api.get::<Me>("me"))?;
    // Without the right there is nothing to ask about. The call is made all the same, so that it is audited.
    if lifecycle::check(&me.actor, &session, Action::Approve, me.now).is_ok() {
        ensure!(
            session.signing.is_none() || (note.is_none() && keep_pod.is_none()),
            "This approval is signed in the browser. Leave out --note and --keep-pod, and give them there."
        );
        say(format!("Requested by {}", summary::person(&session.requester)));
        say(format!("Reason: {}", session.reason));
        session.ticket.iter().for_each(|ticket| say(format!("Ticket: {ticket}")));
        let chosen = keep_pod.map(|keep_pod| exposure::describe_session(&session, Some(keep_pod)));
        summary::print(&session, chosen.as_ref().unwrap_or(&session.exposure));
        say(format!("Debug image: {}", session.image));
        // Where a passkey signs it, the browser asks.
        if !yes && session.signing.is_none() && ask("Approve?")? == Some(false) {
            bail!("Nothing was approved. To deny the request, run `kubectl tower deny {id}`.");
        }
    }
    let keep_pod = keep_pod.unwrap_or(session.options.keep_pod);
    let decided = match api.step(&id, "approve", ActionBody { note, keep_pod, ..ActionBody::default() }).await {
        Err(failure) if failure.needs_signature() => {
            let page = api.page(&format!("/sessions/{id}"));
            say(format!("This approval is signed with your passkey. Give it at {page}"));
            browser::open(&page);
            wait_for_decision(api, &id).await?
        }
        answer => answer?.session,
    };
    let ending = decided.end_reason.map_or("", |reason| reason.title());
    ensure!(decided.approval.is_some(), "The request ended without an approval: {ending}. It can be made again.");
    decided.approver().iter().for_each(|by| say(format!("Session {id} is approved by {}.", by.name)));
    Ok(())
}

pub async fn deny(api: &Api, Decision { session: id, note }: Decision) -> Result<()> {
    let denied = match api.step(&id, "deny", ActionBody { note, ..ActionBody::default() }).await {
        Err(failure) if failure.is_conflict() && api.session(&id).await?.session.state != State::Ended => {
            bail!("{failure} Nothing was denied. To take the access back, run `kubectl tower end {id}`.");
        }
        answer => answer?.session,
    };
    say(format!("Denied {}'s request for {}.", denied.requester.name, summary::place(&denied)));
    Ok(())
}
