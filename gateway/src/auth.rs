//! Signing in through OIDC and from a terminal, service tokens, and the people whom Tower knows.

pub(crate) mod cli_logins;
mod open_sign_ins;
mod people;
mod provider;
pub(crate) mod service_tokens;

pub(crate) use open_sign_ins::OpenSignIns;
pub use people::People;
pub(crate) use provider::{Attempt, Provider, SignInError};
