//! `record.sigstore.json`: a Sigstore bundle v0.3 with a bare key, in protobuf's JSON form.
//!
//! cosign refuses a bundle with a field that it does not know, so nothing of Tower's own goes in here.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{BUNDLE_FILE, Digest, DocumentError};

const MEDIA_TYPE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
/// The same version, as older clients name it.
const OLD_MEDIA_TYPE: &str = "application/vnd.dev.sigstore.bundle+json;version=0.3";
pub const SHA2_256: &str = "SHA2_256";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bundle {
    pub media_type: String,
    pub verification_material: VerificationMaterial,
    pub message_signature: MessageSignature,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VerificationMaterial {
    #[serde(default)]
    pub public_key: KeyHint,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tlog_entries: Vec<LogEntry>,
}

/// Names the signer's key for a reader's convenience. Nothing trusts it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct KeyHint {
    #[serde(default)]
    pub hint: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MessageSignature {
    pub message_digest: MessageDigest,
    /// ECDSA in ASN.1 DER.
    pub signature: Base64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MessageDigest {
    pub algorithm: String,
    pub digest: Base64,
}

/// One entry of a transparency log, with the proof that the log holds it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LogEntry {
    /// Rekor v1 counts this one across shards, so it may differ from the proof's.
    #[serde(default)]
    pub log_index: Uint64,
    pub log_id: LogId,
    pub kind_version: KindVersion,
    /// Unix seconds. Zero on Rekor v2, which vouches for no time.
    #[serde(default)]
    pub integrated_time: Uint64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inclusion_promise: Option<InclusionPromise>,
    pub inclusion_proof: InclusionProof,
    pub canonicalized_body: Base64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LogId {
    pub key_id: Base64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KindVersion {
    pub kind: String,
    pub version: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InclusionPromise {
    pub signed_entry_timestamp: Base64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InclusionProof {
    #[serde(default)]
    pub log_index: Uint64,
    pub root_hash: Base64,
    pub tree_size: Uint64,
    #[serde(default)]
    pub hashes: Vec<Base64>,
    pub checkpoint: Envelope,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    pub envelope: String,
}

impl Bundle {
    /// A signature that no log holds yet. `key` is the signer's SubjectPublicKeyInfo in DER.
    pub fn signed(record: Digest, signature: Vec<u8>, key: &[u8]) -> Self {
        let hint = BASE64_STANDARD.encode(Digest::of(key).0);
        let message_digest = MessageDigest { algorithm: SHA2_256.into(), digest: record.into() };
        Self {
            media_type: MEDIA_TYPE.into(),
            verification_material: VerificationMaterial { public_key: KeyHint { hint }, tlog_entries: Vec::new() },
            message_signature: MessageSignature { message_digest, signature: Base64(signature) },
        }
    }

    pub fn anchored(mut self, entry: LogEntry) -> Self {
        self.verification_material.tlog_entries = vec![entry];
        self
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, DocumentError> {
        let bundle: Self = super::parse_document(BUNDLE_FILE, bytes)?;
        if ![MEDIA_TYPE, OLD_MEDIA_TYPE].contains(&bundle.media_type.as_str()) {
            return Err(DocumentError::new(BUNDLE_FILE, "is not a Sigstore bundle of version 0.3"));
        }
        if bundle.verification_material.tlog_entries.len() > 1 {
            return Err(DocumentError::new(BUNDLE_FILE, "holds several log entries, and Tower writes one"));
        }
        Ok(bundle)
    }

    pub fn to_json(&self) -> String {
        super::write_document(self)
    }

    pub fn signature(&self) -> &[u8] {
        &self.message_signature.signature.0
    }

    pub fn entry(&self) -> Option<&LogEntry> {
        self.verification_material.tlog_entries.first()
    }
}

/// Bytes, written as standard base64.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Base64(pub Vec<u8>);

impl From<Digest> for Base64 {
    fn from(digest: Digest) -> Self {
        Self(digest.0.to_vec())
    }
}

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Protobuf's readers pass over line breaks, which the base64 command adds.
        let text = String::deserialize(deserializer)?.replace(['\r', '\n'], "");
        BASE64_STANDARD.decode(text).map(Self).map_err(|_| de::Error::custom("expected base64"))
    }
}

/// A number, which protobuf writes as a string and reads in either form.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Uint64(pub u64);

impl Serialize for Uint64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Uint64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        let number = value.as_u64().or_else(|| value.as_str()?.parse().ok());
        number.map(Self).ok_or_else(|| de::Error::custom("expected a whole number"))
    }
}
