//! The `evidence` rules.
