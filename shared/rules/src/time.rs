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

    fn from_str(text: &str) -> Result<Self, NotATime> {
        // jiff's parser brings all of its error messages along, which would be a tenth of the browser's download.
        let moment = if cfg!(target_arch = "wasm32") { parse_rfc3339(text) } else { text.parse().ok() };
        moment.map(|moment| Self(moment.as_millisecond())).ok_or(NotATime)
    }
}

/// Reads `2030-01-31T12:00:00`, an optional fraction, and `Z` or an offset such as `+01:00`.
fn parse_rfc3339(text: &str) -> Option<jiff::Timestamp> {
    let has_shape = |text: &str, shape: &str| {
        let fits = |(byte, wanted): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
        text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)
    };
    let (local, offset) = match text.strip_suffix('Z') {
        Some(local) => (local, "+00:00"),
        None => text.split_at_checked(text.len().checked_sub(6)?)?,
    };
    let (whole, fraction) = local.split_once('.').unwrap_or((local, "0"));
    let nanoseconds = format!("{fraction:0<9}");
    let well_formed = has_shape(whole, "0000-00-00T00:00:00")
        && (!fraction.is_empty() && has_shape(&nanoseconds, "000000000"))
        && (has_shape(offset, "+00:00") || has_shape(offset, "-00:00"));
    if !well_formed {
        return None;
    }
    let pair = |text: &str, at: usize| text[at..at + 2].parse::<i8>().ok();
    let [month, day, hour, minute, second] = [5, 8, 11, 14, 17].map(|at| pair(whole, at));
    let (year, nanoseconds) = (whole[..4].parse().ok()?, nanoseconds.parse().ok()?);
    let local = jiff::civil::DateTime::new(year, month?, day?, hour?, minute?, second?, nanoseconds).ok()?;
    let minutes = i32::from(pair(offset, 1)?) * 60 + i32::from(pair(offset, 4).filter(|&minutes| minutes < 60)?);
    let seconds = if offset.starts_with('-') { -60 * minutes } else { 60 * minutes };
    jiff::tz::Offset::from_seconds(seconds).ok()?.to_timestamp(local).ok()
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
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_browsers_parser_agrees_with_jiff(
            text in r"[0-9]{4}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-5][0-9]:[0-5][0-9](\.[0-9]{0,10})?(Z|[+-][0-2][0-9]:[0-6][0-9])",
            at in 0..20usize,
            noise in "[é+x-]",
        ) {
            prop_assert_eq!(parse_rfc3339(&text), text.parse().ok());
            let damaged = format!("{}{noise}{}", &text[..at], &text[at..]);
            prop_assert_eq!(parse_rfc3339(&damaged), None);
        }
    }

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
