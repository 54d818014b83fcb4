//! The `catalog` rules.
