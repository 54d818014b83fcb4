//! Keeps an answer for a short time, so that any number of open pages cost a service one read.

use std::time::Duration;

use tokio::{sync::Mutex, time::Instant};

/// Keeps its value for `SECONDS`.
pub struct TtlCache<T, const SECONDS: u64>(Mutex<Option<(Instant, T)>>);

impl<T, const SECONDS: u64> Default for TtlCache<T, SECONDS> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone, const SECONDS: u64> TtlCache<T, SECONDS> {
    const TTL: Duration = Duration::from_secs(SECONDS);

    /// Gives the kept value, or else what `read` gives. Callers who arrive during a read share it.
    pub async fn get(&self, read: impl Future<Output = T>) -> T {
        let mut kept = self.0.lock().await;
        match &*kept {
            Some((at, value)) if at.elapsed() < Self::TTL => value.clone(),
            _ => {
                let value = read.await;
                *kept = Some((Instant::now(), value.clone()));
                value
            }
        }
    }

    pub fn is_stale(&self) -> bool {
        self.0.try_lock().is_ok_and(|kept| kept.as_ref().is_none_or(|(at, _)| at.elapsed() >= Self::TTL))
    }
}
