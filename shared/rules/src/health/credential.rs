//! Whether the gateway's credential for a cluster is about to expire.

use super::Diagnosis;
use crate::time::Time;

const WARNING_MILLIS: i64 = 14 * 24 * 3600 * 1000;

/// When a token or a client certificate is valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Validity {
    pub from: Time,
    pub until: Time,
    /// It is in a file of its own, as a projected token is, so something probably renews it.
    pub in_own_file: bool,
}

/// Warns two weeks ahead. A credential in its own file may be short-lived, and is late only in its last tenth: the
/// kubelet renews a token when a fifth is left.
pub fn diagnose(validity: Validity, now: Time) -> Diagnosis {
    let Validity { from, until, in_own_file } = validity;
    let lifetime = until.millis().saturating_sub(from.millis());
    let ahead = if in_own_file { WARNING_MILLIS.min(lifetime / 10) } else { WARNING_MILLIS };
    let fix = "Renew it; Tower needs no restart. For one that renews itself, use `tokenFile` with a projected token.";
    match until.millis().saturating_sub(now.millis()) {
        ..=0 => Diagnosis::failure(format!("It expired at {until}."), fix),
        left if left <= ahead => Diagnosis::warning(format!("It expires at {until}."), fix),
        _ => Diagnosis::ok(format!("It is valid until {until}.")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{fixtures::at, health::Level};

    #[test]
    fn a_token_that_the_cluster_cut_to_a_day_warns_at_once_and_a_projected_one_only_when_its_renewal_is_late() {
        const DAY: u32 = 24 * 3600;
        for (lifetime, in_own_file, age, expected) in [
            (90 * DAY, false, 75 * DAY, Level::Ok),
            (90 * DAY, false, 76 * DAY, Level::Warning),
            (DAY, false, 0, Level::Warning),
            (DAY, false, DAY, Level::Failure),
            (3600, true, 2900, Level::Ok),
            (3600, true, 3240, Level::Warning),
        ] {
            let validity = Validity { from: at(0), until: at(lifetime), in_own_file };
            assert_eq!(diagnose(validity, at(age)).level, expected, "{lifetime} {in_own_file} {age}");
        }
    }
}
