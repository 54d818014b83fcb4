//! The `plan` rules.
