//! When a channel that did not take a notice is tried again.

use std::time::Duration;

use crate::time::Time;

const FIRST_WAIT_SECONDS: u32 = 1;
const LONGEST_WAIT_SECONDS: u32 = 5 * 60;
/// One mistaken `Retry-After` must not silence a channel for days.
const LONGEST_PAUSE_SECONDS: u32 = 60 * 60;
const GIVE_UP_AFTER_SECONDS: u32 = 24 * 60 * 60;

/// Until when a channel that sent `Retry-After` is left alone.
pub fn pause_until(retry_after: Duration, now: Time) -> Time {
    let seconds = retry_after.as_millis().div_ceil(1000);
    now.plus_seconds(u32::try_from(seconds).unwrap_or(u32::MAX).min(LONGEST_PAUSE_SECONDS))
}

/// The time of the next try after so many failed ones.
pub fn next_try(failures: u32, now: Time) -> Time {
    let wait = FIRST_WAIT_SECONDS.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
    now.plus_seconds(wait.min(LONGEST_WAIT_SECONDS))
}

/// Whether a notice is too old to be worth sending.
pub fn is_stale(noticed_at: Time, now: Time) -> bool {
    now >= noticed_at.plus_seconds(GIVE_UP_AFTER_SECONDS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::at;

    #[test]
    fn the_wait_doubles_up_to_five_minutes_and_ends_after_a_day() {
        let waits = [1, 2, 3, 9, 10, u32::MAX].map(|failures| next_try(failures, at(0)));
        assert_eq!(waits, [1, 2, 4, 256, 300, 300].map(at));
        assert!(!is_stale(at(0), at(86_399)) && is_stale(at(0), at(86_400)));
    }

    #[test]
    fn retry_after_is_honoured_up_to_an_hour() {
        assert_eq!(
            [0, 30, 3601, u64::MAX].map(|seconds| pause_until(Duration::from_secs(seconds), at(0))),
            [0, 30, 3600, 3600].map(at)
        );
    }
}
