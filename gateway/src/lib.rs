//! The gateway: it asks `tower_shared` what is allowed and what to do, and carries that out.

pub mod app;
pub mod assets;
pub mod audit;
pub mod auth;
pub mod catalog;
pub mod cluster;
pub mod conductor;
pub mod config;
pub mod db;
pub mod directory;
pub mod doctor;
pub mod history;
pub mod http;
pub mod lease;
pub mod metrics;
pub mod notify;
pub mod problem;
pub mod reap;
pub mod recording;
pub mod serve;
pub mod service;
pub mod sessions;
pub mod stream;
pub mod verify;
