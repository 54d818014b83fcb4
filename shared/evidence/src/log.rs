//! Checks of one Rekor entry, v1 or v2. Each stands alone; an anchor needs all three to pass.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::Value;

use super::bundle::{Base64, LogEntry, SHA2_256};
use super::checkpoint::Checkpoint;
use super::keys::LogKey;
use super::{Digest, SignerKey, TrustedLog, TrustedRoot, merkle};

pub const KIND: &str = "hashedrekord";
pub const V1_ENTRY_VERSION: &str = "0.0.1";
const V2_ENTRY_VERSION: &str = "0.0.2";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LogError {
    #[error("the log entry is not a hashedrekord with a SHA-256")]
    UnreadableEntry,
    #[error("the log entry is for another record")]
    OtherRecord,
    #[error("the log entry holds another signature")]
    OtherSignature,
    #[error("the log entry names another key than the one that signed the record")]
    OtherKey,
    #[error("the entry and its proof disagree on the index")]
    OtherIndex,
    #[error("the proof is for another tree than the checkpoint's")]
    OtherTree,
    #[error("the proof does not lead from the entry to the checkpoint's root")]
    BrokenPath,
    #[error("the checkpoint is not a signed note")]
    UnreadableCheckpoint,
    #[error("the entry comes from a log that the trusted root does not list")]
    UnknownLog,
    #[error("the trusted root's key for this log is neither P-256 nor Ed25519")]
    UnreadableLogKey,
    #[error("the checkpoint is not signed by the log's pinned key")]
    UnsignedCheckpoint,
    #[error("the checkpoint's origin is not the host that the trusted root gives for the log")]
    OtherOrigin,
    #[error("the entry's time and index are not signed by the log's pinned key")]
    UnsignedTime,
    #[error("the log's key was not in use at the entry's time")]
    KeyNotInUse,
}

/// That the entry holds this signature of this record, under the name of `signer` if that is known.
///
/// One ECDSA signature verifies under a second key too, and an entry under that key would escape
/// whoever watches the log for Tower's.
pub fn check_body(
    entry: &LogEntry,
    record: &[u8],
    signature: &[u8],
    signer: Option<&SignerKey>,
) -> Result<(), LogError> {
    let logged = Logged::read(entry).ok_or(LogError::UnreadableEntry)?;
    require(logged.digest == Digest::of(record), LogError::OtherRecord)?;
    require(logged.signature == signature, LogError::OtherSignature)?;
    require(signer.is_none() || logged.key.as_ref() == signer, LogError::OtherKey)
}

/// That the proof leads from the entry to the root that the checkpoint states.
pub fn check_inclusion(entry: &LogEntry) -> Result<(), LogError> {
    let proof = &entry.inclusion_proof;
    let checkpoint = checkpoint_of(entry)?;
    require(is_v1(entry) || entry.log_index == proof.log_index, LogError::OtherIndex)?;
    require(proof.tree_size.0 == checkpoint.size && proof.root_hash.0 == checkpoint.root.0, LogError::OtherTree)?;
    let path: Option<Vec<_>> = proof.hashes.iter().map(|hash| Digest::from_slice(&hash.0)).collect();
    let leaf = merkle::leaf(&entry.canonicalized_body.0);
    let root = path.and_then(|path| merkle::root_from_path(leaf, proof.log_index.0, checkpoint.size, &path));
    require(root == Some(checkpoint.root), LogError::BrokenPath)
}

/// That a pinned log signed the checkpoint, and the entry's time if it states one. Gives that log.
pub fn check_checkpoint<'r>(entry: &LogEntry, root: &'r TrustedRoot) -> Result<&'r TrustedLog, LogError> {
    let checkpoint = checkpoint_of(entry)?;
    let log = root.log(&entry.log_id).ok_or(LogError::UnknownLog)?;
    let key = LogKey::from_der(&log.public_key.raw_bytes.0).ok_or(LogError::UnreadableLogKey)?;
    require(checkpoint.is_signed_by(&key, &log.log_id.key_id.0), LogError::UnsignedCheckpoint)?;
    // cosign asks the same of v2, and an anchor that cosign refuses is of no use.
    require(is_v1(entry) || checkpoint.origin == log.host(), LogError::OtherOrigin)?;
    if is_v1(entry) || entry.integrated_time.0 != 0 {
        let promise = entry.inclusion_promise.as_ref().ok_or(LogError::UnsignedTime)?;
        let signed = key.signed(promised_text(entry).as_bytes(), &promise.signed_entry_timestamp.0);
        require(signed, LogError::UnsignedTime)?;
        require(log.in_use_at(entry.integrated_time.0), LogError::KeyNotInUse)?;
    }
    Ok(log)
}

/// What a v1 log signs as the "signed entry timestamp", byte for byte.
pub(super) fn promised_text(entry: &LogEntry) -> String {
    format!(
        r#"{{"body":"{}","integratedTime":{},"logID":"{}","logIndex":{}}}"#,
        BASE64_STANDARD.encode(&entry.canonicalized_body.0),
        entry.integrated_time.0,
        hex::encode(&entry.log_id.key_id.0),
        entry.log_index.0,
    )
}

fn is_v1(entry: &LogEntry) -> bool {
    entry.kind_version.version == V1_ENTRY_VERSION
}

fn checkpoint_of(entry: &LogEntry) -> Result<Checkpoint<'_>, LogError> {
    Checkpoint::parse(&entry.inclusion_proof.checkpoint.envelope).ok_or(LogError::UnreadableCheckpoint)
}

fn require(holds: bool, otherwise: LogError) -> Result<(), LogError> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// What the log's own copy of the entry says.
struct Logged {
    digest: Digest,
    signature: Vec<u8>,
    /// `None` for a certificate, or another kind of key.
    key: Option<SignerKey>,
}

impl Logged {
    fn read(entry: &LogEntry) -> Option<Self> {
        let body: Value = serde_json::from_slice(&entry.canonicalized_body.0).ok()?;
        let declared = &entry.kind_version;
        if declared.kind != KIND || body["kind"] != KIND || body["apiVersion"] != declared.version {
            return None;
        }
        match declared.version.as_str() {
            V1_ENTRY_VERSION => Self::read_v1(&body["spec"]),
            V2_ENTRY_VERSION => Self::read_v2(&body["spec"]["hashedRekordV002"]),
            _ => None,
        }
    }

    fn read_v1(spec: &Value) -> Option<Self> {
        let hash = Some(&spec["data"]["hash"]).filter(|hash| hash["algorithm"] == "sha256")?;
        let pem = bytes(&spec["signature"]["publicKey"]["content"]).and_then(|pem| String::from_utf8(pem).ok());
        Some(Self {
            digest: hash["value"].as_str()?.parse().ok()?,
            signature: bytes(&spec["signature"]["content"])?,
            key: pem.and_then(|pem| SignerKey::from_pem(&pem).ok()),
        })
    }

    fn read_v2(spec: &Value) -> Option<Self> {
        let data = Some(&spec["data"]).filter(|data| data["algorithm"] == SHA2_256)?;
        let der = bytes(&spec["signature"]["verifier"]["publicKey"]["rawBytes"]);
        Some(Self {
            digest: Digest::from_slice(&bytes(&data["digest"])?)?,
            signature: bytes(&spec["signature"]["content"])?,
            key: der.and_then(|der| SignerKey::from_der(&der).ok()),
        })
    }
}

fn bytes(value: &Value) -> Option<Vec<u8>> {
    Base64::deserialize(value).ok().map(|bytes| bytes.0)
}
