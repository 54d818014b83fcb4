//! The recording player and the evidence checks.
