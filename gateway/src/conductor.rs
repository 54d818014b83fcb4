//! Gives every started session a task on exactly one replica, until it is cleaned up and sealed.
//!
//! The database says what has to be done, so a start, a restart and a takeover are all the same case.

mod housekeeping;
mod settle;
mod shell;

use std::{collections::HashMap, time::Duration};

pub use housekeeping::keep_house;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tower_shared::session::State;

use crate::{
    app::{App, now},
    lease::{self, Lease},
    sessions,
};

/// How soon a replica hears of what another has done.
const POLL: Duration = Duration::from_millis(250);

struct Held {
    epoch: i64,
    ended: CancellationToken,
    task: AbortOnDropHandle<()>,
}

/// Runs until shutdown, and then until its sessions have been let go.
pub async fn conduct(app: &App) {
    let mut held = HashMap::new();
    let mut changes = app.db.changes();
    while !app.shutdown.is_cancelled() {
        if let Some(Err(error)) = app.shutdown.run_until_cancelled(reconcile(app, &mut held)).await {
            tracing::warn!(%error, "could not look for sessions to run");
        }
        app.metrics.sessions_held.set(held.len() as i64);
        drop(tokio::time::timeout(POLL, changes.changed()).await);
    }
    futures::future::join_all(held.into_values().map(|held| held.task)).await;
}

async fn reconcile(app: &App, held: &mut HashMap<String, Held>) -> sqlx::Result<()> {
    if app.db.is_shared_by_replicas() {
        app.db.look_for_changes().await?;
    }
    held.retain(|_, held| !held.task.is_finished());
    // With the states that are wanted listed, SQLite would choose their index and read every ended session.
    let rows: Vec<(String, String, i64, i64)> = sqlx::query_as(
        "SELECT sessions.id, state, COALESCE(epoch, 0), COALESCE(alive_until, 0) FROM sessions \
         LEFT JOIN leases ON session_id = sessions.id LEFT JOIN replicas ON replicas.id = replica AND replica <> $1 \
         WHERE in_progress = 1 AND state NOT IN ('requested', 'approved')",
    )
    .bind(&app.replica)
    .fetch_all(app.db.pool())
    .await?;
    for (id, state, epoch, other_alive_until) in rows {
        if held.get(&id).is_some_and(|held| held.epoch != epoch) {
            tracing::warn!(session = id, "another replica has taken the session over");
            held.remove(&id);
        }
        if !held.contains_key(&id)
            && other_alive_until <= now().millis()
            && let Some(lease) = lease::take(app, &id).await?
        {
            let (epoch, ended) = (lease.epoch, CancellationToken::new());
            let task = AbortOnDropHandle::new(tokio::spawn(see_through(app.clone(), lease, ended.clone())));
            held.insert(id.clone(), Held { epoch, ended, task });
        }
        if let Some(held) = held.get(&id).filter(|_| state == State::Ended.as_str()) {
            held.ended.cancel();
        }
    }
    Ok(())
}

/// When it returns early, the next pass gives the session a new task.
async fn see_through(app: App, lease: Lease, ended: CancellationToken) {
    let Ok(mut session) = sessions::load(&app, &lease.session_id).await else { return };
    if session.recording.complete.is_none() {
        let Some(closed) = shell::run(&app, session, &lease, ended).await else { return };
        session = closed;
    }
    app.shutdown.run_until_cancelled(settle::settle(&app, &session)).await;
}
