//! A running session's bytes: from the supervisor to the recording and the browsers, and keys the other way.
//!
//! One task on the replica that holds the lease owns the attach, so browsers come and go without touching it.

mod attach;
mod ending;
mod holder;
mod keys;
mod recorder;
mod relay;
mod routes;
mod socket;
mod tickets;

use std::{collections::HashMap, time::Duration};

use bytes::Bytes;
pub use routes::routes;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;
use tower_shared::{
    ending::Ending,
    exposure,
    session::Session,
    terminal::{Size, Viewer},
    wire::{PATIENCE_SECONDS, Settings},
};

use crate::{
    app::{App, now},
    lease::Lease,
    problem::Problem,
};

/// How many of the browsers' messages may wait for the session's task, before their sockets go unread.
const DOOR_CAPACITY: usize = 32;
const LAST_CHECKPOINT_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub enum Outcome {
    /// `complete` says whether the recording holds everything up to the shell's end.
    Ended { ending: Ending, complete: bool },
    /// The shell lives on, for another gateway to resume.
    Released,
}

/// Another replica has taken the lease.
struct Fenced;

/// From a browser's socket to the session's task. The number names the socket.
enum Visit {
    Join(Viewer),
    Input(u64, Bytes),
    Resize(u64, Size),
    Ack(u64, u64),
    Leave(u64),
}

type Door = mpsc::Sender<Visit>;

/// The sessions that this replica runs.
#[derive(Default)]
pub struct Streams {
    doors: watch::Sender<HashMap<String, Door>>,
}

impl Streams {
    fn open(&self, id: &str) -> mpsc::Receiver<Visit> {
        let (door, visits) = mpsc::channel(DOOR_CAPACITY);
        self.doors.send_modify(|doors| {
            doors.retain(|_, door| !door.is_closed());
            doors.insert(id.to_owned(), door);
        });
        visits
    }

    /// Resolves once the session runs here.
    async fn door(&self, id: &str) -> Option<Door> {
        let mut doors = self.doors.subscribe();
        let open = doors.wait_for(|doors| doors.get(id).is_some_and(|door| !door.is_closed())).await;
        open.ok()?.get(id).cloned()
    }
}

/// The supervisor's arguments. Every call for one session names the same key.
pub async fn shell_args(app: &App, session: &Session) -> Result<Vec<String>, Problem> {
    let seconds_left = now().seconds_until(session.hard_deadline.unwrap_or(session.deadline));
    let settings = Settings {
        gateway_key: keys::of(app, &session.id).await?.public,
        deadline_seconds: u32::try_from(seconds_left).map_err(Problem::internal)?,
        patience_seconds: PATIENCE_SECONDS,
        log_bytes: exposure::output_cap(&session.target, &session.options),
    };
    Ok(settings.to_args())
}

/// Starts or resumes the shell, and serves it until it ends or `stop` says that the session has.
///
/// An ending takes about `stop_timeout` at most, unless the API server or the database is away. It waits for those,
/// since nothing can be cleaned up without them.
pub async fn run(app: App, session: Session, lease: Lease, stop: CancellationToken) -> Outcome {
    let visits = app.streams.open(&session.id);
    let prepared = app.shutdown.run_until_cancelled(holder::Holder::prepare(&app, session, lease, visits)).await;
    let Some(mut holder) = prepared else { return Outcome::Released };
    match app.shutdown.run_until_cancelled(Box::pin(holder.run(&stop))).await {
        Some(Ok(outcome)) => return outcome,
        Some(Err(Fenced)) => tracing::info!(session = holder.session.id, "another replica has taken the session"),
        // The supervisor keeps the rest anyway, but only for a gateway that is back in time.
        None => drop(tokio::time::timeout(LAST_CHECKPOINT_PATIENCE, holder.recorder.flush()).await),
    }
    Outcome::Released
}
