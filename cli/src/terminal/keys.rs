//! Sorts what is typed into input for the shell and commands for this client.

use tower_rules::terminal::is_terminals_answer;

pub const HELP: &str = "Ctrl-] then: d detaches, e extends, i puts off the idle limit, Ctrl-] sends a Ctrl-].";
const CTRL_BRACKET: u8 = 0x1d;
const ESCAPE: u8 = 0x1b;
const LONGEST_ANSWER: usize = 256;

#[derive(Debug, PartialEq, Eq)]
pub enum Key {
    Input(Vec<u8>),
    Detach,
    Extend,
    PostponeIdle,
    Help,
}

/// The default is for a pipe, in which no byte is a command.
#[derive(Default)]
pub struct Keys {
    has_commands: bool,
    awaits_command: bool,
    last: Option<u8>,
}

impl Keys {
    pub fn with_commands() -> Self {
        Self { has_commands: true, ..Self::default() }
    }

    pub fn has_commands(&self) -> bool {
        self.has_commands
    }

    /// No bytes mean the end of the input. A script that was piped in then exits, as it would under `sh`.
    pub fn read(&mut self, mut bytes: &[u8], drop_answers: bool) -> Vec<Key> {
        if bytes.is_empty() {
            let exit = |last| Key::Input(if last == b'\n' { "exit\n" } else { "\nexit\n" }.into());
            return Vec::from_iter(self.last.take().map(exit));
        }
        self.last = bytes.last().copied();
        let mut keys = Vec::new();
        while let Some((&byte, rest)) = bytes.split_first() {
            let answer = || (1..=bytes.len().min(LONGEST_ANSWER)).find(|end| is_terminals_answer(&bytes[..*end]));
            if let Some(end) = (drop_answers && byte == ESCAPE).then(answer).flatten() {
                bytes = &bytes[end..];
                continue;
            }
            bytes = rest;
            match (std::mem::take(&mut self.awaits_command), byte, keys.last_mut()) {
                (false, CTRL_BRACKET, _) if self.has_commands => self.awaits_command = true,
                (false, _, Some(Key::Input(input))) => input.push(byte),
                (false, ..) | (true, CTRL_BRACKET, _) => keys.push(Key::Input(vec![byte])),
                (true, b'd' | b'.', _) => keys.push(Key::Detach),
                (true, b'e', _) => keys.push(Key::Extend),
                (true, b'i', _) => keys.push(Key::PostponeIdle),
                (true, ..) => keys.push(Key::Help),
            }
        }
        keys
    }
}

#[cfg(test)]
mod tests {
    use super::{Key::*, *};

    #[test]
    fn a_command_follows_its_prefix_also_in_the_next_read_and_never_in_a_pipe() {
        let mut keys = Keys::with_commands();
        assert_eq!(keys.read(b"ls\x1de\x1d\x1dd\x1d", false), [Input("ls".into()), Extend, Input("\x1dd".into())]);
        assert_eq!(keys.read(b"d\x1d?", false), [Detach, Help]);
        assert_eq!(Keys::default().read(b"\x1dd", false), [Input("\x1dd".into())]);
    }

    #[test]
    fn answers_to_replayed_queries_are_dropped_and_keys_among_them_kept() {
        let typed = b"\x1b[24;1Ra\x1b]11;rgb:0/0/0\x1b\\\x1b[?1;2c\x1b[A";
        assert_eq!(Keys::with_commands().read(typed, true), [Input("a\x1b[A".into())]);
        assert_eq!(Keys::with_commands().read(typed, false), [Input(typed.into())]);
    }

    #[test]
    fn a_piped_script_exits_at_its_end_and_an_empty_input_ends_nothing() {
        let mut keys = Keys::default();
        assert_eq!(keys.read(b"", false), []);
        keys.read(b"false", false);
        assert_eq!(keys.read(b"", false), [Input("\nexit\n".into())]);
    }
}
