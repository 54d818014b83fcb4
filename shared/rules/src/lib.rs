//! Tower's rules: who may do what, a session's life, the audit log and the API's types.
//!
//! Nothing here does I/O or reads a clock, so the gateway and the browser run the same code.

pub mod access;
pub mod api;
pub mod approvers;
pub mod audit;
pub mod catalog;
pub mod cleanup;
pub mod cli_login;
pub mod download;
pub mod ending;
pub mod event;
pub mod exposure;
pub mod goal;
pub mod health;
pub mod history;
pub mod lifecycle;
pub mod limits;
pub mod live;
pub mod logs;
pub mod names;
pub mod notice;
pub mod ownership;
pub mod passkeys;
pub mod permit;
pub mod person;
pub mod pod;
pub mod programs;
pub mod progress;
pub mod queue;
pub mod recycle;
pub mod refusal;
pub mod request;
pub mod required_ticket;
pub mod review;
pub mod revocation;
pub mod rights;
pub mod roster;
pub mod scratch;
pub mod service_token;
pub mod session;
pub mod sign_in;
pub mod signing;
pub mod terminal;
pub mod tier;
pub mod time;
pub mod workload;

#[cfg(any(test, feature = "fixtures"))]
pub mod fixtures;
