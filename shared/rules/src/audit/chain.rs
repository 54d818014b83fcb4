//! Links entries by their hashes, and checks the links.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Draft, Entry, FORMAT};
use crate::time::Time;

/// An entry's number and hash, which vouch for everything up to it. Written `SEQ:HASH`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = AuditHead))]
pub struct Head {
    pub seq: i64,
    pub hash: String,
}

/// The head of a log without entries.
impl Default for Head {
    fn default() -> Self {
        Self { seq: 0, hash: "0".repeat(64) }
    }
}

impl Head {
    /// The entry that follows this one.
    pub fn link(&self, draft: Draft, at: Time) -> Result<Entry, serde_json::Error> {
        let Draft { action, severity, by, session, app, summary, note, details } = draft;
        let (format, seq, previous, hash) = (FORMAT, self.seq + 1, self.hash.clone(), String::new());
        let entry =
            Entry { format, seq, at, action, severity, by, session, app, summary, note, details, previous, hash };
        Ok(Entry { hash: hash_of(serde_json::to_value(&entry)?), ..entry })
    }
}

impl fmt::Display for Head {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.seq, self.hash)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected an entry's number, a colon and its hash of 64 hex digits")]
pub struct BadHead;

impl FromStr for Head {
    type Err = BadHead;

    fn from_str(text: &str) -> Result<Self, BadHead> {
        let (seq, hash) = text.trim().split_once(':').ok_or(BadHead)?;
        let seq = seq.parse().ok().filter(|seq| *seq >= 0).ok_or(BadHead)?;
        let is_hash = hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| Self { seq, hash: hash.to_lowercase() }).ok_or(BadHead)
    }
}

fn hash_of(mut entry: Value) -> String {
    if let Some(fields) = entry.as_object_mut() {
        fields.remove("hash");
    }
    entry.sort_all_objects();
    hex::encode(Sha256::digest(entry.to_string()))
}

/// The first place where a log is not what was written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Break {
    #[error("entry {seq} can't be read: {cause}")]
    Unreadable { seq: i64, cause: String },
    #[error("entry {seq} has format {format}, which this version of Tower does not know")]
    UnknownFormat { seq: i64, format: u64 },
    #[error("entry {0} was changed: it does not match its hash")]
    Changed(i64),
    #[error("entry {0} was changed: it is filed under another number, session or app than its own")]
    Misfiled(i64),
    #[error("entry {expected} was removed or moved: entry {found} is in its place")]
    OutOfPlace { expected: i64, found: i64 },
    #[error("entry {0} was replaced: the next entry names another hash for it")]
    Replaced(i64),
    #[error("the log was rewritten at or before entry {0}: its hash is not the known one")]
    Rewritten(i64),
    #[error("the end of the log was removed: it stops at entry {last}, and is known to have reached {known}")]
    CutShort { last: i64, known: i64 },
}

/// Checks a log from its first entry, one entry at a time.
///
/// The chain has no key, so whoever can write the log can also hash a changed one anew. Only a head that was kept
/// somewhere else exposes that, or a removed end.
#[derive(Debug, Default)]
pub struct Verifier {
    head: Head,
    known: Vec<Head>,
}

impl Verifier {
    /// The log has to pass through each of the `known` heads.
    pub fn new(known: Vec<Head>) -> Self {
        Self { head: Head::default(), known }
    }

    /// Takes the next entry as JSON. A field that [`Entry`] does not know still counts towards the hash.
    pub fn push(&mut self, json: &str) -> Result<Entry, Break> {
        let seq = self.head.seq + 1;
        let unreadable = |error: serde_json::Error| Break::Unreadable { seq, cause: error.to_string() };
        let value: Value = serde_json::from_str(json).map_err(unreadable)?;
        if let Some(format) = value["format"].as_u64().filter(|format| *format != u64::from(FORMAT)) {
            return Err(Break::UnknownFormat { seq, format });
        }
        let entry: Entry = serde_json::from_str(json).map_err(unreadable)?;
        if hash_of(value) != entry.hash {
            return Err(Break::Changed(seq));
        }
        if entry.seq != seq {
            return Err(Break::OutOfPlace { expected: seq, found: entry.seq });
        }
        if entry.previous != self.head.hash {
            return Err(Break::Replaced(self.head.seq.max(1)));
        }
        if self.known.iter().any(|known| known.seq == seq && known.hash != entry.hash) {
            return Err(Break::Rewritten(seq));
        }
        self.head = Head { seq, hash: entry.hash.clone() };
        Ok(entry)
    }

    pub fn finish(self) -> Result<Head, Break> {
        match self.known.iter().map(|known| known.seq).max() {
            Some(known) if known > self.head.seq => Err(Break::CutShort { last: self.head.seq, known }),
            _ => Ok(self.head),
        }
    }
}
