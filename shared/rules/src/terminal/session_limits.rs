//! The limits that end a running session by themselves, and the warnings before them.

use crate::{ending::Ending, limits::Times, session::EndReason, time::Time};

const IDLE_WARNING_SECONDS: u32 = 60;
const SIZE_WARNING_PERCENT: u64 = 80;
/// One byte of output takes at most this many in a cast: as an escape, and again in base64.
const WORST_GROWTH: u64 = 8;

#[derive(Debug)]
pub struct SessionLimits {
    times: Times,
    recording_limit: u64,
    log_limit: Option<u64>,
    /// The command for which the idle limit is put off.
    postponed_for: Option<u64>,
    pub last_input: Time,
    /// When the requester last had a browser connected.
    pub last_present: Time,
    pub recorded_bytes: u64,
    pub logged_bytes: u64,
    /// Since when checkpoints have failed, and the latest cause.
    pub store_failure: Option<(Time, String)>,
}

impl SessionLimits {
    pub fn new(times: Times, recording_limit: u64, log_limit: Option<u64>, now: Time) -> Self {
        let (last_input, last_present) = (now, now);
        let (recorded_bytes, logged_bytes, store_failure) = (0, 0, None);
        Self {
            times,
            recording_limit,
            log_limit,
            postponed_for: None,
            last_input,
            last_present,
            recorded_bytes,
            logged_bytes,
            store_failure,
        }
    }

    /// Notes a frame of input. A terminal's own answer to a program does not show that anyone is there.
    pub fn hear(&mut self, input: &[u8], now: Time) {
        if !is_terminals_answer(input) {
            self.last_input = now;
        }
    }

    /// Puts off the idle limit for as long as this command runs.
    pub fn postpone_idle(&mut self, command: u64) {
        self.postponed_for = Some(command);
    }

    pub fn is_idle_postponed(&self) -> bool {
        self.postponed_for.is_some()
    }

    /// Notes which command runs now. The idle time starts again when the one that put it off has ended.
    pub fn follow_command(&mut self, running: Option<u64>, now: Time) {
        if self.is_idle_postponed() {
            self.last_input = now;
        }
        self.postponed_for.take_if(|command| Some(*command) != running);
    }

    pub fn ending(&self, now: Time) -> Option<Ending> {
        let Times { idle, disconnect, store_outage, .. } = self.times;
        // The rest is for what is already on its way.
        if self.recorded_bytes >= self.recording_limit - self.recording_limit / 64 {
            Some(Ending::new(EndReason::SizeLimit, "The recording reached its size limit."))
        } else if let Some((_, cause)) = &self.store_failure
            && self.store_ends_at().is_some_and(|at| now >= at)
        {
            let detail = format!("Nothing could be stored for {}: {cause}", in_words(store_outage));
            Some(Ending::new(EndReason::RecordingFailed, detail))
        } else if now >= self.last_present.plus_seconds(disconnect) {
            Some(Ending::new(
                EndReason::Disconnected,
                format!("No browser was connected for {}.", in_words(disconnect)),
            ))
        } else if !self.is_idle_postponed() && now >= self.last_input.plus_seconds(idle) {
            Some(Ending::new(EndReason::Idle, format!("Nothing was typed for {}.", in_words(idle))))
        } else {
            None
        }
    }

    /// How much more output is sure to fit into the recording.
    pub fn room(&self) -> u64 {
        self.recording_limit.saturating_sub(self.recorded_bytes) / WORST_GROWTH
    }

    /// Present only once it is near.
    pub fn idle_ends_at(&self, now: Time) -> Option<Time> {
        let ends_at = self.last_input.plus_seconds(self.times.idle);
        (now.plus_seconds(IDLE_WARNING_SECONDS.min(self.times.idle.div_ceil(2))) >= ends_at).then_some(ends_at)
    }

    pub fn store_ends_at(&self) -> Option<Time> {
        self.store_failure.as_ref().map(|(since, _)| since.plus_seconds(self.times.store_outage))
    }

    /// Of the recording's limit or the log's, whichever is nearer. Present only once it is worth a warning.
    pub fn size_percent(&self) -> Option<u8> {
        let percent = |used: u64, limit: u64| used.saturating_mul(100) / limit.max(1);
        // The supervisor keeps the last eighth of the log for its ending.
        let of_log = self.log_limit.map_or(0, |limit| percent(self.logged_bytes, limit - limit / 8));
        let used = of_log.max(percent(self.recorded_bytes, self.recording_limit));
        (used >= SIZE_WARNING_PERCENT).then_some(used.min(100) as u8)
    }
}

/// A report of the cursor, a mode, a colour, the device or the focus. Each comes in a frame of its own.
pub fn is_terminals_answer(input: &[u8]) -> bool {
    match input {
        [0x1b, b'[', parameters @ .., b'R' | b'c' | b'n' | b't' | b'y' | b'I' | b'O'] => {
            parameters.iter().all(|byte| (b' '..=b'?').contains(byte))
        }
        [0x1b, b']' | b'P', .., 0x07] | [0x1b, b']' | b'P', .., 0x1b, b'\\'] => true,
        _ => false,
    }
}

fn in_words(seconds: u32) -> String {
    let (count, unit) = if seconds.is_multiple_of(60) { (seconds / 60, "minute") } else { (seconds, "second") };
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u32) -> Time {
        Time::default().plus_seconds(seconds)
    }

    fn limits() -> SessionLimits {
        SessionLimits::new(Times::default(), 6400, None, at(0))
    }

    fn reason(limits: &SessionLimits, seconds: u32) -> Option<EndReason> {
        limits.ending(at(seconds)).map(|ending| ending.reason)
    }

    #[test]
    fn two_minutes_without_a_browser_end_it() {
        assert_eq!(reason(&limits(), 119), None);
        let ending = Ending::new(EndReason::Disconnected, "No browser was connected for 2 minutes.");
        assert_eq!(limits().ending(at(120)), Some(ending));
    }

    #[test]
    fn ten_minutes_without_a_key_end_it_after_a_minute_of_warning() {
        let limits = SessionLimits { last_present: at(600), ..limits() };
        assert_eq!((limits.idle_ends_at(at(539)), limits.idle_ends_at(at(540))), (None, Some(at(600))));
        assert_eq!((reason(&limits, 599), reason(&limits, 600)), (None, Some(EndReason::Idle)));
    }

    #[test]
    fn only_a_person_puts_off_the_idle_limit() {
        let counts = |input: &str| {
            let mut limits = limits();
            limits.hear(input.as_bytes(), at(5));
            limits.last_input == at(5)
        };
        for key in ["a", "\r", "\x1b", "\x1b[A", "\x1bOR", "\x1b]", "\x1b[200~R\x1b[201~", "\x1b[<0;1;1M"] {
            assert!(counts(key), "{key:?}");
        }
        for answer in ["\x1b[24;1R", "\x1b[?1;2c", "\x1b[0n", "\x1b[?25;1$y", "\x1b[I", "\x1b]11;rgb:0/0/0\x1b\\"] {
            assert!(!counts(answer), "{answer:?}");
        }
    }

    #[test]
    fn a_minute_without_the_store_ends_it_and_names_the_cause() {
        let limits = SessionLimits { store_failure: Some((at(10), "no route".into())), ..limits() };
        assert_eq!(reason(&limits, 69), None);
        let ending = Ending::new(EndReason::RecordingFailed, "Nothing could be stored for 1 minute: no route");
        assert_eq!(limits.ending(at(70)), Some(ending));
    }

    #[test]
    fn the_nearer_size_limit_warns_from_80_percent() {
        let used = |recorded_bytes, logged_bytes| SessionLimits {
            recorded_bytes,
            logged_bytes,
            log_limit: Some(800),
            ..limits()
        };
        assert_eq!(used(5119, 559).size_percent(), None);
        assert_eq!((used(5120, 0).size_percent(), used(5120, 630).size_percent()), (Some(80), Some(90)));
        assert_eq!((reason(&used(6299, 0), 0), reason(&used(6300, 0), 0)), (None, Some(EndReason::SizeLimit)));
    }

    #[test]
    fn the_idle_limit_is_put_off_for_one_command_and_then_starts_again() {
        let at = crate::fixtures::at;
        let mut limits = SessionLimits::new(Times::default(), 1 << 20, None, at(0));
        let mut reason_at = |seconds, postpone: Option<u64>, running| {
            postpone.into_iter().for_each(|command| limits.postpone_idle(command));
            limits.last_present = at(seconds);
            limits.follow_command(running, at(seconds));
            limits.ending(at(seconds)).map(|ending| ending.reason)
        };
        assert_eq!(reason_at(590, Some(1), Some(1)), None);
        assert_eq!(reason_at(2000, None, Some(1)), None);
        assert_eq!(reason_at(2001, None, Some(2)), None);
        assert_eq!(reason_at(2600, None, Some(2)), None);
        assert_eq!(reason_at(2601, None, Some(2)), Some(EndReason::Idle));
    }
}
