//! How a recording's time passes while it plays.

/// A skipped pause still lasts this long, so that the viewer can read what was there.
const SHORTENED_PAUSE: f64 = 1000.0;
/// After a stall, such as a hidden tab, playing goes on from where it was.
const LONGEST_STEP: f64 = 250.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Clock {
    pub speed: f64,
    pub skip_pauses: bool,
    /// When the screen changes next, if that is known.
    pub next_change: Option<u32>,
    pub duration: u32,
}

impl Clock {
    pub const SPEEDS: [f64; 5] = [0.5, 1.0, 2.0, 4.0, 8.0];

    /// The time in the recording, `elapsed` real milliseconds after it was `time`.
    pub fn after(self, time: f64, elapsed: f64) -> f64 {
        let pause_ends = f64::from(self.next_change.unwrap_or(self.duration));
        let from = if self.skip_pauses { time.max(pause_ends - SHORTENED_PAUSE) } else { time };
        (from + elapsed.clamp(0.0, LONGEST_STEP) * self.speed).min(self.duration.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_follows_the_speed_and_skips_only_pauses() {
        let clock = Clock { speed: 2.0, skip_pauses: false, next_change: Some(60_000), duration: 90_000 };
        let skipping = Clock { skip_pauses: true, ..clock };
        assert_eq!(clock.after(100.0, 10.0), 120.0);
        assert_eq!(clock.after(100.0, 9000.0), 600.0);
        assert_eq!(clock.after(89_990.0, 10.0), 90_000.0);
        assert_eq!(skipping.after(100.0, 10.0), 59_020.0);
        assert_eq!(skipping.after(59_500.0, 10.0), 59_520.0);
        assert_eq!(Clock { next_change: None, ..skipping }.after(60_000.0, 10.0), 89_020.0);
    }
}
