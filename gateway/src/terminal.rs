//! The attach proxy: a running session's bytes from the supervisor to the recording and the browsers, and keys the
//! other way.
//!
//! One [`SessionTask`], on the replica that holds the lease, owns the attach, so browsers come and go without touching
//! it. It reports what it sees of an ending, and leaves the decision to its caller.

mod attach;
mod download;
mod idle;
mod recorder;
mod stop;
mod task;
pub mod tickets;

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
pub use download::FileReader;
use download::FileRequest;
pub use task::SessionTask;
use tokio::sync::{mpsc, watch};
use tokio_util::task::TaskTracker;
use tower_shared::{
    limits::Times,
    terminal::{Size, Viewer},
};

use crate::{
    db::{Db, Lease},
    kube::Cluster,
    recording::Recordings,
};

/// How many of the browsers' messages may wait for the session's task, before their sockets go unread.
const VIEWER_QUEUE: usize = 32;

/// What a session's task works with.
#[derive(Clone)]
pub struct Context {
    pub db: Db,
    pub recordings: Arc<Recordings>,
    pub cluster: Arc<Cluster>,
    pub lease: Lease,
    pub times: Times,
    pub max_recording_bytes: u64,
}

/// Another replica has taken the session over.
#[derive(Debug)]
pub struct LeaseLost;

/// From a browser to the session's task. The number names the socket.
pub enum ViewerEvent {
    Join(Viewer),
    Input(u64, Bytes),
    Resize(u64, Size),
    Ack(u64, u64),
    PostponeIdle(u64, Option<tower_shared::audit::ClientKind>),
    Leave(u64),
    Download(FileRequest),
}

pub type ViewerSender = mpsc::Sender<ViewerEvent>;

/// The way to a session that this replica runs.
#[derive(Clone)]
pub struct Terminal {
    pub events: ViewerSender,
    pub lease: Lease,
    /// The tasks that send and record its downloads. The session is sealed only after they have ended.
    pub downloads: TaskTracker,
}

/// The sessions that this replica runs.
#[derive(Default)]
pub struct Terminals(watch::Sender<HashMap<String, Terminal>>);

impl Terminals {
    /// Lists the session as running here, until the receiver is closed.
    pub fn register(&self, lease: &Lease, downloads: &TaskTracker) -> mpsc::Receiver<ViewerEvent> {
        let (events, receiver) = mpsc::channel(VIEWER_QUEUE);
        self.0.send_modify(|all| {
            all.retain(|_, terminal| !terminal.events.is_closed());
            all.insert(
                lease.session_id.clone(),
                Terminal { events, lease: lease.clone(), downloads: downloads.clone() },
            );
        });
        receiver
    }

    /// Resolves once the session runs here.
    pub async fn wait_for(&self, id: &str) -> Option<Terminal> {
        let mut all = self.0.subscribe();
        let open = all.wait_for(|all| all.get(id).is_some_and(|terminal| !terminal.events.is_closed())).await;
        open.ok()?.get(id).cloned()
    }
}
