//! Turns a cast into screens, an outline and searchable text.
//!
//! One emulator, avt, reads all output. The page's terminal is only given finished rows to draw, so no escape
//! sequence of a recording reaches it, and a screen cannot depend on the way that led to it.
//!
//! The page needs only [`message`] and [`Clock`]. The rest runs in its worker, behind the `engine` feature.

mod clock;
pub mod message;
mod naming;

#[cfg(feature = "engine")]
mod engine;

pub use clock::Clock;
#[cfg(feature = "engine")]
pub use engine::Playback;
pub use naming::named_programs;
