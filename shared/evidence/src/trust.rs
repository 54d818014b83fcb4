use serde::{Deserialize, Serialize};

use super::DocumentError;
use super::bundle::{Base64, LogId};

/// The keys that a verifier believes, as `GET /api/v1/trust` gives them. They never come from the evidence itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Trust {
    /// Tower's public keys in PEM: the current one first, then the retired ones.
    pub signer_keys: Vec<String>,
    /// The text of a Sigstore `trusted_root.json`, unless no log is configured.
    pub trusted_root: Option<String>,
    /// The approvers' passkeys.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<TrustedApprover>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TrustedApprover {
    /// As the policies chart lists it.
    pub public_key: String,
    /// Whose it is, as `issuer#subject`. Absent for a key that was given by itself.
    pub account: Option<String>,
}

/// The part of a Sigstore trusted root that pins transparency logs.
#[derive(Debug, Clone, Deserialize)]
pub struct TrustedRoot {
    tlogs: Vec<TrustedLog>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TrustedLog {
    pub base_url: String,
    pub public_key: LogKey,
    pub log_id: LogId,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LogKey {
    /// A SubjectPublicKeyInfo in DER.
    pub raw_bytes: Base64,
    pub valid_for: Validity,
}

/// RFC 3339 times.
#[derive(Debug, Clone, Deserialize)]
pub struct Validity {
    pub start: String,
    pub end: Option<String>,
}

impl TrustedRoot {
    pub fn parse(bytes: &[u8]) -> Result<Self, DocumentError> {
        const NAME: &str = "the trusted root";
        let root: Self = super::parse_document(NAME, bytes)?;
        if root.tlogs.is_empty() {
            return Err(DocumentError::new(NAME, "lists no log under \"tlogs\""));
        }
        Ok(root)
    }

    pub fn log(&self, id: &LogId) -> Option<&TrustedLog> {
        self.tlogs.iter().find(|log| log.log_id == *id)
    }
}

impl TrustedLog {
    /// The host of `base_url`, without its port.
    pub fn host(&self) -> &str {
        let rest = self.base_url.split_once("://").map_or(self.base_url.as_str(), |(_, rest)| rest);
        rest.split([':', '/']).next().unwrap_or(rest)
    }

    /// Whether the key was in use at this Unix second. A period that cannot be read covers nothing.
    pub fn in_use_at(&self, second: u64) -> bool {
        let parse = |text: &str| text.parse::<jiff::Timestamp>().ok().map(|time| i128::from(time.as_second()));
        let Validity { start, end } = &self.public_key.valid_for;
        parse(start).is_some_and(|start| start <= second.into())
            && end.as_deref().is_none_or(|end| parse(end).is_some_and(|end| end >= second.into()))
    }
}
