//! Fetches one file from the pod into the browser's downloads.

use leptos::prelude::*;

use crate::{
    live,
    save::{self, SaveError},
    stream::TaskSlot,
    ui::file,
    urls,
};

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
            let progress = |received, total| self.progress.set(Progress::Running { received, total });
            self.progress.set(match save::receive(&format!("{route}?path={}", urls::encode(&path)), &progress).await {
                Ok(blob) => {
                    let name = path.rsplit('/').next().unwrap_or_default().to_owned();
                    file::save(&blob, &name);
                    Progress::Saved { name }
                }
                Err(SaveError::BrokeOff) => Progress::BrokeOff,
                Err(SaveError::Failed(why)) => Progress::Failed(why),
            });
            live::refresh();
        }));
    }

    pub fn cancel(self) {
        self.task.cancel();
        self.progress.set(Progress::Cancelled);
    }
}
