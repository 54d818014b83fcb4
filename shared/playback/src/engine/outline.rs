//! Puts the outline together: the reported commands, the guessed lines that none of them accounts for, and the
//! programs under both.

use std::collections::{HashMap, HashSet};

use super::event_buffer::EventBuffer;
use super::guess::{Guesser, Kind};
use super::programs::{MAX_TEXT_BYTES, Programs, printable};
use super::reported::{Command, Parent, Program, Reported};
use crate::message::{Item, MAX_LISTED, PROGRAMS_PER_PAGE, ProgramPage, Source};
use crate::named_programs;

/// A shell's report and the echo of the same command are at most this far apart, in time and in other commands.
const SAME_COMMAND_MILLIS: u32 = 2000;
const SAME_COMMAND_REACH: usize = 32;
/// A program can be reported this long before the echo of the line that started it.
const EARLY_PROGRAM_MILLIS: u32 = 100;
/// Past these, further entries show their programs only when unfolded, which keeps the page quick.
const MAX_PREVIEWED: usize = 2000;
const MAX_PREVIEWED_BYTES: usize = 1 << 20;
const NO_COMMAND: &str = "Programs of no known command";

#[derive(Default)]
pub struct Outline {
    entries: Vec<Entry>,
    /// How many events and guesses it was made from.
    made_from: usize,
    is_cut: bool,
}

struct Entry {
    item: Item,
    /// Indexes into the reported programs.
    programs: Vec<usize>,
}

impl Entry {
    fn new(time: u32, position: u32, source: Source, text: &str, cut: bool) -> Self {
        let (mut text, is_shortened) = printable(text, MAX_TEXT_BYTES);
        text.extend((cut || is_shortened).then_some('…'));
        let item = Item { time, position, text, marker: source == Source::Event, source, ..Item::default() };
        Self { item, programs: Vec::new() }
    }
}

impl Outline {
    /// Gives how many entries have stayed the same since the last call, and the others.
    pub fn update(&mut self, buffer: &EventBuffer, guesser: &Guesser, is_final: bool) -> (u32, Vec<Item>) {
        let sources = buffer.reported.events + guesser.guesses().len();
        // Each update starts afresh, so while a long recording arrives they come ever more rarely.
        if sources <= self.made_from + if is_final { 0 } else { self.made_from / 8 } {
            return (self.entries.len() as u32, Vec::new());
        }
        let mut entries = entries(buffer, guesser);
        self.is_cut = entries.len() > MAX_LISTED || guesser.is_full();
        entries.truncate(MAX_LISTED);
        let (mut previewed, mut bytes) = (0, 0);
        for Entry { item, programs } in &mut entries {
            let programs = Programs::new(&buffer.reported.programs, programs, item);
            let has_room = previewed < MAX_PREVIEWED && bytes < MAX_PREVIEWED_BYTES;
            (item.counts, item.programs) = (programs.counts(), if has_room { programs.preview() } else { Vec::new() });
            previewed += item.programs.len();
            bytes += item.programs.iter().map(|run| run.line.len()).sum::<usize>();
        }
        let kept = entries.iter().zip(&self.entries).take_while(|(new, old)| new.item == old.item).count();
        (self.entries, self.made_from) = (entries, sources);
        (kept as u32, self.entries[kept..].iter().map(|entry| entry.item.clone()).collect())
    }

    pub fn programs(&self, reported: &Reported, entry: u32, page: u32) -> Option<ProgramPage> {
        let Entry { item, programs } = self.entries.get(entry as usize)?;
        Some(ProgramPage { entry, page, programs: Programs::new(&reported.programs, programs, item).page(page) })
    }

    pub fn programs_at(&self, reported: &Reported, time: u32) -> Option<ProgramPage> {
        let last = reported.programs.partition_point(|program| program.time <= time).checked_sub(1);
        let number = last.filter(|&last| time - reported.programs[last].time <= 1)?;
        let find =
            |(entry, Entry { programs, .. }): (u32, &Entry)| Some((entry, programs.binary_search(&number).ok()?));
        let (entry, row) = (0..).zip(&self.entries).find_map(find)?;
        self.programs(reported, entry, row as u32 / PROGRAMS_PER_PAGE)
    }

    pub fn caveats(&self, reported: &Reported) -> Vec<String> {
        let has_guesses = self.entries.iter().any(|entry| entry.item.source == Source::Screen);
        let guessed = match (reported.started, reported.commands.is_empty() && has_guesses) {
            (false, _) => {
                Some("Guessed from the screen: this recording does not say what ran. Commands can be missing.")
            }
            (true, true) => Some("The commands are guessed from the screen, since the shell did not report them."),
            (true, false) => None,
        };
        let untraced =
            reported.untraced.as_ref().map(|why| format!("Programs were not traced: {}", printable(why, 500).0));
        guessed.map(str::to_owned).into_iter().chain(untraced).collect()
    }

    pub fn limit(&self) -> Option<String> {
        self.is_cut.then(|| {
            format!("The outline lists only the first {} commands. Search finds the rest.", self.entries.len())
        })
    }
}

/// In the order of their positions. There is one more than can be listed, if there are more.
fn entries(buffer: &EventBuffer, guesser: &Guesser) -> Vec<Entry> {
    let Reported { commands, programs, .. } = &buffer.reported;
    let listed = commands.iter().take(MAX_LISTED + 1).map(|command| {
        let mut entry = Entry::new(command.time, command.position, Source::Shell, &command.text, command.cut);
        entry.item.status = command.status;
        entry
    });
    let mut entries: Vec<_> = listed.collect();
    let mut gathering = HashMap::new();
    entries.extend(guesses(buffer, guesser));
    let guessed = entries.iter().enumerate().filter(|(_, entry)| entry.item.source == Source::Screen);
    let guessed: Vec<_> = guessed.map(|(number, _)| number).filter(|_| commands.is_empty()).collect();
    for (number, program) in programs.iter().enumerate() {
        let entry = match program.parent {
            Parent::Command(command) | Parent::Unknown(command) if command > MAX_LISTED => continue,
            Parent::Command(command) => command,
            Parent::Unknown(after) => guess_parent(&entries, &guessed, program).unwrap_or_else(|| {
                *gathering.entry(after).or_insert_with(|| {
                    entries.push(Entry::new(program.time, program.position, Source::NoCommand, NO_COMMAND, false));
                    entries.len() - 1
                })
            }),
        };
        entries[entry].programs.push(number);
    }
    entries.sort_by_key(|entry| entry.item.position);
    entries
}

/// With a shell that reports nothing, a program goes under the last guessed line before it.
fn guess_parent(entries: &[Entry], guessed: &[usize], program: &Program) -> Option<usize> {
    let (earlier, later) =
        guessed.split_at(guessed.partition_point(|&at| entries[at].item.position < program.position));
    let names_it = |at: &&usize| named_programs(&entries[**at].item.text).any(|name| name == program.name());
    let next = later.first().filter(|&&at| entries[at].item.time <= program.time.saturating_add(EARLY_PROGRAM_MILLIS));
    next.filter(names_it).filter(|_| earlier.last().filter(names_it).is_none()).or(earlier.last()).copied()
}

/// The markers, and the guessed lines that no shell reported.
fn guesses(buffer: &EventBuffer, guesser: &Guesser) -> Vec<Entry> {
    let mut lines = guesser.guesses().iter().filter(|guess| guess.kind != Kind::Withdrawn).peekable();
    // Each command accounts for one guess at most.
    let (mut entries, mut matched) = (Vec::new(), HashSet::new());
    while let Some(first) = lines.next().filter(|_| entries.len() <= MAX_LISTED) {
        let (mut text, mut end) = (first.text.clone(), first.position);
        while let Some(next) = lines.next_if(|next| next.kind == Kind::Continuation && first.kind != Kind::Marker) {
            (text, end) = (text + "\n" + &next.text, next.position);
        }
        let source = match first.kind {
            Kind::Marker => Source::Event,
            Kind::Command => Source::Screen,
            _ => Source::Input,
        };
        let (time, commands) = (buffer.time_at(first.position), &buffer.reported.commands);
        let times = time.saturating_sub(SAME_COMMAND_MILLIS)..=buffer.time_at(end).saturating_add(SAME_COMMAND_MILLIS);
        let from = commands.partition_point(|command| command.position < end).saturating_sub(SAME_COMMAND_REACH);
        let mut near = (from..).zip(&commands[from..]).take(2 * SAME_COMMAND_REACH);
        let is_reported = source != Source::Event
            && near.any(|(number, command)| {
                times.contains(&command.time) && is_same(&first.text, command) && matched.insert(number)
            });
        if !is_reported && !text.trim().is_empty() {
            entries.push(Entry::new(time, first.position, source, text.trim_end(), false));
        }
    }
    entries
}

/// Whether the command starts with the guess's first line. bash rewrites spaces and separators, so they don't count.
fn is_same(guess: &str, command: &Command) -> bool {
    let counts = |character: &char| !character.is_whitespace() && !matches!(character, ';' | '\\' | '…');
    let mut guessed = guess.lines().next().unwrap_or_default().chars().filter(counts).peekable();
    let mut reported = command.text.chars().filter(counts);
    guessed.peek().is_some() && guessed.all(|character| reported.next() == Some(character))
}
