//! Keeps an answer for a while, so that any number of open pages cost a service one read.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

pub struct Cache<T> {
    latest: Mutex<Option<(Instant, T)>>,
    reading: tokio::sync::Mutex<()>,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { latest: Mutex::new(None), reading: tokio::sync::Mutex::new(()) }
    }
}

impl<T: Clone> Cache<T> {
    /// Gives the kept value if `is_fresh` accepts it at its age, or else what `read` gives. Callers who arrive during a
    /// read share it.
    pub async fn get(&self, is_fresh: impl Fn(&T, Duration) -> bool, read: impl Future<Output = T>) -> T {
        let fresh = || self.latest().filter(|(age, value)| is_fresh(value, *age)).map(|(_, value)| value);
        if let Some(value) = fresh() {
            return value;
        }
        let _turn = self.reading.lock().await;
        if let Some(value) = fresh() {
            return value;
        }
        let value = read.await;
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = Some((Instant::now(), value.clone()));
        value
    }

    /// The kept value and its age, however old it is.
    pub fn latest(&self) -> Option<(Duration, T)> {
        let latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        latest.as_ref().map(|(at, value)| (at.elapsed(), value.clone()))
    }
}

/// Keeps its value for `SECONDS`.
pub struct TtlCache<T, const SECONDS: u64>(Cache<T>);

impl<T, const SECONDS: u64> Default for TtlCache<T, SECONDS> {
    fn default() -> Self {
        Self(Cache::default())
    }
}

impl<T: Clone, const SECONDS: u64> TtlCache<T, SECONDS> {
    pub async fn get(&self, read: impl Future<Output = T>) -> T {
        self.0.get(|_, age| age < Duration::from_secs(SECONDS), read).await
    }
}
