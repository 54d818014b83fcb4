//! `kubectl tower`: a debug session from one's own terminal.

fn main() {}
