//! Writes down all text that appears on the screen.
//!
//! Text only ever appears on the cursor's row. So it is enough to copy that row when the cursor leaves it, which
//! makes the transcript, and also just before fresh text on it is written over, which completes the search.
//! A line that wraps or is being edited waits in [`OpenRows`], so that only its last version is in the transcript.

mod line_ends;

use std::collections::HashMap;

use avt::parser::{EdScope, ElScope, Function};

use super::guess::Guesser;
use super::open_rows::OpenRows;
use super::screen::{Screen, wraps};
use super::text::Text;
use crate::message::Hit;

const MAX_SETTLED_BYTES: usize = 320 << 20;
const MAX_OVERWRITTEN_BYTES: usize = 64 << 20;

pub struct TranscriptBuilder {
    settled: Text,
    overwritten: Text,
    open: OpenRows,
    /// The cursor's row has changed since it was last copied to `settled` or `open`.
    unsettled: bool,
    /// It also holds text that is in no copy.
    unsaved: bool,
    /// The cursor has moved back over that text.
    rewound: bool,
    /// Carriage returns in a row, of which the first came from past the last column.
    returns_from_edge: u8,
    /// The last copy of each row of a full-screen program, which draws the same rows again and again.
    drawn: HashMap<usize, String>,
    row: String,
}

impl Default for TranscriptBuilder {
    fn default() -> Self {
        Self {
            settled: Text::new(MAX_SETTLED_BYTES),
            overwritten: Text::new(MAX_OVERWRITTEN_BYTES),
            open: OpenRows::default(),
            unsettled: false,
            unsaved: false,
            rewound: false,
            returns_from_edge: 0,
            drawn: HashMap::new(),
            row: String::new(),
        }
    }
}

impl TranscriptBuilder {
    /// Prints the character that is at `position` in the event buffer.
    #[inline]
    pub fn print(&mut self, screen: &mut Screen, guesser: &mut Guesser, position: u32, character: char) {
        if self.rewound {
            self.keep_for_search(screen, position);
        }
        let col = screen.cursor().col;
        if col + 1 < screen.cols() {
            screen.execute(Function::Print(character));
        } else {
            self.print_at_edge(screen, guesser, position, character);
        }
        (self.unsettled, self.returns_from_edge) = (true, 0);
        self.unsaved |= character != ' ';
    }

    /// Whether the character wraps shows only afterwards, when the row may have scrolled away.
    fn print_at_edge(&mut self, screen: &mut Screen, guesser: &mut Guesser, position: u32, character: char) {
        let cursor = screen.cursor();
        if cursor.col < screen.cols() && character.is_ascii() {
            return screen.execute(Function::Print(character));
        }
        self.row.clear();
        screen.push_text(&mut self.row, &screen.line(cursor.row).cells()[..cursor.col]);
        screen.execute(Function::Print(character));
        if screen.cursor().col >= cursor.col && screen.cursor().row == cursor.row {
            return;
        }
        if screen.is_full_screen() && self.unsettled {
            self.settled.push(&self.row, position, false);
        } else if self.unsettled || self.open.has(cursor.row) {
            self.open.put(cursor.row, &self.row, position, true, &mut self.overwritten);
        }
        self.unsaved = false;
        self.moved_down(screen, guesser, cursor.row);
    }

    /// Executes any other function. Gives the work that watching it took.
    pub fn execute(&mut self, screen: &mut Screen, guesser: &mut Guesser, position: u32, function: Function) -> u64 {
        use Function::*;
        let (cursor, is_shell) = (screen.cursor(), !screen.is_full_screen());
        let returns = std::mem::take(&mut self.returns_from_edge);
        match function {
            Sgr(_) => {}
            Lf | Nel if is_shell => {
                let work = self.line_feed(screen, guesser, position, returns);
                screen.execute(function);
                self.moved_down(screen, guesser, cursor.row);
                return work;
            }
            Cuu(_) | Cud(_) | Cnl(_) | Cpl(_) if is_shell => {
                let work = self.keep_open(screen, position);
                screen.execute(function);
                return work;
            }
            Lf | Nel | Ri | Ris | Decaln | Su(_) | Sd(_) | Il(_) | Dl(_) | Ed(EdScope::All | EdScope::Above) => {
                self.settle(screen, position);
            }
            El(_) | Ed(_) => self.erase(screen, guesser, position, &function),
            Ech(_) | Dch(_) | Ich(_) if self.rewound => self.keep_for_search(screen, position),
            Rep(count) => {
                self.repeat(screen, position, count);
                return 0;
            }
            Cr if returns > 0 || cursor.col == screen.cols() => self.returns_from_edge = returns.saturating_add(1),
            Cr | Bs | Ht | Cub(_) | Cuf(_) | Cha(_) => {}
            _ if self.unsettled || !self.open.is_empty() => {
                let is_edit = matches!(function, Dch(_) | Ich(_));
                let work = self.execute_unknown_move(screen, position, function);
                self.unsettled |= is_edit;
                return work;
            }
            _ => {}
        }
        self.unsettled |= matches!(function, Dch(_) | Ich(_)) && is_shell;
        screen.execute(function);
        self.rewound |= self.unsaved && screen.cursor().col < cursor.col;
        0
    }

    fn erase(&mut self, screen: &Screen, guesser: &Guesser, position: u32, function: &Function) {
        let cursor = screen.cursor();
        if self.rewound || matches!(function, Function::El(ElScope::All | ElScope::ToLeft)) {
            self.keep_for_search(screen, position);
        }
        if matches!(function, Function::Ed(EdScope::Below)) {
            self.open.erase_from(cursor.row + 1, &mut self.overwritten);
        }
        if cursor.col == 0 && !guesser.is_editing() && self.open.is_padded_before(cursor.row) {
            self.open.close(false, &mut self.settled);
        }
    }

    /// For the functions that may or may not take the cursor to another row or screen.
    fn execute_unknown_move(&mut self, screen: &mut Screen, position: u32, function: Function) -> u64 {
        let (cursor, was_full_screen) = (screen.cursor(), screen.is_full_screen());
        self.copy_row(screen);
        screen.execute(function);
        if (screen.cursor().row, screen.is_full_screen()) == (cursor.row, was_full_screen) {
            self.rewound |= self.unsaved && screen.cursor().col < cursor.col;
        } else {
            self.settle_copy(cursor.row, was_full_screen, position);
        }
        screen.cols() as u64
    }

    fn repeat(&mut self, screen: &mut Screen, position: u32, count: u16) {
        let may_wrap = screen.cursor().col + 2 * usize::from(count.max(1)) > screen.cols();
        if self.rewound || may_wrap {
            self.keep_for_search(screen, position);
        }
        if may_wrap {
            self.open.close(true, &mut self.settled);
        }
        screen.execute(Function::Rep(count));
        (self.unsettled, self.unsaved) = (true, true);
    }

    /// The cursor leaves its row, and will not come back to edit a line.
    pub fn settle(&mut self, screen: &Screen, position: u32) {
        if self.unsettled || !self.open.is_empty() {
            self.copy_row(screen);
            self.settle_copy(screen.cursor().row, screen.is_full_screen(), position);
        }
    }

    fn settle_copy(&mut self, row: usize, is_full_screen: bool, position: u32) {
        let unsettled = self.unsettled;
        (self.unsettled, self.unsaved, self.rewound) = (false, false, false);
        if is_full_screen {
            let is_repeat = self.drawn.insert(row, self.row.clone()).as_ref() == Some(&self.row) || self.row.is_empty();
            if !is_repeat || self.settled.is_mid_line() {
                self.settled.push(&self.row, position, true);
            }
            return;
        }
        self.drawn.clear();
        if unsettled || self.open.has(row) {
            self.open.put(row, &self.row, position, self.open.continues(row), &mut self.overwritten);
        }
        self.open.close(false, &mut self.settled);
    }

    /// The cursor leaves its row, and may come back. Gives the work that this took.
    fn keep_open(&mut self, screen: &Screen, position: u32) -> u64 {
        let row = screen.cursor().row;
        if !self.unsettled && !self.open.has(row) {
            return 0;
        }
        let continues = self.open.continues(row) && (screen.is_filled(row) || wraps(screen.line(row)));
        self.copy_whole_row(screen, row);
        self.open.put(row, &self.row, position, continues, &mut self.overwritten);
        (self.unsettled, self.unsaved, self.rewound) = (false, false, false);
        screen.cols() as u64
    }

    /// The row is about to lose text.
    fn keep_for_search(&mut self, screen: &Screen, position: u32) {
        if self.unsaved && self.open.is_empty() {
            self.copy_row(screen);
            self.overwritten.push(&self.row, position, true);
        } else if self.unsaved {
            self.copy_whole_row(screen, screen.cursor().row);
            self.open.keep_for_search(screen.cursor().row, &self.row, position, &mut self.overwritten);
        }
        (self.unsaved, self.rewound) = (false, false);
    }

    fn copy_row(&mut self, screen: &Screen) {
        self.row.clear();
        screen.push_text(&mut self.row, screen.written(screen.cursor().row));
    }

    fn copy_whole_row(&mut self, screen: &Screen, row: usize) {
        self.row.clear();
        screen.push_text(&mut self.row, screen.line(row).cells());
    }

    /// The cursor's line before the cursor, and its row from there on.
    pub fn around_cursor(&self, screen: &Screen) -> (String, String) {
        let cursor = screen.cursor();
        let (left, right) = screen.line(cursor.row).cells().split_at(cursor.col);
        let (mut before, mut after) = (self.open.text_before(cursor.row), String::new());
        screen.push_text(&mut before, left);
        screen.push_text(&mut after, right);
        (before, after)
    }

    /// In the order of their positions. The hits have no time yet.
    pub fn search(&self, query: &str) -> Vec<Hit> {
        let mut hits = self.settled.search(query);
        let overwritten = self.overwritten.search(query);
        hits.extend(overwritten.into_iter().map(|hit| Hit { overwritten: true, ..hit }));
        hits.sort_by_key(|hit| (hit.position, !hit.overwritten));
        // A line that was edited as it was typed is one hit, and not one for each correction.
        hits.dedup_by(|later, earlier| {
            let is_draft = earlier.overwritten && earlier.before == later.before;
            if is_draft {
                std::mem::swap(earlier, later);
            }
            is_draft
        });
        hits
    }

    pub fn transcript(&self) -> impl Iterator<Item = &str> {
        self.settled.pages()
    }

    pub fn is_full(&self) -> bool {
        self.settled.is_full() || self.overwritten.is_full()
    }
}
