//! The asciicast format.

pub mod reader;
pub mod writer;
