//! A session's life, from the request to the seal.
//!
//! People's steps are in `start` and `steps`. From Start on, `scheduler` gives the session to one replica, where `run`
//! serves it until it ends and `finalize` cleans up and seals.

pub(crate) mod authorize;
mod cleanup;
pub(crate) mod download;
mod error;
mod finalize;
pub(crate) mod history;
mod init_containers;
pub(crate) mod invite;
mod jobs;
mod launch;
pub(crate) mod logs;
mod orphans;
mod owners;
mod recycle_later;
pub(crate) mod revoke;
mod run;
mod scheduler;
mod signatures;
mod start;
mod steps;
pub(crate) mod views;

pub use error::Error;
pub use jobs::{fire_timers, prune};
pub(crate) use jobs::{renew_leases, run_periodic_jobs};
pub use owners::follow_owners;
pub(crate) use scheduler::schedule;
pub(crate) use signatures::{approve_signed, reserve};
pub(crate) use start::{request, siblings, start};
pub(crate) use steps::advance;
