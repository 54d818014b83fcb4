//! Writes the shell's output and this client's notices, and leaves the terminal as a prompt expects it.

use std::io::{self, Write};

use tower_rules::terminal::ReplayBuffer;

use crate::output::{Utf8Stream, escape};

/// Ends a sequence that was cut off. Then: colours, character set, scrolling region (around which the cursor is
/// kept), insert mode, keypad, cursor and wrapping; cursor keys, mouse, focus reports and bracketed paste.
const RESET: &str = "\x18\x1b[0m\x1b(B\x1b7\x1b[r\x1b8\x1b[4l\x1b>\x1b[?25h\x1b[?7h\
    \x1b[?1l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l";
const LEAVE_ALTERNATE_SCREEN: &str = "\x18\x1b[?1049l";
/// Unlike a full reset, it leaves the scrollback.
const CLEAR: &str = "\x1b[H\x1b[2J";
/// How much of the output that was shown has to be found in a replay.
const OVERLAP_BYTES: usize = 2048;
const LONGEST_REPEATED_LINE: usize = 1024;

pub struct Screen<W: Write> {
    out: W,
    is_terminal: bool,
    shown: ReplayBuffer,
    /// The replay that is arriving, and its full length.
    replay: Option<(Vec<u8>, usize)>,
    text: Utf8Stream,
}

impl<W: Write> Screen<W> {
    pub fn new(out: W, is_terminal: bool) -> Self {
        Self { out, is_terminal, shown: ReplayBuffer::default(), replay: None, text: Utf8Stream::default() }
    }

    pub fn expect_replay(&mut self, bytes: u64) {
        self.replay = (bytes > 0).then(|| (Vec::new(), bytes as usize));
    }

    /// True when that drew a whole replay. After a short break only what was missed is written.
    pub fn show(&mut self, output: &[u8]) -> io::Result<bool> {
        let Some((mut replay, length)) = self.replay.take() else { return self.append(output).map(|()| false) };
        replay.extend(output);
        if replay.len() < length {
            self.replay = Some((replay, length));
            return Ok(false);
        }
        let shown = self.shown.replay();
        if let Some(missed) = missed(&shown, &replay) {
            return self.append(missed).map(|()| shown.is_empty());
        }
        if self.is_terminal {
            self.reset()?;
            self.write(CLEAR.as_bytes())?;
        }
        self.shown = ReplayBuffer::default();
        self.append(&replay).map(|()| true)
    }

    /// Over a full-screen program it takes the top row. Otherwise it gets a line, and the prompt is repeated below.
    pub fn notice(&mut self, words: &str) -> io::Result<()> {
        let words = format!("\x1b[0;7m[tower] {}\x1b[0m", escape(words));
        if self.shown.is_on_alternate_screen() {
            return self.write(format!("\x1b7\x1b[H\x1b[2K{words}\x1b8\x07").as_bytes());
        }
        let shown = self.shown.replay();
        let line = last_line(&shown);
        // A line with escape sequences may hold a query, which would be answered twice.
        let is_plain = line.len() <= LONGEST_REPEATED_LINE && !line.replace("\x1b[K", "").contains('\x1b');
        let (before, after) = (if line.is_empty() { "" } else { "\r\n" }, if is_plain { &*line } else { "" });
        self.write(format!("{before}{words}\r\n{after}").as_bytes())
    }

    fn append(&mut self, output: &[u8]) -> io::Result<()> {
        self.shown.push(output);
        self.write(output)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        // A Windows console refuses what is not UTF-8.
        if cfg!(windows) && self.is_terminal {
            self.out.write_all(self.text.decode(Some(bytes)).as_bytes())?;
        } else {
            self.out.write_all(bytes)?;
        }
        self.out.flush()
    }

    fn reset(&mut self) -> io::Result<()> {
        // Sent on the main screen, this would move the cursor.
        if self.shown.is_on_alternate_screen() {
            self.write(LEAVE_ALTERNATE_SCREEN.as_bytes())?;
        }
        self.write(RESET.as_bytes())
    }
}

impl<W: Write> Drop for Screen<W> {
    fn drop(&mut self) {
        let shown = self.shown.replay();
        if self.is_terminal && !shown.is_empty() {
            let new_line = if last_line(&shown).is_empty() { "" } else { "\r\n" };
            drop(self.reset().and_then(|()| self.write(new_line.as_bytes())));
        }
    }
}

fn last_line(output: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(output.rsplit(|byte| *byte == b'\n').next().unwrap_or_default())
}

/// The part of `replay` that follows what was `shown`, if there is exactly one place where that can be.
fn missed<'a>(shown: &[u8], replay: &'a [u8]) -> Option<&'a [u8]> {
    // Neither has lost its beginning.
    if shown.is_empty() || replay.len() < ReplayBuffer::CAPACITY / 2 {
        return replay.strip_prefix(shown);
    }
    let end = &shown[shown.len().saturating_sub(OVERLAP_BYTES)..];
    let mut places = replay.windows(end.len()).enumerate().filter(|(_, window)| *window == end);
    let (place, _) = places.next()?;
    places.next().is_none().then(|| &replay[place + end.len()..])
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    /// What is written for a break after `cut` bytes of `output`, and whether that was a redraw.
    fn after_break(output: &str, cut: usize) -> (String, bool) {
        let (mut screen, mut kept) = (Screen::new(Vec::new(), true), ReplayBuffer::default());
        screen.show(&output.as_bytes()[..cut]).unwrap();
        screen.out.clear();
        kept.push(output.as_bytes());
        screen.expect_replay(kept.replay().len() as u64);
        let redraws = kept.replay().chunks(1000).filter(|piece| screen.show(piece).unwrap()).count();
        (String::from_utf8(screen.out.clone()).unwrap(), redraws > 0)
    }

    #[test]
    fn after_a_break_only_what_was_missed_is_written_unless_that_cannot_be_told() {
        let numbered: String = (0..50_000).map(|number| format!("{number}\r\n")).collect();
        for (output, missed) in [("$ $ $ ls", 2), ("$ ", 0), (&*numbered, 0), (&*numbered, 100_000)] {
            let cut = output.len() - missed;
            assert_eq!(after_break(output, cut), (output[cut..].to_owned(), false));
        }
        for output in [numbered, "y\r\n".repeat(100_000)] {
            let (written, is_redraw) = after_break(&output, 10_000);
            assert!(is_redraw && output.ends_with(written.split_once(CLEAR).unwrap().1));
        }
    }

    #[test]
    fn a_notice_is_escaped_and_keeps_the_line_that_is_being_typed() {
        let mut screen = Screen::new(Vec::new(), true);
        screen.show(b"hello\r\n$ ls").unwrap();
        screen.notice("\x1b[2J is watching").unwrap();
        assert!(screen.out.ends_with(b"$ ls\r\n\x1b[0;7m[tower] \\u{1b}[2J is watching\x1b[0m\r\n$ ls"));
    }

    #[test]
    fn a_panic_leaves_the_alternate_screen_and_a_pipe_gets_nothing_added() {
        for (is_terminal, added) in [(true, format!("{LEAVE_ALTERNATE_SCREEN}{RESET}\r\n")), (false, String::new())] {
            let mut out = Vec::new();
            let unwound = catch_unwind(AssertUnwindSafe(|| {
                let mut screen = Screen::new(&mut out, is_terminal);
                screen.show(b"\x1b[?1049htop").unwrap();
                panic!("a bug");
            }));
            assert!(unwound.is_err());
            assert_eq!(String::from_utf8(out).unwrap(), format!("\x1b[?1049htop{added}"));
        }
    }
}
