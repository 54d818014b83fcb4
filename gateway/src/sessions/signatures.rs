//! The steps that differ where approvals are signed. The cluster checks every signature again; this refuses early.

use tower_shared::{
    access::{self, Action},
    approvers::SignedApprovals,
    exposure,
    lifecycle::{self, OpenContext, Opening, Step},
    passkeys::Reservation,
    permit::{Approve, Permit},
    person::{Actor, Person},
    refusal::Refusal,
    request::Request,
    session::Session,
    signing::Signing,
    statement::SignedStatement,
};

use super::{Error, authorize, steps::advance};
use crate::{app::App, apps, ids::new_id};

/// A request panel may stay open for a long time.
const RESERVATION_SECONDS: u32 = 24 * 60 * 60;

/// Gives someone who is about to break the glass what their statement needs. It opens no session, and tells nobody.
pub async fn reserve(app: &App, actor: &Actor, request: Request) -> Result<Reservation, Error> {
    // The reason is not signed, and may not have been written yet.
    let request = Request { glass_broken: true, reason: "-".into(), ticket: None, ..request }.validated()?;
    let cluster = app.clusters.get(&request.cluster).map_err(Error::about("cluster"))?;
    let (environment, pod, list) = tokio::join!(
        cluster.environment(&request.namespace),
        cluster.inspect(&request.namespace, &request.pod),
        cluster.signed_approvals()
    );
    let environment = apps::with_owner(app, environment.map_err(Error::about("namespace"))?);
    // Before any error about the pod, which would tell a stranger which pods there are.
    if let Err(refusal) = access::may_open_in(actor, &environment, true) {
        return Err(authorize::refuse(app, actor, "break_glass", None, refusal).await);
    }
    let (target, image) = (Some(pod.map_err(Error::about("pod"))?), &app.config.debug.image);
    let opening = Opening { id: new_id(), request, by: actor, environment, target, image };
    let context = OpenContext { settings: &app.config.debug_settings(), app_unknown: false };
    let (session, _) = lifecycle::open_with(opening, context, &app.config.times, app.clock.now())?;
    let list = list?;
    if !list.is_signed(&session.namespace) {
        return Err(Refusal::invalid("namespace", "its approvals are not signed, so nothing needs reserving").into());
    }
    Ok(Reservation { signing: reserve_for(app, &session, &list).await?, id: session.id })
}

/// Reserves the id of a session that is not saved yet, with new keys, and reads the rest of its statement.
pub(super) async fn reserve_for(app: &App, session: &Session, list: &SignedApprovals) -> Result<Signing, Error> {
    lifecycle::check_signable(session, list)?;
    let expires = app.clock.now().plus_seconds(RESERVATION_SECONDS);
    let key = app.db.reserve(&session.id, &session.requester, expires).await?;
    read_signing(app, session, &key.to_hex()).await
}

async fn read_signing(app: &App, session: &Session, key: &str) -> Result<Signing, Error> {
    Ok(app.clusters.get(&session.cluster)?.signing(session, key, &app.config.debug.copy).await?)
}

/// Approves a request with a signature.
pub async fn approve_signed(
    app: App,
    permit: Permit<Approve>,
    signed: SignedStatement,
    note: Option<String>,
    keep_pod: bool,
) -> Result<Session, Error> {
    let (session, by) = (permit.session(), permit.actor().clone());
    session.signing.as_ref().ok_or_else(lifecycle::not_signed_here)?;
    let list = app.clusters.get(&session.cluster)?.signed_approvals().await?;
    lifecycle::check_still_signed(session, &list)?;
    if let Err(refusal) = check(&app, &signed, &by.person, &list) {
        return Err(authorize::refuse(&app, &by, Action::Approve.as_str(), Some(session), refusal).await);
    }
    advance(&app, &session.id, Step::ApproveSigned { by, note, keep_pod, signed: Box::new(signed) }).await
}

/// Checks and saves the signature of broken glass. `session` has the pod as it has just been read.
pub(super) async fn sign_glass(
    app: &App,
    mut session: Session,
    signed: Option<SignedStatement>,
    list: &SignedApprovals,
) -> Result<Session, Error> {
    let signed = signed.ok_or_else(lifecycle::unsigned)?;
    if signed.statement.session != session.id {
        let stale = "The signature is for a session that was not reserved for you, or was opened already. Sign again.";
        return Err(Refusal::conflict(stale).into());
    }
    lifecycle::check_signable(&session, list)?;
    exposure::admit(&session.target, &session.container, &session.options, session.tier)?;
    check(app, &signed, &session.requester, list)?;
    let key = app.db.stream_keys(&session.id).await?.public;
    let signing = read_signing(app, &session, &key.to_hex()).await?;
    lifecycle::require_signature(&mut session, signing);
    lifecycle::add_signature(&mut session, signed, &app.config.times, app.clock.now())?;
    app.db.update_session(&session.id, |stored| stored.signing = session.signing.clone()).await?;
    Ok(session)
}

fn check(app: &App, signed: &SignedStatement, signer: &Person, list: &SignedApprovals) -> Result<(), Refusal> {
    lifecycle::check_signer(signed, signer, list)?;
    let verified = signed.verify(app.clock.now().millis().div_euclid(1000));
    verified.map_err(|why| Refusal::forbidden(format!("Tower can't accept this: {why}.")))
}
