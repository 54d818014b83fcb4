//! The numbered events that the gateway has not stored yet.

use std::collections::VecDeque;
use std::time::Instant;

use tower_wire::{Event, EventKind, INPUT_WINDOW, JOURNAL_CAPACITY, MAX_REPORT_WEIGHT, Size, WholeCharacters};

#[derive(Default)]
pub struct Journal {
    events: VecDeque<Event>,
    /// The number of the last event that was forgotten.
    stored: u64,
    /// The number of the last event that went out on this link.
    sent: u64,
    weight: usize,
    unsent_weight: usize,
    origin: Option<Instant>,
    output: WholeCharacters,
    input: WholeCharacters,
}

impl Journal {
    pub fn start_clock(&mut self) {
        self.origin = Some(Instant::now());
    }

    pub fn has_room_for_output(&self) -> bool {
        self.weight < JOURNAL_CAPACITY
    }

    /// Input has room of its own, so that Ctrl-C gets through to a paused shell.
    pub fn has_room_for_input(&self) -> bool {
        self.weight < JOURNAL_CAPACITY + 4 * INPUT_WINDOW
    }

    pub fn output(&mut self, bytes: &[u8]) {
        let whole = self.output.push(bytes);
        self.push_bytes(EventKind::Output, whole);
    }

    /// Shows the supervisor's own words in the terminal, without cutting into a character of the shell's.
    pub fn notice(&mut self, text: &str) {
        self.push_bytes(EventKind::Output, text.into());
    }

    pub fn input(&mut self, bytes: &[u8]) {
        let whole = self.input.push(bytes);
        self.push_bytes(EventKind::Input, whole);
    }

    pub fn resize(&mut self, size: Size) {
        self.push(EventKind::Resize(size));
    }

    /// Records the characters that will now never be finished.
    pub fn close(&mut self) {
        let (input, output) = (self.input.finish(), self.output.finish());
        self.push_bytes(EventKind::Input, input);
        self.push_bytes(EventKind::Output, output);
    }

    pub fn latest(&self) -> u64 {
        self.stored + self.events.len() as u64
    }

    pub fn unsent_weight(&self) -> usize {
        self.unsent_weight
    }

    /// A new link carries on after `last_event`, as far as that is still possible.
    pub fn rewind(&mut self, last_event: u64) {
        self.sent = last_event.clamp(self.stored, self.latest());
        self.unsent_weight = self.unsent().map(Event::weight).sum();
    }

    /// As many events as fit into a report, and the number of the one before them.
    pub fn take_unsent(&mut self) -> (u64, Vec<Event>) {
        let mut weight = 0;
        let mut events = Vec::new();
        for event in self.unsent() {
            if weight + event.weight() > MAX_REPORT_WEIGHT {
                break;
            }
            weight += event.weight();
            events.push(event.clone());
        }
        let after = self.sent;
        self.sent += events.len() as u64;
        self.unsent_weight -= weight;
        (after, events)
    }

    pub fn forget_through(&mut self, number: u64) {
        while self.stored < number.min(self.sent)
            && let Some(event) = self.events.pop_front()
        {
            self.stored += 1;
            self.weight -= event.weight();
        }
    }

    fn unsent(&self) -> impl Iterator<Item = &Event> {
        self.events.range((self.sent - self.stored) as usize..)
    }

    fn push_bytes(&mut self, kind: fn(Vec<u8>) -> EventKind, bytes: Vec<u8>) {
        if !bytes.is_empty() {
            self.push(kind(bytes));
        }
    }

    pub fn push(&mut self, kind: EventKind) {
        let event = Event { micros: self.origin.map_or(0, |origin| origin.elapsed().as_micros() as u64), kind };
        self.weight += event.weight();
        self.unsent_weight += event.weight();
        self.events.push_back(event);
    }
}
