//! Recordings and their evidence: segments while a session runs, then the seal, then the anchor.
//!
//! Everything goes to the store first and is noted in the database second, so a crash leaves at
//! worst an object that nothing refers to, and every step can be run again.

mod anchor;
mod assemble;
mod probe;
mod routes;
mod seal;
mod sealed;
mod segments;
mod signer;
mod store;

pub use anchor::anchor_forever;
use axum::http::StatusCode;
pub use probe::probe;
pub use routes::routes;
pub use seal::seal;
pub use segments::{MAX_SEGMENT_BYTES, Position, append, begin, position, spool, tail};
pub use signer::{EvidenceConfig, Signer};
pub use store::{Store, StoreConfig, StoreError};
use tower_shared::evidence::DocumentError;

use crate::problem::Problem;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("{0}")]
    Session(#[from] Problem),
    #[error("the temporary folder cannot hold the recording: {0}")]
    Assemble(#[from] std::io::Error),
    #[error(transparent)]
    Document(#[from] DocumentError),
    #[error("the record could not be signed")]
    Sign,
    #[error("another replica has written further, or has sealed the recording")]
    Fenced,
    #[error("the recording is inconsistent: {0}")]
    Inconsistent(String),
}

impl Error {
    /// The writer has lost its right to write, and must let go rather than try again.
    pub fn is_fenced(&self) -> bool {
        matches!(self, Self::Fenced | Self::Session(Problem { status: StatusCode::CONFLICT, .. }))
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Database(error) => error.into(),
            Error::Session(problem) => problem,
            other => Problem::unavailable(format!("The recording is not available: {other}.")),
        }
    }
}

fn path_of(session: &str, file: &str) -> String {
    format!("sessions/{session}/{file}")
}
