//! Gives every started session a task on exactly one replica, until it is cleaned up and sealed.
//!
//! The database says what has to be done, so a start, a restart and a takeover are all the same case.

use std::{collections::HashMap, time::Duration};

use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{finalize::finalize, run};
use crate::{
    app::App,
    db::{self, Lease},
};

/// How soon a replica hears of what another has done.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

struct Held {
    epoch: i64,
    /// Cancelled once the session has ended on its record.
    ended: CancellationToken,
    task: AbortOnDropHandle<()>,
}

/// Runs until shutdown, and then until its sessions' tasks have stopped.
pub async fn schedule(app: App) {
    let mut held = HashMap::new();
    let mut changes = app.db.changes();
    while !app.shutdown.is_cancelled() {
        if let Some(Err(error)) = app.shutdown.run_until_cancelled(reconcile(&app, &mut held)).await {
            tracing::warn!(%error, "could not look for sessions to run");
        }
        app.metrics.sessions_held.set(held.len() as i64);
        app.shutdown.run_until_cancelled(tokio::time::timeout(POLL_INTERVAL, changes.changed())).await;
    }
    futures::future::join_all(held.into_values().map(|held| held.task)).await;
}

async fn reconcile(app: &App, held: &mut HashMap<String, Held>) -> db::Result<()> {
    app.db.poll_changes().await?;
    held.retain(|_, held| !held.task.is_finished());
    for session in app.db.started_sessions().await? {
        let id = &session.id;
        if held.get(id).is_some_and(|held| held.epoch != session.epoch) {
            tracing::warn!(session = id, "another replica has taken the session over");
            held.remove(id);
        }
        if !held.contains_key(id)
            && !session.is_held_elsewhere
            && let Some(lease) = app.db.take_lease(id).await?
        {
            let (epoch, ended) = (lease.epoch, CancellationToken::new());
            let task = AbortOnDropHandle::new(tokio::spawn(run_and_finalize(app.clone(), lease, ended.clone())));
            held.insert(id.clone(), Held { epoch, ended, task });
        }
        if let Some(held) = held.get(id).filter(|_| session.has_ended) {
            held.ended.cancel();
        }
    }
    Ok(())
}

/// When it returns early, the next pass gives the session a new task.
async fn run_and_finalize(app: App, lease: Lease, ended: CancellationToken) {
    let Ok(mut session) = app.db.session(&lease.session_id).await else { return };
    if session.recording.complete.is_none() {
        session = match Box::pin(run::run(&app, &session, &lease, &ended)).await {
            Ok(Some(closed)) => closed,
            Ok(None) => return,
            Err(error) => return tracing::info!(session = session.id, %error, "let the session go"),
        };
    }
    app.shutdown.run_until_cancelled(finalize(&app, &session)).await;
}
