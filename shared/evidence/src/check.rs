use serde::{Deserialize, Serialize};

/// The result for one link in the chain of evidence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub kind: CheckKind,
    pub outcome: Outcome,
    /// What was found, in plain words. It may quote the evidence, so show it as text.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    RecordingHash,
    Signature,
    InclusionProof,
    Checkpoint,
    /// What the bucket reports, passed on by the gateway. Unlike the others it cannot be checked offline.
    ObjectLock,
    /// The approver's own signature. Only the record of a signed approval has this check.
    SignedBy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    /// There was nothing to check, as before the anchor. Never count it as a pass.
    Missing,
}

impl CheckKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::RecordingHash => "Recording hash",
            Self::Signature => "Signature",
            Self::InclusionProof => "Inclusion proof",
            Self::Checkpoint => "Checkpoint",
            Self::ObjectLock => "Object lock",
            Self::SignedBy => "Signed by",
        }
    }
}

impl Check {
    pub fn passed(&self) -> bool {
        self.outcome == Outcome::Passed
    }
}
