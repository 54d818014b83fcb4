//! The time of day. Every deadline is read from here, so that a test can move it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::SeqCst},
    },
    time::{Duration, SystemTime},
};

use tower_shared::time::Time;

/// Clones show the same time.
#[derive(Clone)]
pub struct Clock {
    follows_system: bool,
    offset_millis: Arc<AtomicI64>,
}

impl Clock {
    pub fn system() -> Self {
        Self { follows_system: true, offset_millis: Arc::default() }
    }

    /// Stands at `start` until it is advanced.
    pub fn manual(start: Time) -> Self {
        Self { follows_system: false, offset_millis: Arc::new(start.millis().into()) }
    }

    pub fn advance(&self, by: Duration) {
        self.offset_millis.fetch_add(millis(by), SeqCst);
    }

    pub fn now(&self) -> Time {
        let base = if self.follows_system { millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()) } else { 0 };
        Time::from_millis(base.saturating_add(self.offset_millis.load(SeqCst)))
    }
}

fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}
