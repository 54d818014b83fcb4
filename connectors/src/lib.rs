//! One small client for each service around Tower.

pub mod argocd;
pub mod backstage;
pub mod catalog_file;
pub mod delivery;
pub mod http;
pub mod rekor;
pub mod slack;
pub mod text_file;
pub mod webhook;
