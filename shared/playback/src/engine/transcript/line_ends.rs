//! Decides when a line on the shell's screen is final. Then it joins the transcript, and may be guessed a command.

use super::TranscriptBuilder;
use crate::engine::guess::Guesser;
use crate::engine::screen::{Screen, wraps};
use tower_rules::terminal::Size;

impl TranscriptBuilder {
    /// Comes before a line feed. `returns` counts the carriage returns from the edge. Gives the work that it took.
    pub(super) fn line_feed(&mut self, screen: &Screen, guesser: &mut Guesser, position: u32, returns: u8) -> u64 {
        let row = screen.cursor().row;
        self.drawn.clear();
        self.unsettled = self.unsettled || screen.written(row).is_empty();
        if self.open.is_empty() && returns == 0 && !guesser.is_editing() {
            if self.unsettled {
                self.copy_row(screen);
                self.settled.push(&self.row, position, true);
                guesser.line_ended(position, &self.row);
            }
            (self.unsettled, self.unsaved, self.rewound) = (false, false, false);
            return 0;
        }
        let work = self.keep_open(screen, position);
        let at_edge = if returns > 0 { self.open.text() } else { String::new() };
        if returns > 0 && guesser.continues(&at_edge, returns > 1) {
            self.open.set_continues(row);
        } else if !guesser.is_editing() && !self.open.has_text_from(row + 1) {
            self.end_lines(guesser, row + 1, position);
        }
        work + at_edge.len() as u64
    }

    /// Comes after a line feed or a wrap from the row `from`.
    pub(super) fn moved_down(&mut self, screen: &Screen, guesser: &mut Guesser, from: usize) {
        let scrolled = screen.cursor().row == from;
        if scrolled {
            self.open.scroll();
        }
        // Where only a part of the screen scrolls, the rows can no longer be told apart.
        if self.open.is_full() || (scrolled && from + 1 < screen.size().rows.into() && !self.open.is_empty()) {
            guesser.overflowed(|| self.open.text());
            self.open.close(true, &mut self.settled);
        }
    }

    /// A command that ends in the last column has its line break already, and BusyBox and fish print no other.
    pub fn enter_pressed(&mut self, screen: &Screen, guesser: &mut Guesser, position: u32) {
        let row = screen.cursor().row;
        let is_untouched = screen.cursor().col == 0 && !self.unsettled && !self.open.has_text_from(row);
        if is_untouched && !self.open.text_before(row).is_empty() {
            self.end_lines(guesser, row, position);
        }
    }

    /// bash and fish say that they have stopped reading only after their line feed.
    pub fn editor_ended(&mut self, screen: &Screen, guesser: &mut Guesser, position: u32) {
        let row = screen.cursor().row;
        if screen.written(row).is_empty() && !self.open.has_text_from(row) {
            self.end_lines(guesser, row, position);
        }
    }

    /// Ends the open lines above this row. The rows from it down are blank.
    fn end_lines(&mut self, guesser: &mut Guesser, row: usize, position: u32) {
        self.open.erase_from(row, &mut self.overwritten);
        if !self.open.is_empty() {
            guesser.line_ended(position, &self.open.text());
            self.open.close(false, &mut self.settled);
        }
    }

    /// A resize moves the rows. A command that is being edited is read from the screen again, and stays open.
    pub fn resize(&mut self, screen: &mut Screen, guesser: &Guesser, position: u32, size: Size) {
        self.keep_for_search(screen, position);
        let is_draft = guesser.is_editing() && !screen.is_full_screen();
        let is_draft = is_draft && (self.open.is_empty() || self.open.is_one_line_into(screen.cursor().row));
        self.open.close(!is_draft, if is_draft { &mut self.overwritten } else { &mut self.settled });
        screen.resize(size);
        if is_draft {
            self.unsettled = true;
            for row in (0..screen.cursor().row).rev().take_while(|&row| wraps(screen.line(row))) {
                self.copy_whole_row(screen, row);
                self.open.put(row, &self.row, position + 1, true, &mut self.overwritten);
            }
        }
    }
}
