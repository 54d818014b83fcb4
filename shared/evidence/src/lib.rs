//! The evidence of a session, and the one verifier that the browser and `tower verify` share.
//!
//! The chain runs one way: `record.json` names the cast's SHA-256, Tower's key signs the record, a
//! log entry holds that signature, an inclusion proof ties the entry to a tree, and the log signs
//! the tree's checkpoint. [`Check`] reports each link by itself.
//!
//! The formats are always built. What needs public-key cryptography or tar is behind the `verify` feature.

pub mod bundle;
pub mod cast;
mod check;
mod digest;
pub mod file_names;
mod proof;
pub mod record;
pub mod segment;
mod trust;
mod verdict;

#[cfg(feature = "verify")]
pub mod archive;
#[cfg(feature = "verify")]
mod checkpoint;
#[cfg(feature = "verify")]
pub mod health;
#[cfg(feature = "verify")]
mod keys;
#[cfg(feature = "verify")]
pub mod log;
#[cfg(feature = "verify")]
mod merkle;
#[cfg(feature = "verify")]
mod signed_by;
#[cfg(all(test, feature = "verify"))]
mod tests;
#[cfg(feature = "verify")]
mod verify;

pub use bundle::Bundle;
pub use check::{Check, CheckKind, Outcome};
pub use digest::{Digest, Hasher};
#[cfg(feature = "verify")]
pub use keys::{KeyError, SignerKey};
pub use proof::{Lock, Proof};
pub use record::Record;
pub use trust::{Trust, TrustedApprover, TrustedLog, TrustedRoot};
pub use verdict::{Report, Signed, Standing};
#[cfg(feature = "verify")]
pub use verify::{Evidence, verify};

pub const CAST_FILE: &str = "session.cast";
pub const RECORD_FILE: &str = "record.json";
pub const BUNDLE_FILE: &str = "record.sigstore.json";

/// The most that a record, a bundle or a trusted root may hold.
pub const MAX_DOCUMENT_BYTES: usize = 1 << 20;

/// Why a record, a bundle or a trusted root cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{name} {problem}")]
pub struct DocumentError {
    name: &'static str,
    problem: String,
}

impl DocumentError {
    fn new(name: &'static str, problem: impl Into<String>) -> Self {
        Self { name, problem: problem.into() }
    }
}

fn parse_document<T: serde::de::DeserializeOwned>(name: &'static str, bytes: &[u8]) -> Result<T, DocumentError> {
    if bytes.len() > MAX_DOCUMENT_BYTES {
        return Err(DocumentError::new(name, format!("is larger than {MAX_DOCUMENT_BYTES} bytes")));
    }
    serde_json::from_slice(bytes).map_err(|error| DocumentError::new(name, format!("cannot be read: {error}")))
}

fn write_document(document: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(document).expect("a document has only string keys") + "\n"
}
