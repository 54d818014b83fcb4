//! The times and sizes that bound a session. A config may tighten them, and loosen only the time to start.

use serde::{Deserialize, Serialize};

use crate::refusal::Refusal;

pub const LENGTHS_IN_MINUTES: [u32; 3] = [15, 30, 60];
pub const EXTENSION_MINUTES: u32 = 15;
/// For a reason, a note or a ticket link.
pub const MAX_TEXT_CHARS: usize = 2000;
pub const MAX_RECORDING_BYTES: u64 = 256 * 1024 * 1024;
pub const MAX_OPEN_PER_PERSON: u32 = 3;
/// A new node can take this long, and the shortest session still has time left.
const MAX_START_TIMEOUT: u32 = 600;
pub const MAX_INVITED: usize = 10;

/// All in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Times {
    pub request_expiry: u32,
    /// After this long, an unanswered request is sent again. Without it, never.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_reminder: Option<u32>,
    pub approval_expiry: u32,
    /// How long one minute of a session's length lasts.
    pub minute: u32,
    /// How far the cluster's TTL reaches past the length.
    pub ttl_margin: u32,
    pub idle: u32,
    pub disconnect: u32,
    pub start_timeout: u32,
    pub stop_timeout: u32,
    pub checkpoint: u32,
    pub store_outage: u32,
    pub review_reminder: u32,
    pub review_escalation: u32,
}

impl Default for Times {
    fn default() -> Self {
        Self {
            request_expiry: 30 * 60,
            request_reminder: None,
            approval_expiry: 10 * 60,
            minute: 60,
            ttl_margin: 15 * 60,
            idle: 10 * 60,
            disconnect: 2 * 60,
            start_timeout: 120,
            stop_timeout: 10,
            checkpoint: 10,
            store_outage: 60,
            review_reminder: 24 * 3600,
            review_escalation: 72 * 3600,
        }
    }
}

impl Times {
    fn named(&self) -> [(&'static str, u32); 12] {
        [
            ("request_expiry", self.request_expiry),
            ("approval_expiry", self.approval_expiry),
            ("minute", self.minute),
            ("ttl_margin", self.ttl_margin),
            ("idle", self.idle),
            ("disconnect", self.disconnect),
            ("start_timeout", self.start_timeout),
            ("stop_timeout", self.stop_timeout),
            ("checkpoint", self.checkpoint),
            ("store_outage", self.store_outage),
            ("review_reminder", self.review_reminder),
            ("review_escalation", self.review_escalation),
        ]
    }

    /// Refuses a time of zero, or one that is longer than its default. Only the time to start may be lengthened.
    pub fn validate(&self) -> Result<(), Refusal> {
        if !(1..=MAX_START_TIMEOUT).contains(&self.start_timeout) {
            return Err(Refusal::invalid("start_timeout", format!("must be 1 to {MAX_START_TIMEOUT} seconds")));
        }
        let longest = Self { start_timeout: MAX_START_TIMEOUT, ..Self::default() };
        for ((name, seconds), (_, most)) in self.named().into_iter().zip(longest.named()) {
            if !(1..=most).contains(&seconds) {
                return Err(Refusal::invalid(name, format!("must be 1 to {most} seconds; it may only be shortened")));
            }
        }
        if self.request_reminder.is_some_and(|seconds| !(1..self.request_expiry).contains(&seconds)) {
            let problem = format!("must be at least 1, and less than request_expiry, {}", self.request_expiry);
            return Err(Refusal::invalid("request_reminder", problem));
        }
        Ok(())
    }

    /// The TTL of the grant and the copy for a session of this length.
    pub fn ttl_seconds(&self, minutes: u32) -> u32 {
        minutes * self.minute + self.ttl_margin.min(EXTENSION_MINUTES * self.minute)
    }

    /// What an extension adds in fact: the TTL's last minute is kept for cleaning up.
    pub fn extension_minutes(&self) -> u32 {
        (self.ttl_seconds(0) / self.minute).saturating_sub(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_may_be_shortened_and_never_lengthened() {
        assert_eq!(Times { idle: 5, ..Times::default() }.validate(), Ok(()));
        for idle in [0, 601] {
            let refusal = Times { idle, ..Times::default() }.validate().unwrap_err();
            assert_eq!(refusal.to_string(), "idle: must be 1 to 600 seconds; it may only be shortened");
        }
    }

    #[test]
    fn the_time_to_start_may_be_lengthened_to_ten_minutes() {
        let validate = |start_timeout| Times { start_timeout, ..Times::default() }.validate();
        assert_eq!(validate(600), Ok(()));
        assert_eq!(validate(601).unwrap_err().to_string(), "start_timeout: must be 1 to 600 seconds");
    }

    #[test]
    fn the_longest_ttl_is_75_minutes() {
        assert_eq!(Times::default().ttl_seconds(60), 75 * 60);
    }

    #[test]
    fn an_extension_is_named_by_what_it_adds() {
        let minutes = |ttl_margin| Times { ttl_margin, ..Times::default() }.extension_minutes();
        assert_eq!([900, 300, 1].map(minutes), [14, 4, 0]);
    }
}
