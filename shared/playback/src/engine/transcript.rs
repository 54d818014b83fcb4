//! Writes down all text that appears on the screen.
//!
//! Text only ever appears on the cursor's row. So it is enough to copy that row when the cursor leaves it, which
//! makes the transcript, and also just before fresh text on it is written over, which completes the search.

use std::collections::HashMap;

use avt::parser::{EdScope, ElScope, Function};

use super::event_buffer::EventBuffer;
use super::screen::{Screen, push_cells};
use super::text::Text;
use crate::message::{Hit, MAX_LISTED};

const MAX_SETTLED_BYTES: usize = 320 << 20;
const MAX_OVERWRITTEN_BYTES: usize = 64 << 20;

pub struct TranscriptBuilder {
    settled: Text,
    overwritten: Text,
    /// The cursor's row has changed since it was last copied to `settled`.
    unsettled: bool,
    /// It also holds text that is in neither copy.
    unsaved: bool,
    /// The cursor has moved back over that text.
    rewound: bool,
    /// The last copy of each row of a full-screen program, which draws the same rows again and again.
    drawn: HashMap<usize, String>,
    row: String,
}

impl Default for TranscriptBuilder {
    fn default() -> Self {
        Self {
            settled: Text::new(MAX_SETTLED_BYTES),
            overwritten: Text::new(MAX_OVERWRITTEN_BYTES),
            unsettled: false,
            unsaved: false,
            rewound: false,
            drawn: HashMap::new(),
            row: String::new(),
        }
    }
}

impl TranscriptBuilder {
    /// Prints the character that is at `position` in the event buffer.
    #[inline]
    pub fn print(&mut self, screen: &mut Screen, position: u32, character: char) {
        if self.rewound {
            self.keep_for_search(screen, position);
        }
        let col = screen.cursor().col;
        if col + 1 < screen.cols() {
            screen.execute(Function::Print(character));
        } else {
            self.print_at_edge(screen, position, character);
        }
        self.unsettled = true;
        self.unsaved |= character != ' ';
    }

    /// Whether the character wraps shows only afterwards, when the row may have scrolled away.
    fn print_at_edge(&mut self, screen: &mut Screen, position: u32, character: char) {
        let cursor = screen.cursor();
        if cursor.col < screen.cols() && character.is_ascii() {
            return screen.execute(Function::Print(character));
        }
        self.row.clear();
        push_cells(&mut self.row, &screen.line(cursor.row).cells()[..cursor.col]);
        screen.execute(Function::Print(character));
        let wrapped = screen.cursor().col < cursor.col || screen.cursor().row != cursor.row;
        if wrapped && self.unsettled {
            self.settled.push(&self.row, position, false);
            self.unsaved = false;
        }
    }

    /// Executes any other function. Gives the work that watching it took.
    pub fn execute(&mut self, screen: &mut Screen, position: u32, function: Function) -> u64 {
        use Function::*;
        let (cursor, was_full_screen) = (screen.cursor(), screen.is_full_screen());
        match function {
            Sgr(_) => {}
            Lf | Nel if !was_full_screen && !self.unsettled && screen.written(cursor.row).is_empty() => {
                self.settled.push("", position, true);
            }
            Lf | Nel | Ri | Ris | Decaln | Su(_) | Sd(_) | Il(_) | Dl(_) | Ed(EdScope::All | EdScope::Above) => {
                self.settle(screen, position);
            }
            El(ElScope::All | ElScope::ToLeft) => self.keep_for_search(screen, position),
            El(_) | Ed(_) | Ech(_) | Dch(_) | Ich(_) if self.rewound => self.keep_for_search(screen, position),
            Rep(count) => {
                self.repeat(screen, position, count);
                return 0;
            }
            Cr | Bs | Ht | Cub(_) | Cuf(_) | Cha(_) | El(_) => {}
            _ if self.unsettled => return self.execute_unknown_move(screen, position, function),
            _ => {}
        }
        self.unsettled |= matches!(function, Dch(_) | Ich(_)) && !was_full_screen;
        screen.execute(function);
        self.rewound |= self.unsaved && screen.cursor().col < cursor.col;
        0
    }

    /// For the functions that may or may not take the cursor to another row or screen.
    fn execute_unknown_move(&mut self, screen: &mut Screen, position: u32, function: Function) -> u64 {
        let (cursor, was_full_screen) = (screen.cursor(), screen.is_full_screen());
        self.copy_row(screen);
        screen.execute(function);
        if (screen.cursor().row, screen.is_full_screen()) == (cursor.row, was_full_screen) {
            self.rewound |= self.unsaved && screen.cursor().col < cursor.col;
        } else {
            self.settle_copy(was_full_screen.then_some(cursor.row), position);
        }
        self.row.len() as u64
    }

    fn repeat(&mut self, screen: &mut Screen, position: u32, count: u16) {
        if self.rewound || screen.cursor().col + 2 * usize::from(count.max(1)) > screen.cols() {
            self.keep_for_search(screen, position);
        }
        screen.execute(Function::Rep(count));
        (self.unsettled, self.unsaved) = (true, true);
    }

    /// The cursor leaves its row.
    pub fn settle(&mut self, screen: &Screen, position: u32) {
        if self.unsettled {
            self.copy_row(screen);
            self.settle_copy(screen.is_full_screen().then_some(screen.cursor().row), position);
        }
    }

    fn settle_copy(&mut self, full_screen_row: Option<usize>, position: u32) {
        (self.unsettled, self.unsaved, self.rewound) = (false, false, false);
        let is_repeat = match full_screen_row {
            Some(row) => self.drawn.insert(row, self.row.clone()).as_ref() == Some(&self.row) || self.row.is_empty(),
            None => {
                self.drawn.clear();
                false
            }
        };
        if !is_repeat || self.settled.is_mid_line() {
            self.settled.push(&self.row, position, true);
        }
    }

    /// The row is about to lose text.
    pub fn keep_for_search(&mut self, screen: &Screen, position: u32) {
        if self.unsaved {
            self.copy_row(screen);
            self.overwritten.push(&self.row, position, true);
        }
        (self.unsaved, self.rewound) = (false, false);
    }

    fn copy_row(&mut self, screen: &Screen) {
        self.row.clear();
        push_cells(&mut self.row, screen.written(screen.cursor().row));
    }

    pub fn search(&self, query: &str, buffer: &EventBuffer) -> Vec<Hit> {
        let mut hits = self.settled.search(query);
        let overwritten = self.overwritten.search(query);
        hits.extend(overwritten.into_iter().map(|hit| Hit { overwritten: true, ..hit }));
        hits.sort_by_key(|hit| hit.position);
        // A line that was edited as it was typed is one hit, and not one for each correction.
        hits.dedup_by(|later, earlier| {
            let is_draft = earlier.overwritten && earlier.before == later.before;
            if is_draft {
                std::mem::swap(earlier, later);
            }
            is_draft
        });
        hits.truncate(MAX_LISTED);
        hits.iter_mut().for_each(|hit| hit.time = buffer.time_at(hit.position));
        hits
    }

    pub fn transcript(&self) -> impl Iterator<Item = &str> {
        self.settled.pages()
    }

    pub fn is_full(&self) -> bool {
        self.settled.is_full() || self.overwritten.is_full()
    }
}
