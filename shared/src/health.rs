//! The `health` rules.
