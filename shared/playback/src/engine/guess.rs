//! Guesses the commands from the screen, for shells and programs that do not report them.
//!
//! Keystrokes say when and where to look. Only what was echoed is listed, so a hidden password never is.

mod typed;

use std::collections::VecDeque;

use self::typed::Typed;
use super::keys::{self, Key};
use super::prompts::{self, Prompts};

const MAX_GUESSES: usize = 20_000;
const MAX_GUESS_BYTES: usize = 4096;
const MAX_ENTERED: usize = 4096;
/// How many waiting lines a line with no known prompt is compared with.
const LOOK_AHEAD: usize = 8;
/// After this long without a key, a prompt means that all earlier input has been read.
const IDLE_MILLIS: u32 = 500;
const INTERRUPT: Key = Key::Other("\x03");
/// mksh scrolls a long command sideways, and shows this at the edge.
const SCROLLED: &str = " <";

pub struct Guess {
    pub position: u32,
    pub text: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Command,
    /// A further line of the guess before it.
    Continuation,
    /// Echoed with no prompt before it.
    Input,
    /// It was typed ahead, and is listed where the shell showed it again.
    Withdrawn,
    Marker,
}

#[derive(Default)]
pub struct Guesser {
    guesses: Vec<Guess>,
    prompts: Prompts,
    has_input: bool,
    last_key_at: u32,
    typing: Option<Typed>,
    /// Lines that Enter has ended, and that have not been seen after a prompt yet.
    entered: VecDeque<Typed>,
    /// So many of them were echoed without one, or passed over by a later one that was.
    echoed: usize,
    /// The last line of the screen was a guess.
    after_guess: bool,
    /// The start of a line that was too long to hold whole.
    head: Option<String>,
    /// For a cast without keystrokes: whether a line editor is reading, and the prompt at which the output paused.
    editor: bool,
    paused_at: Option<String>,
}

impl Guesser {
    pub fn guesses(&self) -> &[Guess] {
        &self.guesses
    }

    pub fn is_full(&self) -> bool {
        self.guesses.len() == MAX_GUESSES
    }

    pub fn has_input(&self) -> bool {
        self.has_input
    }

    /// Someone is writing a command, so the rows that it is on may still change.
    pub fn is_editing(&self) -> bool {
        self.editor || (self.entered.is_empty() && self.typing.as_ref().is_some_and(|line| line.prompt.is_some()))
    }

    pub fn marker(&mut self, position: u32, label: &str) {
        self.add(position, label, Kind::Marker);
    }

    pub fn set_editor(&mut self, reading: bool) {
        self.editor = reading;
    }

    /// Whether this output, after a pause, is more than the echo of a key.
    pub fn is_result(&self, output: &str) -> bool {
        !output.starts_with(char::is_control) && (output.contains('\n') || self.prompts.find(output).is_some())
    }

    /// The output has stopped for a while, after this text.
    pub fn paused(&mut self, before: &str) {
        let is_likely = prompts::ends_with_sign(before) || (self.editor && prompts::may_be_prompt(before));
        if self.paused_at.is_none() && is_likely && self.prompts.find(before).is_none_or(|prompt| prompt == before) {
            self.paused_at = Some(before.to_owned());
        }
    }

    /// `before` and `after` are the cursor's line on either side of it.
    pub fn input(&mut self, position: u32, time: u32, input: &str, before: &str, after: &str) {
        let mut keys = keys::parse(input).filter(|key| *key != Key::Report).peekable();
        if keys.peek().is_none() {
            return;
        }
        (self.has_input, self.editor) = (true, false);
        self.find_prompt(time, before, after);
        while let Some(key) = keys.next() {
            if key == Key::Other("\r") {
                keys.next_if_eq(&Key::Other("\n"));
            }
            if key == INTERRUPT {
                if self.after_guess && prompts::continuation(before).is_some() {
                    self.add(position, "^C", Kind::Continuation);
                }
                (self.typing, self.head) = (None, None);
                self.forget_entered(self.entered.len());
            } else if self.typing.get_or_insert_with(|| Typed { pasted: true, ..Typed::default() }).press(key) {
                self.entered.extend(self.typing.take().filter(|_| self.entered.len() < MAX_ENTERED));
            }
        }
    }

    /// Starts a line of input, unless one is under way.
    fn find_prompt(&mut self, time: u32, before: &str, after: &str) {
        let at_prompt = self.prompts.is_prompt(before);
        if time - std::mem::replace(&mut self.last_key_at, time) >= IDLE_MILLIS {
            self.typing.iter_mut().for_each(|line| line.in_paste = false);
            if at_prompt || prompts::ends_with_sign(before) {
                self.forget_entered(self.entered.len());
            }
        }
        let is_waiting = self.entered.is_empty() && prompts::may_be_prompt(before);
        // Keys without an Enter, such as a pager's `q`, went to a program that has ended.
        if self.typing.as_ref().is_none_or(|line| is_waiting && at_prompt && line.prompt.as_deref() != Some(before)) {
            let prompt = is_waiting.then(|| before.to_owned());
            if is_waiting {
                self.prompts.remember(before);
                self.head = None;
            }
            self.typing = Some(Typed { prompt, right_prompt: after.to_owned(), ..Typed::default() });
        }
    }

    /// Whether a line break at the right edge is the shell's way to wrap a command, as it is BusyBox's.
    /// That shell returns the carriage before the terminal driver does it again.
    pub fn continues(&self, shown: &str, returned_twice: bool) -> bool {
        let first = self.entered.front();
        let is_awaited = first.is_some_and(|line| !line.edited && line.prompt.is_some());
        let has_prompt = first.is_some_and(|line| line.prompt.is_some()) || self.prompts.find(shown).is_some();
        let is_whole = self.entered.iter().take(LOOK_AHEAD).any(|line| line.before_echo(shown).is_some());
        match returned_twice {
            true => !is_whole && (has_prompt || self.is_editing()),
            false => !is_whole && (is_awaited || (self.has_input && self.is_editing())),
        }
    }

    /// These rows will not be part of what [`Self::line_ended`] gets.
    pub fn overflowed(&mut self, shown: impl FnOnce() -> String) {
        if self.head.is_none()
            && self.entered.front().or(self.typing.as_ref()).is_some_and(|line| line.prompt.is_some())
        {
            self.head = Some(shown() + "…");
        }
    }

    /// The cursor has left a line for good, or several that were edited together.
    pub fn line_ended(&mut self, position: u32, shown: &str) {
        let (head, count) = (self.head.take(), self.guesses.len());
        let shown = head.as_deref().unwrap_or(shown);
        if !self.has_input {
            self.guess_from_prompt(position, shown);
        } else if !self.entered.is_empty() {
            let _ = (self.at_typed_prompt(position, shown))
                .or_else(|| self.by_echo(position, shown))
                .or_else(|| self.at_any_prompt(position, shown));
        }
        self.after_guess = self.guesses.len() > count;
    }

    fn guess_from_prompt(&mut self, position: u32, shown: &str) {
        let paused_at = self.paused_at.take().filter(|prompt| after_prompt(shown, prompt).is_some());
        let Some(prompt) = paused_at.as_deref().or_else(|| shown.lines().find_map(|line| self.prompt_of(line))) else {
            return;
        };
        if let Some(command) = after_prompt(shown, prompt).filter(|command| !command.ends_with("^C")) {
            self.add_command(position, prompt, command);
        }
    }

    /// The line at whose prompt the typing began.
    fn at_typed_prompt(&mut self, position: u32, shown: &str) -> Option<()> {
        let line = self.entered.front()?;
        let prompt = line.prompt.clone()?;
        let command = match (after_prompt(shown, &prompt), shown.strip_suffix(SCROLLED).map(str::trim)) {
            (Some(rest), _) => line.best_text(rest.strip_suffix(&line.right_prompt).unwrap_or(rest)).to_owned(),
            (None, Some(end)) if !line.edited && line.text.contains(end) => line.text.clone(),
            (None, end) => format!("…{}", end?),
        };
        self.accept(0, position, &prompt, &command);
        Some(())
    }

    /// A line that was pasted or typed ahead, found by its text. So its prompt can be new, or follow other output.
    fn by_echo(&mut self, position: u32, shown: &str) -> Option<()> {
        let reach = if self.prompt_of(shown).is_some() { MAX_ENTERED } else { LOOK_AHEAD };
        let at_prompt = self.entered.iter().take(reach).enumerate().find_map(|(number, line)| {
            let before = line.before_echo(shown)?;
            let indent = line.text.len() - line.text.trim_start().len();
            let prompt = before.get(..before.len().checked_sub(indent)?).unwrap_or(before);
            let is_prompt = prompts::ends_with_sign(prompt) || self.prompt_of(before).is_some_and(|p| p == prompt);
            // A shell without a line editor piles up its prompts, and echoes nothing after them.
            (is_prompt && !prompt.starts_with("> >")).then(|| (number, prompt, line.text.clone()))
        });
        if let Some((number, prompt, command)) = at_prompt {
            self.accept(number, position, prompt, &command);
            return Some(());
        }
        let is_echo = |line: &Typed| match line.before_echo(shown) {
            Some(before) => before.trim().is_empty(),
            None => line.is_blank() && line.pasted && shown.is_empty(),
        };
        let number = self.echoed + self.entered.range(self.echoed..).take(LOOK_AHEAD).position(is_echo)?;
        // A shell without a line editor leaves all of a paste to be echoed at once.
        let kind = if self.entered[number].pasted && self.after_guess { Kind::Continuation } else { Kind::Input };
        self.entered[number].echo = Some(self.guesses.len());
        self.echoed = number + 1;
        self.add(position, shown, kind);
        Some(())
    }

    /// A line whose text its keys do not tell.
    fn at_any_prompt(&mut self, position: u32, shown: &str) -> Option<()> {
        let prompt = shown.lines().find_map(|line| self.prompt_of(line))?;
        let command = after_prompt(shown, prompt)?;
        let mut waiting = self.entered.range(self.echoed..);
        if let Some(number) =
            waiting.clone().position(|line| if command.is_empty() { line.is_blank() } else { line.edited })
        {
            self.accept(self.echoed + number, position, prompt, command);
        } else if self.prompts.find_known(shown).is_some() && waiting.any(|line| !line.is_blank()) {
            // The waiting line stays, in case this is only output that looks like a command.
            self.add_command(position, prompt, command);
        }
        Some(())
    }

    fn prompt_of<'a>(&self, line: &'a str) -> Option<&'a str> {
        self.after_guess.then(|| prompts::continuation(line)).flatten().or_else(|| self.prompts.find(line))
    }

    /// The shell has shown this entered line, so it is done with the earlier ones too.
    fn accept(&mut self, number: usize, position: u32, prompt: &str, command: &str) {
        if let Some(guess) = self.entered[number].echo.and_then(|echo| self.guesses.get_mut(echo)) {
            guess.kind = Kind::Withdrawn;
        }
        self.forget_entered(number + 1);
        self.add_command(position, prompt, command);
    }

    fn forget_entered(&mut self, count: usize) {
        self.entered.drain(..count);
        self.echoed = self.echoed.saturating_sub(count);
    }

    fn add_command(&mut self, position: u32, prompt: &str, command: &str) {
        if self.after_guess && prompts::continuation(prompt).is_some() {
            return self.add(position, command, Kind::Continuation);
        }
        self.prompts.remember(prompt);
        if !command.trim().is_empty() {
            self.add(position, command.trim_start(), Kind::Command);
        }
    }

    fn add(&mut self, position: u32, text: &str, kind: Kind) {
        let (kept, rest) = text.trim_end().split_at(text.trim_end().floor_char_boundary(MAX_GUESS_BYTES));
        if !self.is_full() {
            self.guesses
                .push(Guess { position, text: [kept, if rest.is_empty() { "" } else { "…" }].concat(), kind });
        }
    }
}

/// All that follows the last line's worth of this prompt. A list of completions makes a shell print it again.
fn after_prompt<'a>(shown: &'a str, prompt: &str) -> Option<&'a str> {
    let starts = shown.rmatch_indices('\n').map(|(newline, _)| newline + 1).chain([0]);
    let has_bare_prompt = |rest: &&str| rest.is_empty() || rest.starts_with('\n');
    starts.map(|start| &shown[start..]).find_map(|line| {
        line.strip_prefix(prompt).or_else(|| line.strip_prefix(prompt.trim_end()).filter(has_bare_prompt))
    })
}
