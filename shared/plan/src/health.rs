//! The doctor's judgement of a cluster, from the objects that the gateway has read.

pub mod backstop;
pub mod no_exec;
pub mod policies;
pub mod proof;
pub mod rights;

use tower_rules::health::{Diagnosis, some_of};
