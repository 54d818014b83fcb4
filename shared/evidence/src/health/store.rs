//! Whether a recording made now would be kept, and provable, for a year.

use tower_rules::health::Diagnosis;

use crate::Lock;
use tower_rules::time::Time;

const DAY_SECONDS: u64 = 24 * 60 * 60;
const WANTED_DAYS: u64 = 365;
const SET_RETENTION: &str = "Give the bucket a default retention of 365 days in compliance mode.";

/// `lock` is that of an object put within the last few minutes.
pub fn diagnose_lock(lock: &Lock, now: Time) -> Diagnosis {
    let days = |until: &Time| (now.seconds_until(*until) + DAY_SECONDS / 2) / DAY_SECONDS;
    match lock {
        Lock::Compliance { until } if days(until) >= WANTED_DAYS => {
            Diagnosis::ok(format!("Nobody can delete a new recording for {} days.", days(until)))
        }
        Lock::Compliance { until } => {
            Diagnosis::warning(format!("A new recording is locked only until {until}."), SET_RETENTION)
        }
        Lock::Governance { .. } => Diagnosis::warning(
            "The lock is in governance mode, which the bucket's administrators can lift.",
            SET_RETENTION,
        ),
        Lock::Unreported => Diagnosis::failure(
            "The bucket reports no lock on a new object: it has none, or Tower's key may not read it.",
            format!("{SET_RETENTION} Allow Tower's key s3:GetObjectRetention."),
        ),
        Lock::Unknown { problem } => Diagnosis::failure(
            format!("No session can start: {problem}."),
            "Check [store] in the config, that the bucket was made with object lock, and that the key may put \
             objects and get their versions.",
        ),
    }
}

/// `delayed` counts the records that the log has failed to take.
pub fn diagnose_anchors(log_configured: bool, delayed: i64) -> Diagnosis {
    if !log_configured {
        Diagnosis::warning(
            "No transparency log is configured, so records are signed but not anchored.",
            "Add [evidence.log] to the config.",
        )
    } else if delayed > 0 {
        Diagnosis::warning(
            format!("Records that the transparency log has not taken yet: {delayed}. Tower keeps trying."),
            "Check [evidence.log] and the log itself. Each session's record shows the log's last answer.",
        )
    } else {
        Diagnosis::ok("No record is held up by the transparency log.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tower_rules::{fixtures::at, health::Level};

    #[test]
    fn only_a_year_in_compliance_mode_is_enough() {
        let after = |days: u32| at(days * 86_400);
        for (lock, level) in [
            (Lock::Compliance { until: after(365) }, Level::Ok),
            (Lock::Compliance { until: after(364) }, Level::Warning),
            (Lock::Governance { until: after(3650) }, Level::Warning),
            (Lock::Unreported, Level::Failure),
            (Lock::Unknown { problem: "away".into() }, Level::Failure),
        ] {
            assert_eq!(diagnose_lock(&lock, at(600)).level, level, "{lock:?}");
        }
    }

    #[test]
    fn a_missing_or_failing_log_is_only_a_warning() {
        let levels = [(true, 0), (true, 2), (false, 0)].map(|(log, delayed)| diagnose_anchors(log, delayed).level);
        assert_eq!(levels, [Level::Ok, Level::Warning, Level::Warning]);
    }
}
