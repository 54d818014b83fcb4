//! What the page and its worker say to each other, as JSON. Times are milliseconds from the recording's start.

use serde::{Deserialize, Serialize};

use crate::evidence::{Check, CheckKind, Outcome, Record};
use crate::person::Person;
use crate::terminal::Size;
use crate::time::Time;

/// The most search hits, outline entries and lines of keystrokes that are listed.
pub const MAX_LISTED: usize = 2000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// Download a cast of about this many bytes.
    Fetch {
        url: String,
        bytes: u64,
    },
    /// Read the files that come with this message. `trust` is the text of `GET /api/v1/trust`.
    Open {
        trust: String,
    },
    /// Check a session's evidence, given the gateway's answers as text.
    Prove {
        session: String,
        proof: String,
        trust: String,
        now: Time,
    },
    /// It replaces an earlier one that has not been answered.
    Show {
        serial: u32,
        place: Place,
    },
    Search(String),
    Keystrokes,
    Transcript,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// Requests are heard from now on.
    Ready,
    Progress(Progress),
    Frame {
        serial: u32,
        frame: Frame,
    },
    Hits(Vec<Hit>),
    Keystrokes(Vec<Item>),
    /// The text comes with this message, as a blob.
    Transcript,
    Report(Report),
    /// The file is a cast alone, so there will be no report.
    NoEvidence,
    Unplayable(String),
    /// Why the checks cannot be finished.
    Unchecked(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// After all that happened up to this time.
    Time(u32),
    /// A point within an event, so that text shows even if the same event went on to erase it.
    Position(u32),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Of what has arrived so far.
    pub duration: u32,
    /// Nothing more will arrive.
    pub loaded: bool,
    /// Seeking is instant up to here, and the outline and the search reach this far.
    pub indexed_until: u32,
    pub indexed: bool,
    /// How much happened in each equal part of the duration, from 0 to 100.
    pub activity: Vec<u8>,
    /// The entries that earlier messages did not have.
    pub outline: Vec<Item>,
    /// The first bad line, and how many more there are.
    pub damage: Option<String>,
    /// Each of the player's limits that the recording has met.
    pub limits: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub size: Size,
    /// Turns the last frame into this one. It holds only text, colours and cursor moves.
    pub paint: String,
    pub time: u32,
    pub position: u32,
    /// When the screen last changed before it became this one.
    pub previous_change: Option<u32>,
    pub next_change: Option<u32>,
    /// The whole recording had arrived, so without a next change this is its last screen.
    pub loaded: bool,
}

/// A command or a marker in the outline, or a line of keystrokes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub time: u32,
    pub position: u32,
    pub text: String,
    pub marker: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    pub time: u32,
    pub position: u32,
    pub before: String,
    pub matched: String,
    pub after: String,
    /// The line was written over or erased before the cursor left it.
    pub overwritten: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Without the recording's hash until the whole cast has been read.
    pub checks: Vec<Check>,
    /// Present only when the signature holds.
    pub signed: Option<Signed>,
}

/// What a report comes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Checking,
    Verified,
    /// Nothing failed, but something could not be checked.
    Partial,
    Failed,
}

impl Report {
    pub fn check(&self, kind: CheckKind) -> Option<&Check> {
        self.checks.iter().find(|check| check.kind == kind)
    }

    /// `reading` says whether the cast's hash is still to come.
    pub fn standing(&self, reading: bool) -> Standing {
        use CheckKind::{Checkpoint, InclusionProof, RecordingHash, Signature};
        let passed = |kind| self.check(kind).is_some_and(Check::passed);
        if self.checks.iter().any(|check| check.outcome == Outcome::Failed) {
            Standing::Failed
        } else if reading && self.check(RecordingHash).is_none() {
            Standing::Checking
        } else if [RecordingHash, Signature, InclusionProof, Checkpoint].into_iter().all(passed) {
            Standing::Verified
        } else {
            Standing::Partial
        }
    }
}

/// Who, why and when, in the signed record's own words.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signed {
    pub session: String,
    pub requester: String,
    pub reason: String,
    pub approval: String,
    pub pod: String,
    pub access: String,
    pub started_at: Time,
    pub ended_at: Time,
    pub ending: String,
    pub complete: bool,
}

impl From<Record> for Signed {
    fn from(record: Record) -> Self {
        // Anyone may have any display name.
        let named = |person: &Person| format!("{} ({})", person.name, person.email.as_ref().unwrap_or(&person.subject));
        let (target, options) = (&record.target, &record.options);
        let extras = [
            (options.hold, ", app held"),
            (options.process_access, ", process access"),
            (options.volume_access, ", volume access"),
        ];
        let extras: String = extras.into_iter().filter_map(|(on, words)| on.then_some(words)).collect();
        Self {
            requester: named(&record.requester),
            approval: match &record.approval {
                Some(approval) => named(&approval.by),
                None if record.glass_broken => "Nobody: the glass was broken".into(),
                None => "Nobody: none was needed".into(),
            },
            pod: format!("{}/{}/{}", target.cluster, target.namespace, target.pod),
            access: format!("{}, {} mode{extras}", record.tier.title(), options.mode.as_str()),
            started_at: record.started_at,
            ended_at: record.ended_at,
            ending: match &record.ended_by {
                Some(person) => format!("{} by {}", record.end_reason.title(), person.name),
                None => record.end_reason.title().into(),
            },
            complete: record.recording.complete,
            session: record.session,
            reason: record.reason,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::CheckKind::*;
    use crate::evidence::Outcome::*;

    #[test]
    fn evidence_is_verified_only_when_all_four_links_hold() {
        let standing = |outcomes: &[Outcome], reading| {
            let kinds = [Signature, InclusionProof, Checkpoint, RecordingHash, ObjectLock].into_iter();
            let checks = kinds.zip(outcomes).map(|(kind, &outcome)| Check { kind, outcome, detail: String::new() });
            Report { checks: checks.collect(), signed: None }.standing(reading)
        };
        assert_eq!(standing(&[Passed; 4], false), Standing::Verified);
        assert_eq!(standing(&[Passed; 3], true), Standing::Checking);
        assert_eq!(standing(&[Passed; 3], false), Standing::Partial);
        assert_eq!(standing(&[Passed, Missing, Missing, Passed], false), Standing::Partial);
        assert_eq!(standing(&[Failed, Passed, Passed], true), Standing::Failed);
        assert_eq!(standing(&[Passed, Passed, Passed, Passed, Failed], false), Standing::Failed);
    }
}
