//! Runs every part of a gateway, and stops them so that another gateway can carry on.

use std::time::Duration;

use anyhow::Context;
use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::sync::CancellationToken;

use crate::{api, app::App, apps, changes, doctor, sessions};

/// Less than the 30 s that Kubernetes gives a pod.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(15);

/// Serves HTTP and does all background work, until `app.shutdown` is cancelled or a part panics.
pub async fn run(app: App, listener: TcpListener) -> anyhow::Result<()> {
    app.db.register_replica(app.config.replica_url.as_ref()).await.context("could not register in the database")?;
    // The leases are renewed while the parts wind down, and no longer.
    let outcome = tokio::select! {
        outcome = supervise(start_parts(&app, listener), &app.shutdown) => outcome,
        never = sessions::renew_leases(&app) => match never {},
    };
    if let Err(error) = app.db.unregister_replica().await {
        tracing::warn!(%error, "could not give up the leases; they will lapse");
    }
    outcome
}

/// Each part returns by itself soon after shutdown.
fn start_parts(app: &App, listener: TcpListener) -> JoinSet<()> {
    let mut parts = JoinSet::new();
    parts.spawn(changes::publish_commits(app.clone()));
    parts.spawn(apps::follow(app.clone()));
    parts.spawn(api::listen(app.clone(), listener));
    parts.spawn(sessions::schedule(app.clone()));
    parts.spawn(sessions::run_periodic_jobs(app.clone()));
    parts.spawn(app.notifier.clone().deliver_until(app.shutdown.clone()));
    parts.spawn(app.recordings.clone().anchor_until(app.shutdown.clone()));
    parts.spawn(app.open_sign_ins.clone().close_ended_until(app.shutdown.clone()));
    parts.spawn(app.catalog.clone().refresh_until(app.shutdown.clone()));
    parts.spawn(doctor::refresh_gauges(app.clone()));
    parts
}

/// Waits for shutdown, and then for the parts. A panic in one shuts all down: without it the gateway would look
/// healthy, and keep its sessions from a replica that could run them.
async fn supervise(mut parts: JoinSet<()>, shutdown: &CancellationToken) -> anyhow::Result<()> {
    let outcome = loop {
        tokio::select! {
            () = shutdown.cancelled() => break Ok(()),
            Some(ended) = parts.join_next() => if let Err(panic) = ended {
                break Err(panic).context("a background task failed");
            },
        }
    };
    tracing::info!("shutting down; sessions go on with the next gateway");
    shutdown.cancel();
    if tokio::time::timeout(SHUTDOWN_TIMEOUT, async { while parts.join_next().await.is_some() {} }).await.is_err() {
        tracing::warn!("some requests or sessions did not stop in time");
    }
    parts.shutdown().await;
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_in_one_part_stops_the_others_and_fails_the_gateway() {
        let (shutdown, mut parts) = (CancellationToken::new(), JoinSet::new());
        parts.spawn(shutdown.clone().cancelled_owned());
        parts.spawn(async { panic!("the listener broke") });
        let error = supervise(parts, &shutdown).await.unwrap_err();
        assert!(format!("{error:#}").contains("the listener broke"), "{error:#}");
        assert!(shutdown.is_cancelled());
    }
}
