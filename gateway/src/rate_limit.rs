//! Limits how many requests each caller makes.

use std::num::NonZeroU32;

use governor::{DefaultKeyedRateLimiter, Quota};

/// A caller may use five seconds' allowance at once, as a page does when it opens.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(5).unwrap();

#[derive(Debug, thiserror::Error)]
#[error("Too many requests. The limit is {0} a second.")]
pub struct TooManyRequests(NonZeroU32);

pub struct RateLimit {
    limiter: DefaultKeyedRateLimiter<String>,
    per_second: NonZeroU32,
}

impl RateLimit {
    pub fn new(per_second: NonZeroU32) -> Self {
        let quota = Quota::per_second(per_second).allow_burst(per_second.saturating_mul(BURST_SECONDS));
        Self { limiter: DefaultKeyedRateLimiter::keyed(quota), per_second }
    }

    pub fn count(&self, caller: &String) -> Result<(), TooManyRequests> {
        self.limiter.check_key(caller).map_err(|_| TooManyRequests(self.per_second))
    }

    pub fn forget_quiet_callers(&self) {
        self.limiter.retain_recent();
    }
}
