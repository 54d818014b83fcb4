//! Recycles the pods that a disruption budget kept at the end of their sessions, once it allows that.

use tower_shared::{
    audit::{Draft, Severity},
    cleanup, plan,
    recycle::{RECYCLE_LATER_HOURS, RecycleDecision},
    session::Session,
    time::Time,
};

use super::{
    Error,
    cleanup::{Pass, is_terminating},
    steps::advance,
};
use crate::{app::App, db::Change, kube::Cluster};

const HOUR_SECONDS: u32 = 3600;
/// Less than the time between two looks, so that the next one can try again.
const CLAIM_SECONDS: u32 = 50;

/// A pod that cannot be recycled does not keep the others. The first failure is returned.
pub async fn recycle_kept_pods(app: &App, cluster: &Cluster) -> Result<(), Error> {
    // Twice the wait, so that each session is seen once more after its time is over.
    let since = app.clock.now().millis() - i64::from(2 * RECYCLE_LATER_HOURS * HOUR_SECONDS) * 1000;
    let sessions = app.db.sessions_to_recycle(&cluster.name, Time::from_millis(since)).await?;
    let mut outcome = Ok(());
    for session in sessions.iter().filter(|session| session.cleanup.done) {
        outcome = outcome.and(try_to_recycle(app, cluster, session).await);
    }
    outcome
}

async fn try_to_recycle(app: &App, cluster: &Cluster, session: &Session) -> Result<(), Error> {
    let give_up = session.ended_at.map(|at| at.plus_seconds(RECYCLE_LATER_HOURS * HOUR_SECONDS));
    let pod = match cluster.debug_pod(session).await?.filter(|pod| !is_terminating(pod)) {
        None => return stop_trying(app, session, false).await,
        // Someone has debugged it since, and the end of that session decides.
        Some(pod) if plan::was_debugged_since(&pod, session) => return stop_trying(app, session, true).await,
        Some(_) if give_up.is_none_or(|at| app.clock.now() >= at) => return stop_trying(app, session, true).await,
        Some(pod) => pod,
    };
    let in_progress = app.db.sessions_in_progress().await?;
    if in_progress.iter().any(|other| other.id != session.id && other.target.uid == session.target.uid) {
        return Ok(());
    }
    let mut pass = Pass { app, cluster, session, notes: Vec::new() };
    if pass.decide(&pod, false).await? != RecycleDecision::Recycle {
        return Ok(());
    }
    if !claim(app, session).await? {
        return Ok(());
    }
    let recycled = pass.recycle(&pod).await;
    cluster.revoke(&session.namespace, &session.id).await?;
    recycled?;
    let summary = format!("Tower recycled the pod {} once its disruption budget allowed", session.target.name);
    app.db.audit(Draft::new("session.pod_recycled", Severity::Info, summary).on(session)).await?;
    advance(app, &session.id, cleanup::step(None, false, pass.notes)).await?;
    stop_trying(app, session, false).await
}

/// Every replica looks for pods to recycle, and only the one that gets the claim acts. A claim lapses by itself.
async fn claim(app: &App, session: &Session) -> Result<bool, Error> {
    let (now, mut claimed) = (app.clock.now(), false);
    let try_claim = |session: &mut Session| {
        let cleanup = &mut session.cleanup;
        claimed = cleanup.recycle_later && cleanup.recycle_claimed_until.is_none_or(|until| now >= until);
        if claimed {
            cleanup.recycle_claimed_until = Some(now.plus_seconds(CLAIM_SECONDS));
        }
    };
    app.db.update_session(&session.id, try_claim).await?;
    Ok(claimed)
}

async fn stop_trying(app: &App, session: &Session, pod_left: bool) -> Result<(), Error> {
    let change = |session: &mut Session| (session.cleanup.recycle_later, session.cleanup.pod_left) = (false, pod_left);
    let mut tx = app.db.write().await?;
    tx.update_session(&session.id, change).await?;
    tx.note(Change::NoticesOf(session.id.clone()));
    Ok(tx.commit().await?)
}
