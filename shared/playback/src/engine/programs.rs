//! The programs under one entry of the outline.

use std::collections::{HashMap, HashSet};

use super::reported::Program;
use crate::message::{Counts, Item, PROGRAMS_PER_PAGE, Run, Source};
use crate::named_programs;

/// How many an entry shows before it is unfolded.
const SHOWN: usize = 6;

/// `numbers` are indexes into `all`, in order.
pub struct Programs<'a> {
    all: &'a [Program],
    numbers: &'a [usize],
    named: HashSet<&'a str>,
}

impl<'a> Programs<'a> {
    pub fn new(all: &'a [Program], numbers: &'a [usize], entry: &'a Item) -> Self {
        let has_names = entry.source != Source::NoCommand && !numbers.is_empty();
        Self { all, numbers, named: named_programs(if has_names { &entry.text } else { "" }).collect() }
    }

    fn iter(&self) -> impl Iterator<Item = &'a Program> {
        self.numbers.iter().map(|&number| &self.all[number])
    }

    fn is_named(&self, program: &Program) -> bool {
        self.named.contains(program.name())
    }

    pub fn counts(&self) -> Counts {
        self.iter().fold(Counts::default(), |sum, program| Counts {
            ran: sum.ran.saturating_add(program.count()),
            unnamed: sum.unnamed.saturating_add(if self.is_named(program) { 0 } else { program.count() }),
            omitted: sum.omitted.saturating_add(program.omitted),
            rows: sum.rows + 1,
        })
    }

    /// All of a few. Of many, the first of each name, so that one program cannot hide behind a loop of others.
    pub fn preview(&self) -> Vec<Run> {
        if self.numbers.len() <= SHOWN {
            return self.page(0);
        }
        let mut kinds = HashMap::new();
        for program in self.iter() {
            kinds.entry((program.name(), program.omitted > 0)).or_insert((program, 0)).1 += 1;
        }
        let mut kinds: Vec<_> = kinds.into_values().collect();
        kinds.sort_by_key(|&(first, count)| (self.is_named(first), count, first.position));
        kinds.truncate(SHOWN);
        kinds.sort_by_key(|(first, _)| first.position);
        kinds.into_iter().map(|(first, _)| self.run(first)).collect()
    }

    pub fn page(&self, page: u32) -> Vec<Run> {
        let numbers = self.numbers.chunks(PROGRAMS_PER_PAGE as usize).nth(page as usize).unwrap_or_default();
        numbers.iter().map(|&number| self.run(&self.all[number])).collect()
    }

    fn run(&self, program: &Program) -> Run {
        let Program { time, position, cut, omitted, .. } = *program;
        let (line, is_shortened) = printable(&program.line, MAX_TEXT_BYTES);
        Run { time, position, line, unnamed: !self.is_named(program), cut: cut || is_shortened, omitted }
    }
}

/// More than a supervisor reports of a command.
pub const MAX_TEXT_BYTES: usize = 32 << 10;

/// The start of a text with its control characters spelled out, and whether there was more.
pub fn printable(text: &str, bytes: usize) -> (String, bool) {
    let mut shown = String::new();
    for character in text[..text.floor_char_boundary(bytes)].chars() {
        match character.is_control() && !matches!(character, '\n' | '\t') {
            true => shown += &format!("\\x{:02x}", u32::from(character)),
            false => shown.push(character),
        }
    }
    (shown, text.len() > bytes)
}
