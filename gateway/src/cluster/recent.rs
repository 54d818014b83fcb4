//! An answer that is kept for a moment, so that any number of open pages cost a cluster one read.

use std::time::Duration;

use tokio::{sync::Mutex, time::Instant};

use super::Error;

const KEPT_FOR: Duration = Duration::from_secs(2);

pub struct Recent<T>(Mutex<Option<(Instant, Result<T, Error>)>>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Recent<T> {
    /// Callers who arrive during a read share it. A failure is kept too: a struggling cluster needs fewer calls.
    pub async fn get(&self, read: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let mut kept = self.0.lock().await;
        match &*kept {
            Some((at, answer)) if at.elapsed() < KEPT_FOR => answer.clone(),
            _ => {
                let answer = read.await;
                *kept = Some((Instant::now(), answer.clone()));
                answer
            }
        }
    }

    pub fn is_stale(&self) -> bool {
        self.0.try_lock().is_ok_and(|kept| kept.as_ref().is_none_or(|(at, _)| at.elapsed() >= KEPT_FOR))
    }
}
