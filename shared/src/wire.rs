//! The `wire` rules.
