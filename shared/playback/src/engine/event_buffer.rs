//! A recording's events in memory: their data end to end, and where each starts.
//!
//! A position is an offset into that data. It orders all that happened, also within one event.

use tower_evidence::cast::reader::{Entry, Fault, Listener};
use tower_evidence::cast::trace::Trace;
use tower_rules::limits::MAX_RECORDING_BYTES;
use tower_rules::terminal::Size;

use super::reported::Reported;

/// A session ends a little after it reaches its limit.
const MAX_BYTES: usize = MAX_RECORDING_BYTES as usize + (32 << 20);
const MAX_EVENTS: usize = 1 << 23;
/// More cells than this would keep a page from answering while it draws them.
const LARGEST: Size = Size { cols: 512, rows: 200 };
/// A wide character needs two.
const FEWEST_COLS: u64 = 2;
const ACTIVITY_PARTS: u64 = 160;

#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    Output(&'a str),
    Input(&'a str),
    Marker(&'a str),
    Resize(Size),
    /// A command or a program, which [`Reported`] holds.
    Trace,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Output,
    Input,
    Marker,
    Resize { cols: u16, rows: u8 },
    Trace,
}

#[derive(Clone, Copy)]
struct StoredEvent {
    time: u32,
    start: u32,
    kind: Kind,
}

impl StoredEvent {
    fn changes_screen(&self) -> bool {
        matches!(self.kind, Kind::Output | Kind::Resize { .. })
    }
}

#[derive(Default)]
pub struct EventBuffer {
    pub reported: Reported,
    data: String,
    events: Vec<StoredEvent>,
    duration: u32,
    first_output: Option<u32>,
    first_fault: Option<(u64, Fault)>,
    faults: u64,
    oversized_at_line: Option<u64>,
    full_at_line: Option<u64>,
}

impl Listener for EventBuffer {
    fn entry(&mut self, line: u64, time: u32, entry: Entry<'_>) {
        // Every event gets some data, and so a position of its own.
        let (kind, data) = match entry {
            Entry::Output(data) => (Kind::Output, data),
            Entry::Input(data) => (Kind::Input, data),
            Entry::Marker(label) => (Kind::Marker, if label.is_empty() { "Marker" } else { label }),
            Entry::Size { cols, rows } => (self.resize(line, cols, rows), " "),
            Entry::Other => (Kind::Output, ""),
        };
        if self.full_at_line.is_some() || self.data.len() + data.len() > MAX_BYTES || self.events.len() == MAX_EVENTS {
            self.full_at_line.get_or_insert(line);
            return;
        }
        self.duration = time;
        if data.is_empty() {
            return;
        }
        if kind == Kind::Output && !data.trim_ascii_start().is_empty() {
            self.first_output.get_or_insert(time);
        }
        if !self.events.last().is_some_and(|last| (last.time, last.kind, kind) == (time, Kind::Output, Kind::Output)) {
            self.events.push(StoredEvent { time, start: self.end(), kind });
        }
        self.data.push_str(data);
    }

    fn trace(&mut self, _line: u64, time: u32, event: Trace) {
        if self.full_at_line.is_none() && self.reported.add(time, self.end() + 1, event) {
            self.events.push(StoredEvent { time, start: self.end(), kind: Kind::Trace });
            self.data.push(' ');
        }
    }

    fn fault(&mut self, line: u64, fault: Fault) {
        self.first_fault.get_or_insert((line, fault));
        self.faults += 1;
    }
}

impl EventBuffer {
    pub fn with_capacity(bytes: u64) -> Self {
        Self { data: String::with_capacity(bytes.min(MAX_BYTES as u64) as usize), ..Self::default() }
    }

    fn resize(&mut self, line: u64, cols: u64, rows: u64) -> Kind {
        if cols > LARGEST.cols.into() || rows > LARGEST.rows.into() {
            self.oversized_at_line.get_or_insert(line);
        }
        let cols = cols.clamp(FEWEST_COLS, LARGEST.cols.into()) as u16;
        Kind::Resize { cols, rows: rows.min(LARGEST.rows.into()) as u8 }
    }

    pub fn end(&self) -> u32 {
        self.data.len() as u32
    }

    pub fn duration(&self) -> u32 {
        self.duration
    }

    /// The time of the first output that is more than blank lines.
    pub fn first_output(&self) -> Option<u32> {
        self.first_output
    }

    /// The data of all events up to `position`.
    pub fn before(&self, position: u32) -> &str {
        &self.data[..self.boundary(position) as usize]
    }

    /// The nearest position that is in the event buffer and not inside a character.
    pub fn boundary(&self, position: u32) -> u32 {
        self.data.floor_char_boundary(position as usize) as u32
    }

    /// Where the event buffer stands once all that happened up to `time` has been played.
    pub fn position_after(&self, time: u32) -> u32 {
        self.start_of(self.events.partition_point(|event| event.time <= time))
    }

    /// Where the first thing that happened at `time`, or after it, starts.
    pub fn position_before(&self, time: u32) -> u32 {
        self.start_of(self.events.partition_point(|event| event.time < time))
    }

    /// The time of the last thing before `position`.
    pub fn time_at(&self, position: u32) -> u32 {
        self.events[..self.begun_before(position)].last().map_or(0, |event| event.time)
    }

    /// The time of the screen before the one at `position`, and of the next.
    pub fn changes_around(&self, position: u32) -> (Option<u32>, Option<u32>) {
        let begun = self.begun_before(position);
        let mut earlier = self.events[..begun].iter().rev().filter(|event| event.changes_screen());
        let shown = earlier.next().map(|event| event.time);
        let previous = earlier.map(|event| event.time).find(|&time| Some(time) != shown);
        let unplayed = if self.start_of(begun) > position { begun - 1 } else { begun };
        (previous, self.events[unplayed..].iter().find(|event| event.changes_screen()).map(|event| event.time))
    }

    /// What lies between two positions, each part with its own start.
    pub fn events_between(&self, from: u32, to: u32) -> impl Iterator<Item = (u32, Event<'_>)> {
        let first = self.begun_before(from + 1).saturating_sub(1);
        self.events.iter().enumerate().skip(first).map_while(move |(number, event)| {
            let (start, end) = (event.start.max(from), self.start_of(number + 1).min(to));
            let data = (start < end).then(|| &self.data[start as usize..end as usize])?;
            let event = match event.kind {
                Kind::Output => Event::Output(data),
                Kind::Input => Event::Input(data),
                Kind::Marker => Event::Marker(data),
                Kind::Resize { cols, rows } => Event::Resize(Size { cols, rows: rows.into() }),
                Kind::Trace => Event::Trace,
            };
            Some((start, event))
        })
    }

    /// On a logarithmic scale, so that typing still shows beside a flood.
    pub fn activity(&self) -> Vec<u8> {
        let end_of = |part| self.position_after((u64::from(self.duration) * part / ACTIVITY_PARTS) as u32);
        // The header is no activity.
        let start_of = |part| if part == 1 { self.start_of(1) } else { end_of(part - 1) };
        let levels: Vec<_> =
            (1..=ACTIVITY_PARTS).map(|part| f64::from(end_of(part) - start_of(part)).ln_1p()).collect();
        let highest = levels.iter().copied().fold(1.0, f64::max);
        levels.into_iter().map(|level| (level / highest * 100.0).ceil() as u8).collect()
    }

    pub fn damage(&self) -> Option<String> {
        let (line, fault) = self.first_fault?;
        Some(match self.faults - 1 {
            0 => format!("Line {line} {fault}."),
            1 => format!("Line {line} {fault}, and one more line is bad."),
            more => format!("Line {line} {fault}, and {more} more lines are bad."),
        })
    }

    pub fn limits(&self) -> impl Iterator<Item = String> {
        let Size { cols, rows } = LARGEST;
        let oversized = |line| format!("Line {line} asks for a larger terminal than the player draws, {cols}x{rows}.");
        let full = |line| format!("The recording is too large. From line {line} on it is not played or searched.");
        self.oversized_at_line
            .map(oversized)
            .into_iter()
            .chain(self.full_at_line.map(full))
            .chain(self.reported.limit())
    }

    fn begun_before(&self, position: u32) -> usize {
        self.events.partition_point(|event| event.start < position)
    }

    fn start_of(&self, number: usize) -> u32 {
        self.events.get(number).map_or(self.end(), |event| event.start)
    }
}
