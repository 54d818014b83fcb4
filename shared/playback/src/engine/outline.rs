//! Finds the commands. Keystrokes only say when to look: the text is what stood after the prompt when the shell
//! took the line. So history recall and completion come out right, and what was not echoed never shows.

use avt::parser::Function;

use super::event_buffer::EventBuffer;
use super::screen::{Screen, push_cells};
use crate::message::{Item, MAX_LISTED};

const MAX_ITEM_CHARS: usize = 2000;
const REMEMBERED_PROMPTS: usize = 16;
const PROMPT_ENDINGS: [char; 7] = [' ', '$', '#', '%', '>', ':', '❯'];
const INTERRUPT: char = '\x03';

#[derive(Default)]
pub struct Outline {
    items: Vec<Item>,
    /// What has stood before the cursor when someone began to type. The latest is last.
    prompts: Vec<String>,
    has_input: bool,
    /// Enters that no command has answered yet. A paste brings several.
    enters: usize,
    typing: Typing,
    /// The cursor was past the last column at the latest carriage return.
    returned_from_edge: bool,
}

#[derive(Default, PartialEq, Eq)]
enum Typing {
    #[default]
    NotOnThisLine,
    AtPrompt,
    Elsewhere,
}

impl Outline {
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    pub fn is_full(&self) -> bool {
        self.items.len() == MAX_LISTED
    }

    pub fn marker(&mut self, buffer: &EventBuffer, position: u32, label: &str) {
        self.add(buffer, position, label, true);
    }

    pub fn input(&mut self, screen: &Screen, buffer: &EventBuffer, position: u32, keys: &str) {
        self.has_input = true;
        if screen.is_full_screen() {
            return;
        }
        if self.typing == Typing::NotOnThisLine {
            self.begin_line(screen);
        }
        if keys.contains(INTERRUPT) {
            self.enters = 0;
        }
        let keys = keys.rsplit(INTERRUPT).next().unwrap_or_default();
        self.enters += keys.matches(['\r', '\n']).count() - keys.matches("\r\n").count();
        // A command that ends in the last column has its line break already, and BusyBox prints no other.
        if keys == "\r" && self.typing == Typing::AtPrompt && screen.cursor().col == 0 {
            self.end_line(screen, buffer, position);
        }
    }

    fn begin_line(&mut self, screen: &Screen) {
        let cursor = screen.cursor();
        let mut before = String::new();
        push_cells(&mut before, &screen.line(cursor.row).cells()[..cursor.col]);
        self.typing = Typing::AtPrompt;
        if self.after_known_prompt(&before).is_some() {
            // The shell is waiting, so it has dealt with every earlier line.
            self.enters = 0;
        } else if before.ends_with(PROMPT_ENDINGS) && !before.trim().is_empty() {
            self.prompts.drain(..self.prompts.len().saturating_sub(REMEMBERED_PROMPTS));
            self.prompts.push(before);
        } else {
            self.typing = Typing::Elsewhere;
        }
    }

    /// Sees each function other than printing, before it is executed.
    pub fn before(&mut self, screen: &Screen, buffer: &EventBuffer, position: u32, function: &Function) {
        match function {
            Function::Cr if screen.cursor().col > 0 => self.returned_from_edge = screen.cursor().col == screen.cols(),
            // BusyBox breaks a long command with line feeds of its own.
            Function::Lf if std::mem::take(&mut self.returned_from_edge) => {}
            Function::Lf if !screen.is_full_screen() => self.end_line(screen, buffer, position),
            _ => {}
        }
    }

    fn end_line(&mut self, screen: &Screen, buffer: &EventBuffer, position: u32) {
        let typed_at_prompt = std::mem::take(&mut self.typing) == Typing::AtPrompt;
        if (self.has_input && self.enters == 0) || self.is_full() {
            return;
        }
        if let Some(command) = self.command(screen, typed_at_prompt) {
            self.enters = self.enters.saturating_sub(1);
            self.add(buffer, position, &command, false);
        }
    }

    /// Reads back from the cursor's row to the prompt, through rows that the command fills.
    fn command(&self, screen: &Screen, typed_at_prompt: bool) -> Option<String> {
        let last = screen.cursor().row;
        let has_sign = || screen.line(last).cells().iter().any(|cell| matches!(cell.char(), '$' | '#'));
        // Without keystrokes every line comes here, and few have a prompt.
        if !self.has_input && !has_sign() {
            return None;
        }
        // The last cell may be a space, or be left empty for a wide character.
        let is_filled = |row: &usize| screen.written(*row).len() + 2 >= screen.cols();
        let may_be_long = typed_at_prompt || self.enters > 0;
        let first = (0..last).rev().take_while(|row| may_be_long && is_filled(row)).last().unwrap_or(last);
        let text_from = |start: usize, end: usize| {
            let mut text = String::new();
            (start..=end).for_each(|row| push_cells(&mut text, screen.line(row).cells()));
            text
        };
        for row in (first..=last).rev() {
            let start = text_from(row, row);
            let usual = || after_usual_prompt(&start).filter(|_| !typed_at_prompt);
            if let Some(rest) = self.after_known_prompt(&start).or_else(usual) {
                return Some(rest.to_owned() + &text_from(row + 1, last));
            }
        }
        (typed_at_prompt && first == 0 && last > 0).then(|| format!("…{}", text_from(0, last)))
    }

    fn after_known_prompt<'a>(&self, line: &'a str) -> Option<&'a str> {
        self.prompts.iter().rev().find_map(|prompt| line.strip_prefix(prompt.as_str()))
    }

    fn add(&mut self, buffer: &EventBuffer, position: u32, text: &str, marker: bool) {
        let mut characters = text.trim().chars().filter(|character| !character.is_control());
        let mut text: String = characters.by_ref().take(MAX_ITEM_CHARS).collect();
        text.extend(characters.next().map(|_| '…'));
        if !text.is_empty() && !self.is_full() {
            self.items.push(Item { time: buffer.time_at(position), position, text, marker });
        }
    }
}

/// For a prompt at which nobody was seen to type: at most two words, then `$ ` or `# `.
fn after_usual_prompt(line: &str) -> Option<&str> {
    let sign = memchr::memchr2(b'$', b'#', line.as_bytes())?;
    let (prompt, rest) = (&line[..sign], line[sign + 1..].strip_prefix(' ')?);
    let is_comment = line[sign..].starts_with('#') && !prompt.contains(['@', '/', '~']);
    (!is_comment && !prompt.starts_with(' ') && prompt.split_whitespace().count() <= 2).then_some(rest)
}
