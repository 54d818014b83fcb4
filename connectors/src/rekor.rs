//! The Rekor transparency log.
