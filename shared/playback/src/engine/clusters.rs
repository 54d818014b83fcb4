//! Characters with combining marks, in an emulator whose cells hold one code point each.
//!
//! Such a cell holds a stand-in: an unused code point of the same width, which this table turns back into the text.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use unicode_width::UnicodeWidthChar;

/// For private use, and one cell wide.
const NARROW: RangeInclusive<char> = '\u{108000}'..='\u{10fffd}';
/// Not assigned, and two cells wide.
const WIDE: RangeInclusive<char> = '\u{38000}'..='\u{3fffd}';
const MAX_CLUSTER_BYTES: usize = 32;

/// Clones share the table, so all screens of one recording agree on it.
#[derive(Clone, Default)]
pub struct Clusters(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    texts: HashMap<char, String>,
    stand_ins: HashMap<String, char>,
    narrow: usize,
    wide: usize,
}

impl Clusters {
    /// The stand-in for a character, or a stand-in, with one more mark. `None` if there is no room for it.
    pub fn with_mark(&self, base: char, mark: char) -> Option<char> {
        let mut text = String::new();
        self.push(&mut text, base);
        text.push(mark);
        self.stand_in(text, base)
    }

    /// What a cell holds for a printed character. One that is in a range of stand-ins needs a stand-in itself.
    pub fn escape(&self, character: char) -> char {
        match is_stand_in(character) {
            true => self.stand_in(character.into(), character).unwrap_or(char::REPLACEMENT_CHARACTER),
            false => character,
        }
    }

    /// Adds the text of what a cell holds.
    #[inline]
    pub fn push(&self, text: &mut String, held: char) {
        if is_stand_in(held) { text.push_str(self.table().texts.get(&held).map_or("", |t| t)) } else { text.push(held) }
    }

    fn stand_in(&self, text: String, as_wide_as: char) -> Option<char> {
        let table = &mut *self.table();
        if text.len() > MAX_CLUSTER_BYTES || table.stand_ins.contains_key(&text) {
            return table.stand_ins.get(&text).copied();
        }
        let (mut range, used) =
            if as_wide_as.width() == Some(2) { (WIDE, &mut table.wide) } else { (NARROW, &mut table.narrow) };
        let stand_in = range.nth(*used)?;
        *used += 1;
        table.texts.insert(stand_in, text.clone());
        table.stand_ins.insert(text, stand_in);
        Some(stand_in)
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[inline]
pub fn is_stand_in(character: char) -> bool {
    character >= *WIDE.start() && (character <= *WIDE.end() || NARROW.contains(&character))
}

/// Whether it takes no cell, and belongs to the character before it.
pub fn is_mark(character: char) -> bool {
    character.width() == Some(0)
}
