//! The finaliser. Its two halves are retried apart, so a store that is away leaves no access in the cluster.

use tower_shared::{lifecycle::Step, session::Session};

use crate::{
    app::App,
    recording,
    retry::{Backoff, persist},
    sessions,
};

pub async fn settle(app: &App, session: &Session) {
    tokio::join!(clean_up(app, session.clone()), seal(app, &session.id));
}

async fn clean_up(app: &App, mut session: Session) {
    let mut backoff = Backoff::patient();
    while !session.cleanup.done {
        let step = match app.clusters.get(&session.cluster) {
            Ok(cluster) => cluster.clean_up(app, &session).await,
            Err(_) => Step::CleanUp {
                notes: vec![format!("The cluster {} is no longer in Tower's config.", session.cluster)],
                done: false,
                critical: false,
                pod_left: false,
            },
        };
        // What a pass did can't be found out by the next, so its notes wait for the database.
        session = persist("note the clean-up", || sessions::advance(app, &session.id, step.clone())).await;
        if !session.cleanup.done {
            app.metrics.finalise_retries.inc();
            backoff.wait().await;
        }
    }
}

async fn seal(app: &App, id: &str) {
    let mut backoff = Backoff::patient();
    while let Err(error) = recording::seal(app, id).await {
        tracing::warn!(session = id, %error, "could not seal the recording yet");
        app.metrics.finalise_retries.inc();
        backoff.wait().await;
    }
}
