//! The asciicast format.

pub mod reader;
pub mod trace;
pub mod writer;
