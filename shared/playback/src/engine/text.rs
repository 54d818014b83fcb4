//! Rows of text, each with the position in the event buffer at which it was on the screen.

use memchr::memmem::Finder;

use crate::message::{Hit, MAX_LISTED};

const PAGE_BYTES: usize = 256 << 10;
/// How much of its line a hit quotes, in characters.
const BEFORE: usize = 24;
const AFTER: usize = 120;

pub struct Text {
    pages: Vec<Page>,
    /// What the finished pages may still take.
    room: usize,
    last_position: u32,
}

/// It ends with a line, unless one line fills many pages.
#[derive(Default)]
struct Page {
    text: String,
    position_before: u32,
    /// For each row, its length and how far the position moved. A flood of short lines needs these to be small.
    rows: Vec<u8>,
}

impl Text {
    pub fn new(room: usize) -> Self {
        Self { pages: Vec::new(), room, last_position: 0 }
    }

    /// A row that does not end its line has wrapped, and the next one continues it.
    pub fn push(&mut self, row: &str, position: u32, ends_line: bool) {
        let limit = if self.is_mid_line() { 16 * PAGE_BYTES } else { PAGE_BYTES };
        if self.pages.last().is_none_or(|page| page.text.len() + row.len() >= limit) {
            self.turn_page();
        }
        let Some(page) = self.pages.last_mut().filter(|_| self.room > 0) else { return };
        page.text.push_str(row);
        page.text.extend(ends_line.then_some('\n'));
        push_number(&mut page.rows, row.len() as u32 + u32::from(ends_line));
        push_number(&mut page.rows, position.wrapping_sub(self.last_position));
        self.last_position = position;
    }

    fn turn_page(&mut self) {
        if let Some(page) = self.pages.last_mut() {
            page.rows.shrink_to_fit();
            self.room = self.room.saturating_sub(page.text.capacity() + page.rows.len());
        }
        if self.room > 0 {
            let text = String::with_capacity(PAGE_BYTES);
            self.pages.push(Page { text, position_before: self.last_position, rows: Vec::new() });
        }
    }

    pub fn is_mid_line(&self) -> bool {
        self.pages.last().and_then(|page| page.text.as_bytes().last()).is_some_and(|&last| last != b'\n')
    }

    pub fn is_full(&self) -> bool {
        self.room == 0
    }

    pub fn pages(&self) -> impl Iterator<Item = &str> {
        self.pages.iter().map(|page| page.text.as_str())
    }

    /// The first match in each row. The hits have no time yet.
    pub fn search(&self, query: &str) -> Vec<Hit> {
        let needle = fold(query);
        let finder = Finder::new(&needle);
        let mut hits: Vec<Hit> = Vec::new();
        for page in self.pages.iter().filter(|_| !needle.is_empty()) {
            let (mut rows, mut row_end, mut position) = (page.rows.iter().copied(), 0, page.position_before);
            for start in finder.find_iter(fold(&page.text).as_bytes()) {
                let end = start + needle.len();
                if end <= row_end {
                    continue;
                }
                while row_end < end {
                    row_end += take_number(&mut rows) as usize;
                    position = position.wrapping_add(take_number(&mut rows));
                }
                hits.push(quote(&page.text, start, end, position));
                if hits.len() == MAX_LISTED {
                    return hits;
                }
            }
        }
        hits
    }
}

fn quote(text: &str, start: usize, end: usize, position: u32) -> Hit {
    let earlier = text[..start].char_indices().rev().take_while(|&(_, character)| character != '\n').take(BEFORE);
    let from = earlier.last().map_or(start, |(offset, _)| offset);
    let ellipsis = if from == 0 || text[..from].ends_with('\n') { "" } else { "…" };
    Hit {
        time: 0,
        position,
        before: format!("{ellipsis}{}", text[from..start].trim_start()),
        matched: text[start..end].to_owned(),
        after: text[end..].chars().take_while(|&character| character != '\n').take(AFTER).collect(),
        overwritten: false,
        program: false,
    }
}

/// Lower case, with every character at the offset that it had.
pub fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.chars().map(fold_character).collect() }
}

pub fn fold_character(character: char) -> char {
    let lower = character.to_lowercase().next().unwrap_or(character);
    if lower.len_utf8() == character.len_utf8() { lower } else { character }
}

/// Seven bits to a byte, the lowest first. The top bit says that more follow.
fn push_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn take_number(bytes: &mut impl Iterator<Item = u8>) -> u32 {
    let mut number = 0;
    for (byte, shift) in bytes.zip((0..).step_by(7)) {
        number |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    number
}
