//! How long Tower waits between attempts.

use std::{fmt::Debug, time::Duration};

use backon::{ExponentialBuilder, Retryable};

/// The longest wait for the database, on which an ending waits.
const DATABASE_WAIT: Duration = Duration::from_secs(1);
/// The longest wait for a cluster or the bucket, which may be struggling.
pub const SERVICE_WAIT: Duration = Duration::from_secs(5);

/// Waits that double from 200 ms up to `longest`, and never give up.
pub fn backoff(longest: Duration) -> ExponentialBuilder {
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_delay(longest).without_max_times()
}

/// Repeats a step that needs the database for as long as `can_pass` says so of its error. `what` follows "could not".
pub async fn retry_while<T, E: Debug, F: Future<Output = Result<T, E>>>(
    what: &str,
    step: impl FnMut() -> F,
    can_pass: impl FnMut(&E) -> bool,
) -> Result<T, E> {
    let report = |error: &E, _| tracing::warn!(?error, "could not {what}; trying again");
    step.retry(backoff(DATABASE_WAIT)).when(can_pass).notify(report).await
}

/// Repeats a step that only the database can fail, until it works.
pub async fn retry_forever<T, E: Debug, F: Future<Output = Result<T, E>>>(what: &str, step: impl Fn() -> F) -> T {
    loop {
        if let Ok(value) = retry_while(what, &step, |_| true).await {
            return value;
        }
    }
}
