//! The `audit` rules.
