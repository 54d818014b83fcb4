use serde::{Deserialize, Serialize};

use super::{Check, CheckKind, Outcome};
use tower_rules::time::Time;

/// The reply to `GET /api/v1/sessions/{id}/proof`: the evidence but for the cast.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Proof {
    /// The exact text of `record.json`.
    pub record: String,
    /// The exact text of `record.sigstore.json`.
    pub bundle: String,
    pub lock: Lock,
}

/// What the store says of an object's retention.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "mode", rename_all = "snake_case")]
pub enum Lock {
    /// Nobody can delete it.
    Compliance { until: Time },
    /// Whoever may bypass governance retention can delete it.
    Governance { until: Time },
    /// It has no lock, or Tower's key may not read retention: the store answers both alike.
    Unreported,
    /// The store could not be asked.
    Unknown { problem: String },
}

impl Lock {
    pub fn check(&self, now: Time) -> Check {
        let (outcome, detail) = match self {
            Self::Compliance { until } | Self::Governance { until } if *until <= now => {
                (Outcome::Missing, format!("the lock ran out at {until}"))
            }
            Self::Compliance { until } => {
                (Outcome::Passed, format!("the bucket reports a compliance lock until {until}"))
            }
            Self::Governance { until } => (
                Outcome::Passed,
                format!("the bucket reports a governance lock until {until}, which its administrators can lift"),
            ),
            Self::Unreported => (Outcome::Failed, "the bucket reports no lock on the recording".into()),
            Self::Unknown { problem } => (Outcome::Missing, problem.clone()),
        };
        Check { kind: CheckKind::ObjectLock, outcome, detail }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tower_rules::fixtures::at;

    #[test]
    fn only_a_lock_that_still_holds_passes() {
        let outcome = |lock: Lock| lock.check(at(10)).outcome;
        assert_eq!(outcome(Lock::Compliance { until: at(11) }), Outcome::Passed);
        assert_eq!(outcome(Lock::Compliance { until: at(10) }), Outcome::Missing);
        assert_eq!(outcome(Lock::Governance { until: at(9) }), Outcome::Missing);
        assert_eq!(outcome(Lock::Unknown { problem: "away".into() }), Outcome::Missing);
        assert_eq!(outcome(Lock::Unreported), Outcome::Failed);
    }
}
