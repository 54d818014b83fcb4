//! The `notice` rules.
