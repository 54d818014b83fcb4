//! The parts that every screen shares.

mod icon;
mod surface;

pub use icon::Icon;
pub use surface::{Tone, badge, card, empty, facts, loading, notice, padded, text};
