//! Tower's gateway. It asks `tower_shared` what is allowed and what to do, and carries that out.
//!
//! Imports run one way: a module uses only the groups that are listed below its own. `docs/architecture.md` has the map.

// The command line, the process, and HTTP.
pub mod api;
pub mod cli;
pub mod server;

// What Tower does, with all of `App` at hand.
mod apps;
mod changes;
pub mod doctor;
pub mod sessions;

// One of each part below, put together.
mod app;

// The parts. Each gets only what it needs.
mod app_index;
pub mod auth;
mod catalog;
mod kube;
mod notify;
mod recording;
mod terminal;

// All SQL.
pub mod db;

// Settings and small tools.
mod acting_client;
mod blocking;
mod cache;
mod clock;
pub mod config;
mod ids;
mod metrics;
mod rate_limit;
mod retry;

pub use app::App;
pub use clock::Clock;

/// Chooses the process's TLS provider, without which some clients panic. Safe to call again.
pub fn install_tls_provider() {
    drop(rustls::crypto::aws_lc_rs::default_provider().install_default());
}
