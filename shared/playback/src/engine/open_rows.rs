//! Rows that the cursor has left and may come back to, as it does in a command that wraps or has several lines.

use super::text::Text;

/// More than this are written down as they are.
const MAX_ROWS: usize = 256;

#[derive(Default)]
pub struct OpenRows {
    /// From the top down.
    rows: Vec<Row>,
    /// How often the screen has scrolled.
    scrolled: u64,
}

struct Row {
    /// Its row on the screen, plus `scrolled`.
    number: u64,
    /// With the spaces at its end.
    text: String,
    /// When it was on the screen.
    position: u32,
    /// The next row is part of the same line.
    continues: bool,
}

impl OpenRows {
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.rows.len() >= MAX_ROWS
    }

    pub fn scroll(&mut self) {
        self.scrolled += 1;
    }

    fn find(&self, row: usize) -> Result<usize, usize> {
        self.rows.binary_search_by_key(&(self.scrolled + row as u64), |row| row.number)
    }

    /// Where a row of the screen is, or would be.
    fn place(&self, row: usize) -> usize {
        self.find(row).unwrap_or_else(|place| place)
    }

    pub fn has(&self, row: usize) -> bool {
        self.find(row).is_ok()
    }

    pub fn continues(&self, row: usize) -> bool {
        self.find(row).is_ok_and(|at| self.rows[at].continues)
    }

    pub fn set_continues(&mut self, row: usize) {
        if let Ok(at) = self.find(row) {
            self.rows[at].continues = true;
        }
    }

    pub fn has_text_from(&self, row: usize) -> bool {
        self.rows[self.place(row)..].iter().any(|row| !row.text.trim_end().is_empty())
    }

    /// Stores a row. What it held before goes to `overwritten`.
    pub fn put(&mut self, row: usize, text: &str, position: u32, continues: bool, overwritten: &mut Text) {
        let mut new = Row { number: self.scrolled + row as u64, text: text.to_owned(), position, continues };
        match self.find(row) {
            Err(at) => self.rows.insert(at, new),
            Ok(at) => {
                let old = &self.rows[at];
                if text.trim_end() == old.text.trim_end() {
                    new.position = old.position;
                } else if !text.starts_with(old.text.trim_end()) {
                    self.keep_for_search(row, &old.text, old.position, overwritten);
                }
                self.rows[at] = new;
            }
        }
    }

    /// Writes down a version of a row, with its neighbours in the line, since a match may cross an edge.
    pub fn keep_for_search(&self, row: usize, text: &str, position: u32, overwritten: &mut Text) {
        let before = self.line_before(row).last();
        let after = self.find(row + 1).ok().filter(|_| self.continues(row)).map(|at| &self.rows[at]);
        let [start, end] = [before, after].map(|row| row.map_or("", |row| &row.text));
        let position = before.into_iter().chain(after).map(|row| row.position).fold(position, u32::max);
        overwritten.push([start, text, end].concat().trim_end(), position, true);
    }

    /// The rows from this one down are about to be erased.
    pub fn erase_from(&mut self, row: usize, overwritten: &mut Text) {
        let at = self.place(row);
        if self.has_text_from(row) {
            write(&self.rows[at - self.line_before(row).len()..], false, overwritten);
        }
        self.rows.truncate(at);
    }

    /// The rows of the same line that are above this one.
    fn line_before(&self, row: usize) -> &[Row] {
        let above = &self.rows[..self.place(row)];
        let numbers = (0..self.scrolled + row as u64).rev();
        let count = above.iter().rev().zip(numbers).take_while(|(row, number)| row.continues && row.number == *number);
        &above[above.len() - count.count()..]
    }

    pub fn text_before(&self, row: usize) -> String {
        self.line_before(row).iter().map(|row| row.text.as_str()).collect()
    }

    /// Whether the row above runs into this one only through blanks, as zsh and fish make it do before a prompt.
    pub fn is_padded_before(&self, row: usize) -> bool {
        self.line_before(row).last().is_some_and(|row| row.text.ends_with("   "))
    }

    /// Whether all rows are one line, which runs into this row.
    pub fn is_one_line_into(&self, row: usize) -> bool {
        !self.is_empty() && self.line_before(row).len() == self.place(row)
    }

    /// The lines, without the spaces at their ends.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for (row, ends_line) in with_ends(&self.rows, false) {
            text += &row.text;
            if ends_line {
                text.truncate(text.trim_end_matches(' ').len());
                text.push('\n');
            }
        }
        text.pop();
        text
    }

    /// Writes all rows down. With `mid_line`, the last one runs into a row that will follow.
    pub fn close(&mut self, mid_line: bool, to: &mut Text) {
        write(&self.rows, mid_line, to);
        self.rows.clear();
    }
}

/// Each row, and whether its line ends with it.
fn with_ends(rows: &[Row], mid_line: bool) -> impl Iterator<Item = (&Row, bool)> {
    rows.iter().enumerate().map(move |(at, row)| {
        let is_followed = rows.get(at + 1).map_or(mid_line, |next| next.number == row.number + 1);
        (row, !(row.continues && is_followed))
    })
}

fn write(rows: &[Row], mid_line: bool, to: &mut Text) {
    let mut position = 0;
    for (row, ends_line) in with_ends(rows, mid_line) {
        // A match that crosses an edge was on the screen once both rows were.
        position = row.position.max(position);
        to.push(if ends_line { row.text.trim_end_matches(' ') } else { &row.text }, position, ends_line);
        position *= u32::from(!ends_line);
    }
}
