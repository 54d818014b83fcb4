//! What an approver signs with a passkey, and the check of that signature. `docs/supervisor.md` describes the format.
//!
//! The statement is the start of the supervisor's command line. The cluster's policy proves that it is true of the
//! container, and the supervisor that it was signed. Building one needs only SHA-256; P-256 is behind `verify`.

mod arguments;
#[cfg(any(feature = "fixtures", all(test, feature = "verify")))]
pub mod fixtures;
mod signed;
mod statement;
#[cfg(all(test, feature = "verify"))]
mod tests;
#[cfg(feature = "verify")]
mod verify;

pub use arguments::ParseError;
pub use signed::{Assertion, Passkey, REFUSED_EXIT_CODE, SignedStatement};
pub use statement::{MAX_SECONDS_TO_START, Statement, StatementVolume, VERSION};
#[cfg(feature = "verify")]
pub use verify::VerifyError;
