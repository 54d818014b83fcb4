//! What the checks of one session's evidence come to, for a reviewer.

use serde::{Deserialize, Serialize};
use tower_rules::time::Time;

use super::{
    Check, CheckKind, Outcome, Record,
    record::{Download, Person},
};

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
        use CheckKind::{Checkpoint, InclusionProof, RecordingHash, Signature, SignedBy};
        let passed = |kind| self.check(kind).is_some_and(Check::passed);
        if self.checks.iter().any(|check| check.outcome == Outcome::Failed) {
            Standing::Failed
        } else if reading && self.check(RecordingHash).is_none() {
            Standing::Checking
        } else if [RecordingHash, Signature, InclusionProof, Checkpoint].into_iter().all(passed)
            && self.check(SignedBy).is_none_or(Check::passed)
        {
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
    #[serde(default)]
    pub downloads: Vec<Download>,
    #[serde(default)]
    pub programs: String,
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
            (options.download, ", downloads"),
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
                Some(person) => format!("{} by {}", record.end_title(), person.name),
                None => record.end_title().into(),
            },
            complete: record.recording.complete,
            programs: record.tracing_title(),
            session: record.session,
            reason: record.reason,
            downloads: record.downloads,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CheckKind::*;
    use crate::Outcome::*;

    #[test]
    fn evidence_is_verified_only_when_all_four_links_hold() {
        let standing = |outcomes: &[Outcome], reading| {
            let kinds = [Signature, InclusionProof, Checkpoint, RecordingHash, ObjectLock, SignedBy].into_iter();
            let checks = kinds.zip(outcomes).map(|(kind, &outcome)| Check { kind, outcome, detail: String::new() });
            Report { checks: checks.collect(), signed: None }.standing(reading)
        };
        assert_eq!(standing(&[Passed; 4], false), Standing::Verified);
        assert_eq!(standing(&[Passed; 6], false), Standing::Verified);
        assert_eq!(standing(&[Passed, Passed, Passed, Passed, Passed, Missing], false), Standing::Partial);
        assert_eq!(standing(&[Passed; 3], true), Standing::Checking);
        assert_eq!(standing(&[Passed; 3], false), Standing::Partial);
        assert_eq!(standing(&[Passed, Missing, Missing, Passed], false), Standing::Partial);
        assert_eq!(standing(&[Failed, Passed, Passed], true), Standing::Failed);
        assert_eq!(standing(&[Passed, Passed, Passed, Passed, Failed], false), Standing::Failed);
    }
}
