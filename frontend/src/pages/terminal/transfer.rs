//! Fetches one file from the pod into the browser's downloads.

use js_sys::{Array, Date};
use leptos::prelude::*;
use web_sys::Blob;

use crate::{
    api::Failure,
    live,
    stream::{Body, BrokeOff, TaskSlot},
    ui::file,
    urls,
};

/// Received pieces become a blob once they are this large. A browser can move blobs to disk, and pieces it cannot.
const BLOB_BYTES: u64 = 8 << 20;
const PROGRESS_EVERY_MILLIS: f64 = 100.0;

#[derive(Clone, Default, PartialEq)]
pub enum Progress {
    #[default]
    Idle,
    Running {
        received: u64,
        total: Option<u64>,
    },
    Saved {
        name: String,
    },
    Cancelled,
    /// Bytes had begun to arrive. The session's list of downloads has the cause.
    BrokeOff,
    Failed(String),
}

/// The terminal page's one download. It goes on whichever panel is open, and stops when the page is left.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub path: RwSignal<String>,
    pub progress: RwSignal<Progress>,
    session_id: StoredValue<String>,
    task: TaskSlot,
}

impl From<Failure> for Progress {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure.detail)
    }
}

impl From<BrokeOff> for Progress {
    fn from(_: BrokeOff) -> Self {
        Self::BrokeOff
    }
}

impl Transfer {
    pub fn new(session_id: String) -> Self {
        let session_id = StoredValue::new(session_id);
        Self { path: RwSignal::default(), progress: RwSignal::default(), session_id, task: TaskSlot::new() }
    }

    pub fn is_running(self) -> bool {
        self.progress.with(|progress| matches!(progress, Progress::Running { .. }))
    }

    /// Fetches the file at [`Self::path`].
    pub fn start(self) {
        let path = self.path.get_untracked().trim().to_owned();
        let route = urls::session_action(&self.session_id.read_value(), "download");
        self.progress.set(Progress::Running { received: 0, total: None });
        self.task.run(Box::pin(async move {
            let outcome = self.receive(&format!("{route}?path={}", urls::encode(&path))).await.map(|blob| {
                let name = path.rsplit('/').next().unwrap_or_default().to_owned();
                file::save(&blob, &name);
                Progress::Saved { name }
            });
            self.progress.set(outcome.unwrap_or_else(|failed| failed));
            live::refresh();
        }));
    }

    pub fn cancel(self) {
        self.task.cancel();
        self.progress.set(Progress::Cancelled);
    }

    /// Gives the whole file or none of it, so that a part is never mistaken for the whole.
    async fn receive(self, url: &str) -> Result<Blob, Progress> {
        let no_room = |_| Progress::Failed("The browser has no room for this file.".into());
        let body = Body::get(url).await?;
        let (blobs, pieces) = (Array::new(), Array::new());
        let (mut received, mut in_blobs, mut reported_at) = (0, 0, 0.0);
        while let Some(piece) = body.next().await? {
            received += u64::from(piece.length());
            pieces.push(&piece);
            if received - in_blobs >= BLOB_BYTES {
                blobs.push(&Blob::new_with_u8_array_sequence(&pieces).map_err(no_room)?.into());
                pieces.set_length(0);
                in_blobs = received;
            }
            if Date::now() - reported_at >= PROGRESS_EVERY_MILLIS {
                reported_at = Date::now();
                self.progress.set(Progress::Running { received, total: body.length });
            }
        }
        // Without a type, a browser may add ".txt" to the file's name.
        let options = web_sys::BlobPropertyBag::new();
        options.set_type("application/octet-stream");
        Blob::new_with_blob_sequence_and_options(&blobs.concat(&pieces), &options).map_err(no_room)
    }
}
