//! The doctor's judgement of where evidence is kept.

pub mod store;
