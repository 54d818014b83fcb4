//! Tests of the gateway in this process: the real router and background work, on SQLite, with a clock that the test
//! moves. Clusters, the bucket and the channels are stand-ins on loopback.
//!
//! They are one binary, so that the gateway is linked once. What a real cluster enforces is tested in the lab.

mod stand_ins;
mod support;

mod approvals;
mod audit;
mod audit_search;
mod cli_logins;
mod clusters;
mod commands;
mod config;
mod costs;
mod doctor;
mod downloads;
mod endings;
mod events;
mod glass;
mod history;
mod idle;
mod inbox;
mod init;
mod invitations;
mod layers;
mod logs;
mod metrics;
mod notification_routes;
mod notifications;
mod openapi;
mod owners;
mod programs;
mod pruning;
mod rate_limits;
mod recordings;
mod retries;
mod review_policy;
mod reviews;
mod rights;
mod roles;
mod service_tokens;
mod sign_ins;
mod signed_approvals;
mod workloads;
