//! Adds a signature to a Rekor log, v1 or v2. The caller checks the entry that comes back against its pinned key.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::LOCATION;
use serde::Deserialize;
use serde_json::{Value, json};
use tower_shared::evidence::bundle::{
    Base64, Envelope, InclusionPromise, InclusionProof, KindVersion, LogEntry, LogId, Uint64,
};
use tower_shared::evidence::log::{KIND, V1_ENTRY_VERSION};
use tower_shared::evidence::{Digest, SignerKey};
use url::Url;

use crate::http::{self, Reply};

/// v2 answers only once a checkpoint covers the entry, and its makers ask for at least 20 s.
pub const TIMEOUT: Duration = Duration::from_secs(25);
const MAX_REPLY_BYTES: usize = 256 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "i64")]
pub enum Version {
    V1,
    V2,
}

impl TryFrom<i64> for Version {
    type Error = &'static str;

    fn try_from(number: i64) -> Result<Self, Self::Error> {
        match number {
            1 => Ok(Self::V1),
            2 => Ok(Self::V2),
            _ => Err("must be 1 or 2"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Http(#[from] http::Error),
    #[error("is unavailable: {0}")]
    Unavailable(String),
    #[error("refused the entry: {0}")]
    Refused(String),
    /// v2 has no way to fetch an entry's proof again. Submit a fresh signature of the same record.
    #[error("holds this signature already, and gives no proof of it")]
    AlreadyLogged,
    #[error("sent a reply without {0}")]
    IncompleteReply(&'static str),
}

impl Error {
    /// Whether the same call may well succeed a little later.
    pub fn is_transient(&self) -> bool {
        use http::Error::{ReadReply, Send, TimedOut};
        matches!(self, Self::Unavailable(_) | Self::AlreadyLogged | Self::Http(TimedOut | Send(_) | ReadReply(_)))
    }
}

pub struct Rekor {
    client: reqwest::Client,
    url: Url,
    version: Version,
}

impl Rekor {
    pub fn new(url: Url, version: Version) -> Result<Self, Error> {
        Self::trusting(url, version, None)
    }

    /// `ca_pem` replaces the system's roots.
    pub fn trusting(url: Url, version: Version, ca_pem: Option<&[u8]>) -> Result<Self, Error> {
        Ok(Self { client: http::client(TIMEOUT, ca_pem)?, url, version })
    }

    /// Logs `signature`, which `key` made over the file whose SHA-256 is `digest`.
    pub async fn submit(&self, digest: Digest, signature: &[u8], key: &SignerKey) -> Result<LogEntry, Error> {
        let signature = Base64(signature.to_vec());
        match self.version {
            Version::V1 => self.submit_v1(digest, signature, key).await,
            Version::V2 => self.submit_v2(digest, signature, key).await,
        }
    }

    async fn submit_v1(&self, digest: Digest, signature: Base64, key: &SignerKey) -> Result<LogEntry, Error> {
        let spec = json!({
            "data": {"hash": {"algorithm": "sha256", "value": digest}},
            "signature": {"content": signature, "publicKey": {"content": Base64(key.to_pem().into())}},
        });
        let mut reply = self.post("v1", json!({"apiVersion": V1_ENTRY_VERSION, "kind": KIND, "spec": spec})).await?;
        if reply.status == StatusCode::CONFLICT {
            // Only the id is taken from the reply, so that the log cannot send Tower to another host.
            let id = entry_id(&reply).ok_or(Error::IncompleteReply("the id of the entry that it holds"))?;
            let url = http::endpoint(&self.url, &["api", "v1", "log", "entries", id]);
            reply = http::send(self.client.get(url), MAX_REPLY_BYTES).await?;
        }
        let entries: BTreeMap<String, V1Entry> = accepted(reply)?.json()?;
        entries.into_values().next().map(LogEntry::from).ok_or(Error::IncompleteReply("an entry"))
    }

    async fn submit_v2(&self, digest: Digest, signature: Base64, key: &SignerKey) -> Result<LogEntry, Error> {
        let verifier =
            json!({"keyDetails": "PKIX_ECDSA_P256_SHA_256", "publicKey": {"rawBytes": Base64(key.to_der())}});
        let request =
            json!({"digest": Base64::from(digest), "signature": {"content": signature, "verifier": verifier}});
        let reply = self.post("v2", json!({"hashedRekordRequestV002": request})).await?;
        if reply.status == StatusCode::CONFLICT {
            return Err(Error::AlreadyLogged);
        }
        Ok(accepted(reply)?.json()?)
    }

    async fn post(&self, version: &str, body: Value) -> Result<Reply, http::Error> {
        let url = http::endpoint(&self.url, &["api", version, "log", "entries"]);
        http::send(self.client.post(url).json(&body), MAX_REPLY_BYTES).await
    }
}

fn accepted(reply: Reply) -> Result<Reply, Error> {
    match reply.status.as_u16() {
        200..=299 => Ok(reply),
        _ if reply.is_transient() => Err(Error::Unavailable(reply.summary())),
        _ => Err(Error::Refused(reply.summary())),
    }
}

fn entry_id(reply: &Reply) -> Option<&str> {
    let id = reply.headers.get(LOCATION)?.to_str().ok()?.rsplit('/').next()?;
    (matches!(id.len(), 64 | 80) && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(id)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct V1Entry {
    body: Base64,
    integrated_time: Uint64,
    #[serde(rename = "logID")]
    log_id: Digest,
    log_index: Uint64,
    verification: V1Verification,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct V1Verification {
    signed_entry_timestamp: Base64,
    inclusion_proof: V1Proof,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct V1Proof {
    log_index: Uint64,
    tree_size: Uint64,
    root_hash: Digest,
    hashes: Vec<Digest>,
    checkpoint: String,
}

impl From<V1Entry> for LogEntry {
    fn from(entry: V1Entry) -> Self {
        let V1Verification { signed_entry_timestamp, inclusion_proof: proof } = entry.verification;
        Self {
            log_index: entry.log_index,
            log_id: LogId { key_id: entry.log_id.into() },
            kind_version: KindVersion { kind: KIND.into(), version: V1_ENTRY_VERSION.into() },
            integrated_time: entry.integrated_time,
            inclusion_promise: Some(InclusionPromise { signed_entry_timestamp }),
            inclusion_proof: InclusionProof {
                log_index: proof.log_index,
                root_hash: proof.root_hash.into(),
                tree_size: proof.tree_size,
                hashes: proof.hashes.into_iter().map(Base64::from).collect(),
                checkpoint: Envelope { envelope: proof.checkpoint },
            },
            canonicalized_body: entry.body,
        }
    }
}

#[cfg(test)]
mod tests {
    use reqwest::header::HeaderMap;

    use super::*;

    fn reply(status: u16, location: &str) -> Reply {
        let headers = HeaderMap::from_iter([(LOCATION, location.parse().unwrap())]);
        Reply { status: StatusCode::from_u16(status).unwrap(), headers, body: Vec::new() }
    }

    #[test]
    fn only_an_entry_id_is_taken_from_a_location() {
        let id = "ab".repeat(40);
        assert_eq!(entry_id(&reply(409, &format!("https://elsewhere.test/entries/{id}"))), Some(&*id));
        assert_eq!(entry_id(&reply(409, "/api/v1/log/entries/..")), None);
    }

    #[test]
    fn overload_passes_and_a_refusal_does_not() {
        let transient = |status| accepted(reply(status, "/")).unwrap_err().is_transient();
        assert_eq!([429, 500, 503].map(transient), [true; 3]);
        assert_eq!([302, 400, 404, 405].map(transient), [false; 4]);
    }
}
