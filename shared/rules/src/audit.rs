//! The audit log: what an entry says, and the hash chain that makes a change to it show.

mod chain;
mod commands;
mod draft;
mod search;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use chain::{BadHead, Break, Head, Verifier};
pub(crate) use draft::wire_name;
pub use draft::{Access, Draft};
pub use search::{AuditFilter, AuditResults, AuditSearch};
use serde::{Deserialize, Serialize};

use crate::{person::Person, session::Session, time::Time};

/// The version of an entry's form and of how it is hashed.
pub const FORMAT: u32 = 1;
const ACTIVITY_REASON_CHARS: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

/// The kind of sign-in that a call was made with. An entry has it as the detail `client`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientKind {
    Browser,
    /// `kubectl tower`.
    Cli,
    ServiceToken,
}

/// The hash covers every field, so adding or renaming one needs a new [`FORMAT`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = AuditEntry))]
pub struct Entry {
    pub format: u32,
    /// Counts from 1, without gaps.
    pub seq: i64,
    pub at: Time,
    /// Such as `session.approved`, `access.played` or `refused.review`.
    pub action: String,
    pub severity: Severity,
    /// Absent when Tower acted by itself.
    pub by: Option<Person>,
    pub session: Option<String>,
    pub app: Option<String>,
    /// What happened, in one sentence.
    pub summary: String,
    /// The reason, note or cause that came with it.
    pub note: Option<String>,
    pub details: BTreeMap<String, String>,
    /// The hash of the entry before.
    pub previous: String,
    /// SHA-256, in hex, of this entry without `hash`, as JSON with sorted keys and no white space.
    pub hash: String,
}

impl Entry {
    /// Whether it moved a session or an app on. Plays, downloads and refusals don't, and there can be any number of them.
    pub fn is_step(&self) -> bool {
        ["session.", "evidence.", "app."].iter().any(|area| self.action.starts_with(area))
    }
}

/// `GET /api/v1/audit`: entries after the cursor, oldest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuditPage {
    pub entries: Vec<Entry>,
    /// Where to resume, also when this page is empty.
    pub next_cursor: i64,
    /// The newest entry. The reader has caught up when `next_cursor` is its `seq`.
    pub head: Head,
}

/// `GET /api/v1/apps/{app}/activity`: the steps of an app's sessions, newest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Activity {
    pub entries: Vec<Entry>,
    /// By id, a few words on each session that the entries name: whose it is, where and why.
    #[serde(default)]
    pub sessions: BTreeMap<String, String>,
}

impl Activity {
    /// Adds an entry, and the words that tell its session from the app's others.
    pub fn push(&mut self, entry: Entry, session: Option<&Session>) {
        self.entries.push(entry);
        if let Some(Session { id, requester, env, reason, .. }) = session {
            let start: String = reason.chars().take(ACTIVITY_REASON_CHARS).collect();
            let more = if start.len() < reason.len() { "…" } else { "" };
            self.sessions.insert(id.clone(), format!("{} in {env}: {start}{more}", requester.name));
        }
    }
}

/// `GET /api/v1/sessions/{id}/timeline`, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Timeline {
    pub entries: Vec<Entry>,
    /// Older plays, downloads and refusals were left out. Steps never are.
    pub shortened: bool,
}
