//! The channel on which bash's hooks report command lines. `docs/supervisor.md` describes its lines.
//!
//! It is a second pseudo-terminal: that has a path, which tmux panes can open, and needs no writable folder. The
//! screen is not used, so nothing that a program prints can pass for a command.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::termios::{self, OptionalActions};
use tower_wire::MAX_COMMAND_TEXT;

use super::text_of;
use crate::pty::Pty;

const MAX_LINE: usize = 1024;
/// Escaped, the longest text that is kept can be twice as long. The rest shows that there was more.
const MAX_ESCAPED: usize = 2 * (MAX_COMMAND_TEXT + 4);
/// The most shells that can be in the middle of a report.
const MAX_REPORTING: usize = 16;
/// More than a terminal holds, so one read takes all that was written before it.
const MAX_READ: usize = 128 * 1024;

#[derive(Debug, PartialEq, Eq)]
pub enum Message {
    /// `last_pid` is the newest process from before the command.
    Accepted {
        shell: u32,
        last_pid: u32,
        text: String,
        cut: bool,
    },
    Finished {
        shell: u32,
        status: u8,
    },
}

pub struct CommandChannel {
    pty: Pty,
    path: OsString,
    parser: Parser,
}

impl CommandChannel {
    pub fn open() -> io::Result<Self> {
        let (pty, path) = Pty::open()?;
        let mut modes = termios::tcgetattr(&pty.terminal)?;
        modes.make_raw();
        termios::tcsetattr(&pty.terminal, OptionalActions::Now, &modes)?;
        Ok(Self { pty, path, parser: Parser::default() })
    }

    pub fn path(&self) -> &OsStr {
        &self.path
    }

    /// Never blocks.
    pub fn read(&mut self) -> Vec<Message> {
        let (mut messages, mut buffer, mut total) = (Vec::new(), [0; 4096], 0);
        while total < MAX_READ
            && let Ok(count @ 1..) = rustix::io::read(&self.pty.master, &mut buffer)
        {
            messages.extend(self.parser.feed(&buffer[..count]));
            total += count;
        }
        messages
    }
}

impl AsFd for CommandChannel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pty.master.as_fd()
    }
}

/// Any process of the session can write to the channel, so this takes any bytes in bounded memory.
#[derive(Default)]
struct Parser {
    line: Vec<u8>,
    /// The escaped text so far, by shell.
    texts: BTreeMap<u32, Vec<u8>>,
}

impl Parser {
    fn feed(&mut self, bytes: &[u8]) -> Vec<Message> {
        let mut messages = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let content = piece.strip_suffix(b"\n");
            self.line.extend(content.unwrap_or(piece).iter().take(MAX_LINE - self.line.len()));
            if content.is_some() {
                let line = std::mem::take(&mut self.line);
                messages.extend(self.parse(&line));
            }
        }
        messages
    }

    fn parse(&mut self, line: &[u8]) -> Option<Message> {
        let mut fields = line.splitn(3, |&byte| byte == b' ');
        let (shell, kind, rest) = (number(fields.next()?)?, fields.next()?, fields.next()?);
        match kind {
            b"text" => {
                if self.texts.len() == MAX_REPORTING && !self.texts.contains_key(&shell) {
                    self.texts.pop_first();
                }
                let text = self.texts.entry(shell).or_default();
                text.extend(rest.iter().take(MAX_ESCAPED - text.len()));
                None
            }
            b"run" => {
                let (text, cut) = text_of(&unescape(&self.texts.remove(&shell)?), MAX_COMMAND_TEXT);
                Some(Message::Accepted { shell, last_pid: number(rest)?, text, cut })
            }
            b"done" => {
                // Ctrl-C can stop a report halfway.
                self.texts.remove(&shell);
                Some(Message::Finished { shell, status: number(rest)? })
            }
            _ => None,
        }
    }
}

fn number<T: std::str::FromStr>(bytes: &[u8]) -> Option<T> {
    str::from_utf8(bytes).ok()?.parse().ok()
}

/// `\n` is a newline, and `\\` a backslash.
fn unescape(escaped: &[u8]) -> Vec<u8> {
    let mut bytes = escaped.iter().copied();
    std::iter::from_fn(|| match bytes.next()? {
        b'\\' => bytes.next().map(|next| if next == b'n' { b'\n' } else { next }),
        byte => Some(byte),
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepted(shell: u32, last_pid: u32, text: &str) -> Message {
        Message::Accepted { shell, last_pid, text: text.into(), cut: false }
    }

    #[test]
    fn two_shells_may_report_at_once_however_the_bytes_are_split() {
        let bytes = b"7 text a \\\n8 text \xff\0\nnoise\n7 text n\\\\n\n8 run 21\n7 run 20\n7 done 130\n7 done 256\n";
        for size in 1..bytes.len() {
            let mut parser = Parser::default();
            let messages: Vec<_> = bytes.chunks(size).flat_map(|piece| parser.feed(piece)).collect();
            let finished = Message::Finished { shell: 7, status: 130 };
            assert_eq!(messages, [accepted(8, 21, r"\xff\x00"), accepted(7, 20, "a \n\\n"), finished]);
        }
    }

    #[test]
    fn endless_input_is_held_in_bounded_memory() {
        let mut parser = Parser::default();
        for shell in (0..100).chain([99; 100]) {
            parser.feed(&[format!("{shell} text ").as_bytes(), &[0xff; 2000], b"\n"].concat());
        }
        assert_eq!((parser.texts.len(), parser.texts[&99].len()), (MAX_REPORTING, MAX_ESCAPED));
        let messages = parser.feed(b"99 run 1\n");
        assert!(matches!(&messages[..], [Message::Accepted { text, cut: true, .. }] if text.len() == MAX_COMMAND_TEXT));
    }
}
