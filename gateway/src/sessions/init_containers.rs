//! Gets a running copy its shell when one of the app's init containers fails or does not finish there.
//!
//! No container starts before the init containers are done. So the copy is made again, with that init container beside
//! the shell and nothing after it, as for a pod that is stuck at it.

use std::{future::ready, pin::pin, time::Duration};

use futures::StreamExt;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use tower_shared::{
    ending::Ending,
    plan::{self, InitProgress},
    request::Mode,
    session::{EndReason, Session, State},
};

use super::launch::launch;
use crate::{app::App, kube::Cluster, retry::retry_forever};

/// Resolves once the copy's init containers hold nothing up. The error is how the session ends instead.
pub async fn get_past(
    app: &App,
    cluster: &Cluster,
    mut session: Session,
    ended: &CancellationToken,
) -> Result<(), Ending> {
    if session.state != State::Starting || session.options.mode != Mode::Copy || session.options.hold {
        return Ok(());
    }
    while let Some((name, trouble)) = find_obstacle(app, cluster, &session).await {
        let note = format!(
            "In the copy, the init container {name} {trouble} So the copy runs it again beside the shell, and nothing \
             after it."
        );
        let change = |session: &mut Session| {
            (session.target.stuck_in_init, session.start_note) = (Some(name.clone()), Some(note.clone()));
        };
        session = retry_forever("note the init container", || app.db.update_session(&session.id, change)).await;
        let removed = async {
            match cluster.debug_pod(&session).await? {
                Some(copy) => cluster.delete_pod(&copy).await,
                None => Ok(()),
            }
        };
        removed.await.map_err(|error| Ending::new(EndReason::FailedToStart, error.to_string()))?;
        // The next copy has the same name.
        pin!(cluster.follow_pod(&session).filter(|copy| ready(copy.is_none()))).next().await;
        launch(app, cluster, &session, ended).await?;
    }
    Ok(())
}

/// The init container that keeps the shell from starting, and what is wrong with it. One that is still running after
/// half the time to start counts, which leaves the other half for the next copy.
async fn find_obstacle(app: &App, cluster: &Cluster, session: &Session) -> Option<(String, String)> {
    let half = app.config.times.start_timeout / 2;
    let halfway = session.started_at?.plus_seconds(half);
    // On a node that came late, an init container still gets some time.
    let time_left = || Duration::from_secs(app.clock.now().seconds_until(halfway).max((half / 4).into()));
    let mut changes = pin!(cluster.follow_pod(session));
    let (mut running, mut give_up) = (None, None);
    loop {
        tokio::select! {
            copy = changes.next() => match plan::init_progress(&copy??) {
                InitProgress::Done => return None,
                InitProgress::Failed { name, trouble } => return Some((name, trouble)),
                InitProgress::Waiting => running = None,
                InitProgress::Running { name } => {
                    running = Some(name);
                    give_up.get_or_insert_with(|| Instant::now() + time_left());
                }
            },
            () = sleep_until(give_up.unwrap_or_else(Instant::now)), if running.is_some() => {
                return Some((running?, "did not finish in time.".into()));
            }
        }
    }
}
