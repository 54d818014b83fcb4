//! The end of a session's output, from which a browser redraws its screen.

use std::collections::VecDeque;

#[derive(Debug, Default)]
pub struct Tail {
    bytes: VecDeque<u8>,
    cut: bool,
}

impl Tail {
    pub const CAPACITY: usize = 128 * 1024;

    pub fn push(&mut self, output: &[u8]) {
        let excess = (self.bytes.len() + output.len()).saturating_sub(Self::CAPACITY);
        let from_kept = excess.min(self.bytes.len());
        self.bytes.drain(..from_kept);
        self.bytes.extend(&output[excess - from_kept..]);
        self.cut |= excess > 0;
    }

    /// Once its beginning has been dropped, it starts at a line or an escape sequence rather than inside one.
    pub fn replay(&self) -> Vec<u8> {
        let boundary = || self.bytes.iter().position(|byte| matches!(byte, b'\n' | 0x1b));
        let start = if self.cut { boundary().unwrap_or(0) } else { 0 };
        self.bytes.range(start..).copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_session_is_replayed_whole() {
        let mut tail = Tail::default();
        tail.push(b"$ ls\r\n");
        tail.push(b"$ ");
        assert_eq!(tail.replay(), b"$ ls\r\n$ ");
    }

    #[test]
    fn a_long_one_is_bounded_and_starts_outside_any_sequence() {
        for repeats in [1, 1000, 100_000] {
            let mut tail = Tail::default();
            for _ in 0..100_000 / repeats {
                tail.push("\x1b[31mé".repeat(repeats).as_bytes());
            }
            tail.push(b"end");
            let replay = String::from_utf8(tail.replay()).unwrap();
            assert!((Tail::CAPACITY - 7..=Tail::CAPACITY).contains(&replay.len()));
            assert!(replay.starts_with("\x1b[31m") && replay.ends_with("éend"));
        }
    }
}
