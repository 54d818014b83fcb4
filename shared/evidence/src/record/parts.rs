//! The record's own forms of a person, the options and so on.
//!
//! They repeat types of the API on purpose: a change to the API must not change what is signed. A field that was added
//! after the first release is left out while it has its default, so a record that does not use it keeps its bytes.

use serde::{Deserialize, Serialize};
use tower_rules::{person, request, session, tier, time::Time};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    pub issuer: String,
    pub subject: String,
    pub name: String,
    pub email: Option<String>,
}

impl Person {
    /// Names one account.
    pub fn key(&self) -> String {
        format!("{}#{}", self.issuer, self.subject)
    }
}

impl From<person::Person> for Person {
    fn from(person: person::Person) -> Self {
        Self { issuer: person.issuer, subject: person.subject, name: person.name, email: person.email }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Ground,
    Flight,
}

impl Tier {
    pub fn as_str(self) -> &'static str {
        tier::Tier::from(self).as_str()
    }

    pub fn title(self) -> &'static str {
        tier::Tier::from(self).title()
    }
}

impl From<tier::Tier> for Tier {
    fn from(tier: tier::Tier) -> Self {
        match tier {
            tier::Tier::Ground => Self::Ground,
            tier::Tier::Flight => Self::Flight,
        }
    }
}

impl From<Tier> for tier::Tier {
    fn from(tier: Tier) -> Self {
        match tier {
            Tier::Ground => Self::Ground,
            Tier::Flight => Self::Flight,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    pub by: Person,
    pub at: Time,
    pub note: Option<String>,
    pub keep_pod: bool,
}

impl From<session::Approval> for Approval {
    fn from(approval: session::Approval) -> Self {
        Self { by: approval.by.into(), at: approval.at, note: approval.note, keep_pod: approval.keep_pod }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Copy,
    Live,
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Copy => "copy",
            Self::Live => "live",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    pub mode: Mode,
    pub hold: bool,
    pub process_access: bool,
    pub volume_access: bool,
    pub recycle_last_pod: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub download: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keep_pod: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<i64>,
}

impl From<request::Options> for Options {
    fn from(options: request::Options) -> Self {
        // Every field is named, so that a new option does not compile until someone decides whether it is signed.
        let request::Options {
            mode,
            hold,
            process_access,
            volume_access,
            recycle_last_pod,
            download,
            keep_pod,
            user,
            group,
        } = options;
        let mode = match mode {
            request::Mode::Copy => Mode::Copy,
            request::Mode::Live => Mode::Live,
        };
        Self { mode, hold, process_access, volume_access, recycle_last_pod, download, keep_pod, user, group }
    }
}

/// A verifier of version 1 refuses any other value, so this list cannot grow within that version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    Denied,
    Withdrawn,
    Expired,
    Idle,
    Disconnected,
    ShellExited,
    PodGone,
    GrantGone,
    SupervisorLost,
    EndedByPerson,
    SizeLimit,
    RecordingFailed,
    FailedToStart,
}

impl EndReason {
    pub fn title(self) -> &'static str {
        match self {
            Self::Denied => "Denied",
            Self::Withdrawn => "Withdrawn",
            Self::Expired => "Expired",
            Self::Idle => "Idle too long",
            Self::Disconnected => "Disconnected",
            Self::ShellExited => "Shell exited",
            Self::PodGone => "Pod gone",
            Self::GrantGone => "Cluster access removed",
            Self::SupervisorLost => "Lost contact with the shell",
            Self::EndedByPerson => "Ended",
            Self::SizeLimit => "Output limit reached",
            Self::RecordingFailed => "Recording failed",
            Self::FailedToStart => "Failed to start",
        }
    }
}

impl From<session::EndReason> for EndReason {
    fn from(reason: session::EndReason) -> Self {
        use session::EndReason::*;
        match reason {
            Denied => Self::Denied,
            Withdrawn => Self::Withdrawn,
            Expired => Self::Expired,
            Idle => Self::Idle,
            Disconnected => Self::Disconnected,
            ShellExited => Self::ShellExited,
            PodGone => Self::PodGone,
            GrantGone => Self::GrantGone,
            SupervisorLost => Self::SupervisorLost,
            EndedByPerson => Self::EndedByPerson,
            SizeLimit => Self::SizeLimit,
            RecordingFailed => Self::RecordingFailed,
            FailedToStart => Self::FailedToStart,
            // The supervisor died with the app. The record's `app_stopped` and `end_detail` say so.
            AppStopped => Self::SupervisorLost,
        }
    }
}

/// A file that left the debug container, whole or in part.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Download {
    pub path: String,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub bytes: u64,
    /// Of the bytes that left, in hex.
    pub sha256: String,
    pub complete: bool,
    pub problem: Option<String>,
}

impl From<session::Download> for Download {
    fn from(download: session::Download) -> Self {
        let session::Download { path, started_at, ended_at, bytes, sha256, complete, problem } = download;
        Self { path, started_at, ended_at, bytes, sha256, complete, problem }
    }
}
