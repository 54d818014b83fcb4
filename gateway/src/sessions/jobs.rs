//! What a gateway does at intervals. Every replica does all of it, and each change still happens once.

use std::{convert::Infallible, fmt::Debug, time::Duration};

use futures::future::join_all;
use tokio::time::sleep;
use tower_shared::{lifecycle::Step, time::Time};

use super::{orphans::remove_orphans, owners::follow_owners, recycle_later::recycle_kept_pods, steps::advance};
use crate::app::App;

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
const TIMER_INTERVAL: Duration = Duration::from_millis(500);
const OWNER_INTERVAL: Duration = Duration::from_secs(15);
const ORPHAN_INTERVAL: Duration = Duration::from_secs(60);
const PRUNE_INTERVAL: Duration = Duration::from_secs(60);

pub async fn renew_leases(app: &App) -> Infallible {
    loop {
        sleep(HEARTBEAT_INTERVAL).await;
        report("renew the leases", app.db.heartbeat(app.config.replica_url.as_ref()).await);
    }
}

/// Runs until shutdown.
pub async fn run_periodic_jobs(app: App) {
    let app = &app;
    let timers = async {
        // The first pass takes every timer, since the config's times may have changed.
        fire_timers_due(app, Time::from_millis(i64::MAX)).await;
        every(TIMER_INTERVAL, || fire_timers(app)).await;
    };
    let orphans = app.clusters.iter().map(|cluster| {
        every(ORPHAN_INTERVAL, move || async move {
            report("remove orphans", remove_orphans(app, cluster).await);
            report("recycle a kept pod", recycle_kept_pods(app, cluster).await);
        })
    });
    let orphans = join_all(orphans);
    let owners = async {
        let mut changes = app.apps.subscribe();
        loop {
            follow_owners(app).await;
            drop(tokio::time::timeout(OWNER_INTERVAL, changes.changed()).await);
        }
    };
    let columns =
        every(PRUNE_INTERVAL, || async { report("index older sessions", app.db.fill_history_columns().await) });
    let jobs = async { tokio::join!(timers, orphans, columns, every(PRUNE_INTERVAL, || prune(app)), owners) };
    app.shutdown.run_until_cancelled(jobs).await;
}

async fn every<F: Future<Output = ()>>(interval: Duration, job: impl Fn() -> F) {
    loop {
        job().await;
        sleep(interval).await;
    }
}

fn report<T>(what: &str, result: Result<T, impl Debug>) {
    if let Err(error) = result {
        tracing::warn!(?error, "could not {what}");
    }
}

/// Expires, ends and reminds whatever is due.
pub async fn fire_timers(app: &App) {
    fire_timers_due(app, app.clock.now()).await;
}

async fn fire_timers_due(app: &App, by: Time) {
    let due = app.db.sessions_with_timer_due(by).await;
    for id in due.iter().flatten() {
        report("fire a timer", advance(app, id, Step::Tick).await);
    }
    report("read the timers", due);
}

/// Forgets what is no longer needed: old notices, finished sessions' leases and keys, and lapsed sign-ins and tickets.
pub async fn prune(app: &App) {
    app.rate_limit.forget_quiet_callers();
    report("prune the database", app.db.prune().await);
}
