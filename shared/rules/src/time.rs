//! Moments in time. Callers read the clock and pass the result in.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Milliseconds since the Unix epoch, written as RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = String, format = DateTime))]
pub struct Time(i64);

impl Time {
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    #[must_use]
    pub fn plus_seconds(self, seconds: u32) -> Self {
        Self(self.0.saturating_add(i64::from(seconds) * 1000))
    }

    /// Whole seconds from here to `later`, rounded up; zero once it has passed.
    pub fn seconds_until(self, later: Self) -> u64 {
        u64::try_from(later.0.saturating_sub(self.0)).unwrap_or(0).div_ceil(1000)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nearest = if self.0 < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
        write!(formatter, "{:.3}", jiff::Timestamp::from_millisecond(self.0).unwrap_or(nearest))
    }
}

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("expected a time such as 2030-01-31T12:00:00Z")]
pub struct NotATime;

impl FromStr for Time {
    type Err = NotATime;

    #[cfg(not(target_arch = "wasm32"))]
    fn from_str(text: &str) -> Result<Self, NotATime> {
        text.parse::<jiff::Timestamp>().map(|moment| Self(moment.as_millisecond())).map_err(|_| NotATime)
    }

    /// jiff's parser brings all of its error messages along, which would be a tenth of the browser's download.
    #[cfg(target_arch = "wasm32")]
    fn from_str(text: &str) -> Result<Self, NotATime> {
        let moment = ::time::OffsetDateTime::parse(text, &::time::format_description::well_known::Rfc3339);
        moment
            .map(|moment| Self(moment.unix_timestamp() * 1000 + i64::from(moment.millisecond())))
            .map_err(|_| NotATime)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_keeps_its_milliseconds_through_text() {
        let time = Time::from_millis(1_700_000_000_120);
        assert_eq!(time.to_string(), "2023-11-14T22:13:20.120Z");
        assert_eq!("2023-11-14T23:13:20.12+01:00".parse(), Ok(time));
        assert_eq!("yesterday".parse::<Time>(), Err(NotATime));
    }

    #[test]
    fn a_countdown_rounds_up_and_stops_at_zero() {
        assert_eq!(Time::from_millis(0).seconds_until(Time::from_millis(1)), 1);
        assert_eq!(Time::from_millis(5).seconds_until(Time::from_millis(1)), 0);
    }
}
