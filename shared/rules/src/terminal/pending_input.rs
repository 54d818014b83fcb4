//! Keeps a client's keys until the shell has them, so that a reconnect neither loses nor repeats one.
//!
//! Bytes are counted as the supervisor counts them, from the shell's start, so the count holds across gateways too.

use std::collections::VecDeque;

use super::MAX_WAITING_INPUT;
use crate::time::Time;

/// After a longer break the keys are dropped: they would reach a screen that the typist has not seen.
pub const KEYS_KEPT_SECONDS: u32 = 15;

#[derive(Debug, Default)]
pub struct PendingInput {
    /// What the shell is not known to have.
    keys: VecDeque<u8>,
    /// How many of them have been sent, on this socket or an earlier one.
    sent: usize,
    /// How many bytes came before the first of them.
    offset: u64,
    /// This socket's gateway has said where input goes on.
    resumed: bool,
    disconnected_at: Option<Time>,
    dropped: bool,
}

impl PendingInput {
    /// False, and keeps nothing, when too much would be waiting.
    pub fn push(&mut self, keys: &[u8]) -> bool {
        let fits = self.keys.len() + keys.len() <= MAX_WAITING_INPUT;
        self.keys.extend(if fits { keys } else { &[] });
        fits
    }

    /// What to send now. Empty until [`Self::update`] has been called on this socket.
    pub fn take_unsent(&mut self) -> Vec<u8> {
        if !self.resumed {
            return Vec::new();
        }
        self.keys.range(std::mem::replace(&mut self.sent, self.keys.len())..).copied().collect()
    }

    /// Whether keys were dropped after a long break, since this was last asked.
    pub fn take_dropped(&mut self) -> bool {
        std::mem::take(&mut self.dropped)
    }

    pub fn disconnected(&mut self, now: Time) {
        if std::mem::take(&mut self.resumed) {
            self.disconnected_at = Some(now);
        }
    }

    /// Takes the gateway's `input` message.
    pub fn update(&mut self, accepted: u64, typed: u64, now: Time) {
        if !std::mem::replace(&mut self.resumed, true) {
            // The gateway has no more of these keys than were sent. Whatever else it counts came from another tab.
            self.sent = self.sent.min(self.count_up_to(accepted));
            self.offset = accepted.saturating_sub(self.sent as u64);
            if self.disconnected_at.take().is_some_and(|since| now > since.plus_seconds(KEYS_KEPT_SECONDS)) {
                self.dropped |= self.keys.len() > self.sent;
                self.keys.truncate(self.sent);
            }
        }
        let confirmed = self.sent.min(self.count_up_to(typed));
        self.keys.drain(..confirmed);
        (self.sent, self.offset) = (self.sent - confirmed, self.offset + confirmed as u64);
    }

    /// For a gateway that does not count input: takes everything that was sent as typed.
    pub fn assume_typed(&mut self, now: Time) {
        let sent = self.offset + self.sent as u64;
        self.update(sent, sent, now);
    }

    fn count_up_to(&self, position: u64) -> usize {
        usize::try_from(position.saturating_sub(self.offset)).unwrap_or(usize::MAX)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::{at, seeded};

    #[test]
    fn keys_wait_out_a_short_break_and_not_a_long_one() {
        for (back_at, expected) in [(KEYS_KEPT_SECONDS, &b"s -l"[..]), (KEYS_KEPT_SECONDS + 1, b"")] {
            let mut input = PendingInput::default();
            input.update(7, 7, at(0));
            input.push(b"ls");
            assert_eq!(input.take_unsent(), b"ls");
            input.disconnected(at(0));
            input.push(b" -l");
            assert_eq!(input.take_unsent(), b"");
            input.update(8, 7, at(back_at));
            assert_eq!(input.take_unsent(), expected);
            assert_eq!([input.take_dropped(), input.take_dropped()], [expected.is_empty(), false]);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_shell_gets_each_key_once_whatever_breaks(steps in prop::collection::vec((0..6u8, 0..5usize), 0..60)) {
            let mut input = PendingInput::default();
            let (mut pressed, mut shell) = (Vec::<u8>::new(), Vec::<u8>::new());
            let (mut network, mut gateway) = (VecDeque::new(), VecDeque::new());
            for (step, count) in steps.into_iter().chain([(3, 0), (1, usize::MAX), (2, usize::MAX)]) {
                match step {
                    0 => {
                        let keys: Vec<u8> = (pressed.len()..).take(count).map(|number| number as u8).collect();
                        pressed.extend(&keys);
                        input.push(&keys);
                    }
                    1 => gateway.extend(network.drain(..count.min(network.len()))),
                    2 => shell.extend(gateway.drain(..count.min(gateway.len()))),
                    3 => input.update((shell.len() + gateway.len()) as u64, shell.len() as u64, at(0)),
                    // The socket is cut, and at 5 the gateway dies with what it held.
                    _ => {
                        network.clear();
                        gateway.retain(|_| step == 4);
                        input.disconnected(at(0));
                    }
                }
                network.extend(input.take_unsent());
            }
            prop_assert_eq!(shell, pressed);
        }
    }
}
