//! The `terminal` rules.
