//! Cleans up after an ended session and seals its recording.
//!
//! The two are retried apart, so an unreachable bucket leaves no access in the cluster.

use std::time::Duration;

use backon::BackoffBuilder;
use tower_shared::{cleanup, session::Session};

use super::{cleanup::clean_up_once, steps::advance};
use crate::{
    app::App,
    retry::{SERVICE_WAIT, backoff, retry_forever},
};

/// The longest wait for a seal that needs someone's help. Each attempt may download the whole recording.
const FAILED_SEAL_WAIT: Duration = Duration::from_secs(3600);

pub async fn finalize(app: &App, session: &Session) {
    tokio::join!(clean_up(app, session.clone()), seal(app, &session.id));
}

async fn clean_up(app: &App, mut session: Session) {
    let mut waits = backoff(SERVICE_WAIT).build();
    while !session.cleanup.done {
        let step = match app.clusters.get(&session.cluster) {
            Ok(cluster) => clean_up_once(app, cluster, &session).await,
            Err(_) => cleanup::note(format!("The cluster {} is no longer in Tower's config.", session.cluster)),
        };
        // What a pass did can't be found out by the next, so its notes wait for the database.
        session = retry_forever("note the clean-up", || advance(app, &session.id, step.clone())).await;
        if !session.cleanup.done {
            app.metrics.finalise_retries.inc();
            tokio::time::sleep(waits.next().unwrap_or(SERVICE_WAIT)).await;
        }
    }
}

async fn seal(app: &App, id: &str) {
    let (mut short_waits, mut long_waits) = (backoff(SERVICE_WAIT).build(), backoff(FAILED_SEAL_WAIT).build());
    while let Err(error) = app.recordings.seal(id).await {
        tracing::warn!(session = id, %error, "could not seal the recording yet");
        app.metrics.finalise_retries.inc();
        let waits = if error.is_transient() { &mut short_waits } else { &mut long_waits };
        tokio::time::sleep(waits.next().unwrap_or(SERVICE_WAIT)).await;
    }
}
