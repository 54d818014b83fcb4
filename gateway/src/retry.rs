//! Trying again, for what must succeed in the end.

use std::{fmt::Display, time::Duration};

/// The waits between attempts. Each is twice the one before, up to a limit.
pub struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    /// For a cluster or the store, which may be struggling.
    pub fn patient() -> Self {
        Self::up_to(Duration::from_secs(5))
    }

    fn up_to(longest: Duration) -> Self {
        Self { next: Duration::from_millis(200), longest }
    }

    pub async fn wait(&mut self) {
        tokio::time::sleep(self.next).await;
        self.next = self.longest.min(self.next * 2);
    }
}

/// Tries until it works. For steps that only the database can fail.
pub async fn persist<T, E: Display, F: Future<Output = Result<T, E>>>(what: &str, step: impl Fn() -> F) -> T {
    let mut backoff = Backoff::up_to(Duration::from_secs(1));
    loop {
        match step().await {
            Ok(value) => return value,
            Err(error) => tracing::warn!(%error, "could not {what}; trying again"),
        }
        backoff.wait().await;
    }
}
