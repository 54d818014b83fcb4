//! The local terminal's mode, size and keys. All that differs between systems is here.

use std::io::{self, ErrorKind, IsTerminal, Read};

use anyhow::{Context, Result};
use tower_rules::terminal::{FromBrowser, Size};

use super::{Event, Events};

const READ_BYTES: usize = 16 * 1024;
const CTRL_Z: u8 = 0x1a;

/// While this lives, every key goes to the shell as it is.
pub struct RawMode {
    #[cfg(windows)]
    consoles: Vec<(crossterm_winapi::ConsoleMode, u32)>,
}

impl RawMode {
    pub fn enter() -> Result<Self> {
        Self::try_enter().context("Cannot take over this terminal. Try another, or pipe commands in")
    }

    #[cfg(unix)]
    fn try_enter() -> io::Result<Self> {
        // What was typed while waiting was not meant for this shell.
        rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush)?;
        crossterm::terminal::enable_raw_mode().map(|()| Self {})
    }

    /// A console also has to be told to speak in escape sequences, in both directions.
    #[cfg(windows)]
    fn try_enter() -> io::Result<Self> {
        use crossterm_winapi::{ConsoleMode, Handle};
        const VIRTUAL_TERMINAL_INPUT: u32 = 0x200;
        const VIRTUAL_TERMINAL_PROCESSING: u32 = 0x4;
        let mut raw = Self { consoles: Vec::new() };
        for (handle, flag) in [
            (Handle::current_in_handle()?, VIRTUAL_TERMINAL_INPUT),
            (Handle::current_out_handle()?, VIRTUAL_TERMINAL_PROCESSING),
        ] {
            let console = ConsoleMode::from(handle);
            let before = console.mode()?;
            console.set_mode(before | flag)?;
            raw.consoles.push((console, before));
        }
        crossterm::terminal::enable_raw_mode().map(|()| raw)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        drop(crossterm::terminal::disable_raw_mode());
        #[cfg(windows)]
        self.consoles.iter().for_each(|(console, before)| drop(console.set_mode(*before)));
    }
}

/// The message that gives the shell this terminal's size, or a usual one where there is none.
pub fn size() -> FromBrowser {
    let (cols, rows) = crossterm::terminal::size().ok().filter(|size| size.0 > 0 && size.1 > 0).unwrap_or((80, 24));
    FromBrowser::Resize { cols: cols.min(Size::MAX), rows: rows.min(Size::MAX) }
}

#[cfg(unix)]
pub async fn report_resizes(events: Events) {
    use tokio::signal::unix::{SignalKind, signal};
    let Ok(mut changes) = signal(SignalKind::window_change()) else { return };
    while changes.recv().await.is_some() && events.send(Event::Resized).is_ok() {}
}

/// Windows has no signal for it.
#[cfg(windows)]
pub async fn report_resizes(events: Events) {
    let mut last = size();
    loop {
        tokio::time::sleep(std::time::Duration::from_millis(250)).await;
        let now = size();
        if std::mem::replace(&mut last, now) != now {
            drop(events.send(Event::Resized));
        }
    }
}

/// Reads in a thread of its own, since a read of standard input can't be cancelled. It ends with the process.
pub fn read_keys(events: Events) {
    std::thread::spawn(move || {
        let mut buffer = vec![0; READ_BYTES];
        loop {
            let count = match io::stdin().read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                // That is how a Windows console gives Ctrl-Z.
                Ok(0) if cfg!(windows) && io::stdin().is_terminal() => {
                    buffer[0] = CTRL_Z;
                    1
                }
                read => read.unwrap_or(0),
            };
            if events.send(Event::Keys(buffer[..count].to_vec())).is_err() || count == 0 {
                return;
            }
        }
    });
}
