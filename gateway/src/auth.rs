//! Signing in through OIDC, and the people whom Tower knows.

mod people;
mod provider;

pub use people::People;
pub(crate) use provider::{Attempt, Provider, SignInError};
