//! Runs long computations away from the runtime's threads, which carry the terminals' keystrokes.

use std::{num::NonZeroUsize, sync::LazyLock, thread::available_parallelism};

use tokio::sync::Semaphore;

/// One core is left to everything else.
static TURNS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new((available_parallelism().map_or(1, NonZeroUsize::get) - 1).max(1)));

pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let turn = TURNS.acquire().await;
    // The work keeps its turn even when its caller has left.
    let finished = tokio::task::spawn_blocking(move || (work(), drop(turn)).0).await;
    match finished.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down.
        Err(Err(_)) => std::future::pending().await,
    }
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    async fn the_runtimes_only_thread_goes_on_meanwhile() {
        let (sender, receiver) = std::sync::mpsc::channel();
        let work = super::run(move || receiver.recv_timeout(std::time::Duration::from_secs(60)));
        let (received, _) = tokio::join!(biased; work, async { sender.send("a keystroke") });
        assert_eq!(received, Ok("a keystroke"));
    }
}
