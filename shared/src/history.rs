//! The `history` rules.
