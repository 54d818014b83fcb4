//! The recording player and the evidence checks. A worker does all reading, hashing and emulating; this draws.

mod checks;
mod controls;
mod keys;
mod list;
mod model;
mod panel;
mod recording;
mod room;
mod stage;
mod timeline;
mod verify;
mod worker;

pub use recording::Recording;
pub use verify::VerifyPage;

/// Loads all that playing needs but the recording.
pub fn warm_up() {
    crate::xterm::preload();
    worker::start_spare();
}
