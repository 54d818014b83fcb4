//! Recordings and their evidence: segments while a session runs, then the seal, then the anchor.
//!
//! Everything goes to the bucket first and is noted in the database second, so a crash leaves at worst an object that
//! nothing refers to yet, and every step can be run again.

mod anchor;
mod assemble;
mod bucket;
mod index;
mod probe;
mod seal;
mod segments;
mod signed;
mod signer;

use anyhow::Context;
use bucket::Bucket;
pub use bucket::{BucketError, ObjectReader};
pub use segments::MAX_SEGMENT_BYTES;
pub use signed::SignedRecord;
pub use signer::Signer;
use tower_shared::evidence::DocumentError;

use crate::{
    config::Config,
    db::{self, Db},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Bucket(#[from] BucketError),
    #[error(transparent)]
    Database(#[from] db::Error),
    #[error("the temporary folder cannot hold the recording: {0}")]
    Assemble(#[from] std::io::Error),
    #[error(transparent)]
    Document(#[from] DocumentError),
    #[error("the record could not be signed")]
    Sign,
    #[error("another replica has written further, or has sealed the recording")]
    Superseded,
    #[error("the recording is inconsistent: {0}")]
    Inconsistent(String),
}

impl Error {
    /// The writer has lost its right to write, and must stop rather than try again.
    pub fn is_lease_lost(&self) -> bool {
        matches!(self, Self::Superseded | Self::Database(db::Error::LeaseLost))
    }

    /// Whether the same call may work soon, without anyone's help.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Bucket(error) => error.is_transient(),
            Self::Database(_) => true,
            Self::Assemble(_) | Self::Document(_) | Self::Sign | Self::Superseded | Self::Inconsistent(_) => false,
        }
    }
}

pub struct Recordings {
    db: Db,
    bucket: Bucket,
    pub signer: Signer,
    audits_arguments: bool,
}

impl Recordings {
    pub async fn new(config: &Config, db: Db) -> anyhow::Result<Self> {
        let bucket = Bucket::new(&config.store).await.with_context(|| config.place_of("store"))?;
        let signer = Signer::new(&config.evidence).with_context(|| config.place_of("evidence"))?;
        Ok(Self { db, bucket, signer, audits_arguments: config.audit.program_arguments })
    }
}

fn path_of(session: &str, file: &str) -> String {
    format!("sessions/{session}/{file}")
}
