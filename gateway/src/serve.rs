//! `tower serve`: starts every part, and stops them so that another gateway can carry on.

use std::time::Duration;

use anyhow::Context;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};

use crate::{app::App, catalog, conductor, http, lease, notify, recording};

/// Less than the 30 s that Kubernetes gives a pod.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(15);

pub async fn run(app: App) -> anyhow::Result<()> {
    let (address, path) = (app.config.listen, app.config.path.display());
    let listener = TcpListener::bind(address).await.with_context(|| format!("{path}: listen: cannot use {address}"))?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    lease::join(&app).await.context("could not register in the database")?;

    let mut background = JoinSet::new();
    background.spawn(recording::anchor_forever(app.clone()));
    background.spawn(catalog::refresh_forever(app.clone()));
    background.spawn(conductor::keep_house(app.clone()));
    let serving = tokio::spawn({
        let app = app.clone();
        // A delivery that was cut off would be made twice, so the outbox is waited for as well.
        async move { tokio::join!(http::listen(&app, listener), conductor::conduct(&app), notify::run_forever(&app)) }
    });
    tracing::info!(%address, url = %app.config.public_url, "serving");

    let outcome = loop {
        tokio::select! {
            _ = terminate.recv() => break Ok(()),
            _ = interrupt.recv() => break Ok(()),
            // Without one of its parts a gateway would look healthy and not be, so it makes way for a new one.
            Some(ended) = background.join_next() => if let Err(panic) = ended {
                break Err(panic).context("a background task failed");
            },
        }
    };
    tracing::info!("shutting down; sessions go on with the next gateway");
    app.shutdown.cancel();
    if tokio::time::timeout(SHUTDOWN_PATIENCE, serving).await.is_err() {
        tracing::warn!("some requests or sessions did not let go in time");
    }
    background.shutdown().await;
    if let Err(error) = lease::leave(&app).await {
        tracing::warn!(%error, "could not give up the leases; they will lapse");
    }
    outcome
}
