//! Tower's rules and formats.
//!
//! Nothing here does I/O or reads a clock, so the gateway, the supervisor and the browser all run the same code.

pub mod access;
pub mod api;
pub mod audit;
pub mod cast;
pub mod catalog;
pub mod ending;
pub mod event;
pub mod evidence;
pub mod exposure;
pub mod health;
pub mod history;
pub mod lifecycle;
pub mod limits;
pub mod names;
pub mod notice;
pub mod person;
#[cfg(feature = "kubernetes")]
pub mod plan;
pub mod playback;
pub mod pod;
pub mod queue;
pub mod recycle;
pub mod refusal;
pub mod request;
pub mod session;
pub mod sign_in;
pub mod terminal;
pub mod tier;
pub mod time;
#[cfg(feature = "kubernetes")]
pub mod ttl;
#[cfg(feature = "sealing")]
pub mod wire;

#[cfg(test)]
pub(crate) mod fixtures;
