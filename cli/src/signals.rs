//! Turns the signals that would end the process into errors, so that everything is cleaned up on the way out.

use anyhow::Result;

pub const HANGUP: u8 = 1;
pub const INTERRUPT: u8 = 2;
pub const BROKEN_PIPE: u8 = 13;

/// The signal's number, which is the same on Linux and macOS.
#[derive(Debug, thiserror::Error)]
#[error("ended by signal {0}")]
pub struct Signalled(pub u8);

pub fn is_interrupt<T>(outcome: &Result<T>) -> bool {
    matches!(outcome.as_ref().err().and_then(|error| error.downcast_ref()), Some(Signalled(INTERRUPT)))
}

/// From its creation on, a signal does nothing until [`Self::race`] sees it.
pub struct Signals(platform::Listeners);

impl Signals {
    pub fn catch() -> Result<Self> {
        Ok(Self(platform::listen()?))
    }

    /// Runs `work`, or drops it and fails with [`Signalled`].
    pub async fn race<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            number = platform::next(&mut self.0) => Err(Signalled(number).into()),
            outcome = work => outcome,
        }
    }
}

#[cfg(unix)]
mod platform {
    use tokio::signal::unix::{Signal, SignalKind, signal};

    const QUIT: u8 = 3;
    const TERMINATE: u8 = 15;

    pub type Listeners = Vec<(u8, Signal)>;

    pub fn listen() -> std::io::Result<Listeners> {
        let listener = |number: u8| Ok((number, signal(SignalKind::from_raw(number.into()))?));
        [super::HANGUP, super::INTERRUPT, QUIT, TERMINATE].into_iter().map(listener).collect()
    }

    pub async fn next(listeners: &mut Listeners) -> u8 {
        let arrivals = listeners.iter_mut().map(|(number, signal)| {
            Box::pin(async move {
                signal.recv().await;
                *number
            })
        });
        futures::future::select_all(arrivals).await.0
    }
}

#[cfg(windows)]
mod platform {
    use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

    pub type Listeners = (CtrlC, CtrlBreak, CtrlClose);

    pub fn listen() -> std::io::Result<Listeners> {
        Ok((ctrl_c()?, ctrl_break()?, ctrl_close()?))
    }

    pub async fn next((interrupt, pause, close): &mut Listeners) -> u8 {
        tokio::select! {
            _ = interrupt.recv() => super::INTERRUPT,
            _ = pause.recv() => super::INTERRUPT,
            _ = close.recv() => super::HANGUP,
        }
    }
}
