//! The end of a session's output, from which a browser redraws its screen.

use std::collections::{BTreeMap, VecDeque};

const ESCAPE: u8 = 0x1b;
/// The DEC private modes that a program sets once and then relies on: cursor keys, wrapping, the cursor, the
/// alternate screen, the mouse and bracketed paste.
const LASTING_MODES: [u16; 11] = [1, 7, 25, 47, 1000, 1002, 1003, 1006, 1047, 1049, 2004];
const LONGEST_SEQUENCE: usize = 32;

#[derive(Debug, Default)]
pub struct ReplayBuffer {
    bytes: VecDeque<u8>,
    cut: bool,
    /// As they stood where the buffer begins.
    modes: Modes,
}

impl ReplayBuffer {
    pub const CAPACITY: usize = 128 * 1024;

    pub fn push(&mut self, output: &[u8]) {
        let excess = (self.bytes.len() + output.len()).saturating_sub(Self::CAPACITY);
        let from_kept = excess.min(self.bytes.len());
        let (front, back) = self.bytes.as_slices();
        let from_front = from_kept.min(front.len());
        for dropped in [&front[..from_front], &back[..from_kept - from_front], &output[..excess - from_kept]] {
            self.modes.follow(dropped);
        }
        self.bytes.drain(..from_kept);
        self.bytes.extend(&output[excess - from_kept..]);
        self.cut |= excess > 0;
    }

    /// Whether the output so far leaves a terminal on its alternate screen, as a full-screen program does.
    pub fn is_on_alternate_screen(&self) -> bool {
        let (mut modes, (front, back)) = (self.modes.clone(), self.bytes.as_slices());
        modes.follow(front);
        modes.follow(back);
        [47, 1047, 1049].iter().any(|mode| modes.set.get(mode) == Some(&true))
    }

    /// Once its beginning has been dropped, it starts at a line or an escape sequence rather than inside one.
    pub fn replay(&self) -> Vec<u8> {
        let (front, back) = self.bytes.as_slices();
        let bytes = [front, back].concat();
        let start = if self.cut { memchr::memchr2(b'\n', ESCAPE, &bytes).unwrap_or(0) } else { 0 };
        let mut modes = self.modes.clone();
        modes.follow(&bytes[..start]);
        [modes.to_sequences().as_bytes(), &bytes[start..]].concat()
    }
}

#[derive(Clone, Debug, Default)]
struct Modes {
    set: BTreeMap<u16, bool>,
    /// What has followed an escape so far.
    sequence: Option<Vec<u8>>,
}

impl Modes {
    fn follow(&mut self, mut output: &[u8]) {
        while let Some((&byte, rest)) = output.split_first() {
            output = rest;
            match (&mut self.sequence, byte) {
                (_, ESCAPE) => self.sequence = Some(Vec::new()),
                (None, _) => output = &output[memchr::memchr(ESCAPE, output).unwrap_or(output.len())..],
                (Some(sequence), b'[' | b'?' | b';' | b'0'..=b'9') if sequence.len() < LONGEST_SEQUENCE => {
                    sequence.push(byte);
                }
                (Some(_), last) => self.finish_sequence(last),
            }
        }
    }

    fn finish_sequence(&mut self, last: u8) {
        match (&self.sequence.take().unwrap_or_default()[..], last) {
            ([], b'c') => self.set.clear(),
            ([b'[', b'?', numbers @ ..], b'h' | b'l') => {
                let modes = str::from_utf8(numbers).unwrap_or_default().split(';').filter_map(|mode| mode.parse().ok());
                self.set.extend(modes.filter(|mode| LASTING_MODES.contains(mode)).map(|mode| (mode, last == b'h')));
            }
            _ => {}
        }
    }

    fn to_sequences(&self) -> String {
        self.set.iter().map(|(mode, &set)| format!("\x1b[?{mode}{}", if set { 'h' } else { 'l' })).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_session_is_replayed_whole() {
        let mut buffer = ReplayBuffer::default();
        buffer.push(b"$ ls\r\n");
        buffer.push(b"$ ");
        assert_eq!(buffer.replay(), b"$ ls\r\n$ ");
    }

    #[test]
    fn a_full_screen_program_keeps_the_modes_that_it_set_long_ago() {
        for piece in [1, 7, 1 << 20] {
            let mut buffer = ReplayBuffer::default();
            let output = format!("\x1b[?2004h\x1bc\x1b[?1049;1h\x1b[?25h\x1b[?25l{}", "\x1b[Htop".repeat(30_000));
            output.as_bytes().chunks(piece).for_each(|bytes| buffer.push(bytes));
            assert!(buffer.replay().starts_with(b"\x1b[?1h\x1b[?25l\x1b[?1049h\x1b[Htop"));
        }
    }

    #[test]
    fn a_long_one_is_bounded_and_starts_outside_any_sequence() {
        for repeats in [1, 1000, 100_000] {
            let mut buffer = ReplayBuffer::default();
            for _ in 0..100_000 / repeats {
                buffer.push("\x1b[31mé".repeat(repeats).as_bytes());
            }
            buffer.push(b"end");
            let replay = String::from_utf8(buffer.replay()).unwrap();
            assert!((ReplayBuffer::CAPACITY - 7..=ReplayBuffer::CAPACITY).contains(&replay.len()));
            assert!(replay.starts_with("\x1b[31m") && replay.ends_with("éend"));
        }
    }
}
