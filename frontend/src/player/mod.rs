//! The recording player and the evidence checks. A worker does all reading, hashing and emulating; this draws.

mod checks;
mod controls;
mod keys;
mod link;
mod model;
mod panel;
mod recording;
mod stage;
mod timeline;
mod verify;

pub use recording::Recording;
pub use verify::VerifyPage;
