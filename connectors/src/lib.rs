//! One small client for each service around Tower.

pub mod argocd;
pub mod http;
pub mod rekor;
