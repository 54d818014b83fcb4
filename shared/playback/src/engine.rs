//! A recording that can be played while it is still arriving.

mod event_buffer;
mod index;
mod keyframes;
mod keystrokes;
mod outline;
mod renderer;
mod screen;
mod text;
mod transcript;

#[cfg(test)]
mod tests;

use self::event_buffer::{Event, EventBuffer};
use self::index::Index;
use self::renderer::Renderer;
use self::screen::Screen;
use super::message::{Frame, Hit, Item, Place, Progress};
use tower_evidence::cast::reader::{Reader, Unreadable};

/// Feed it with [`push`](Self::push) and [`finish`](Self::finish), and call [`index`](Self::index) while there is
/// time. Each call does a bounded amount of work, so that one thread can do all three and still answer.
pub struct Playback {
    reader: Reader,
    buffer: EventBuffer,
    loaded: bool,
    index: Index,
    screen: Screen,
    /// How much of the event buffer `screen` has been given.
    position: u32,
    renderer: Renderer,
    reported_outline: usize,
}

impl Playback {
    /// `expected_bytes` saves memory when it is right, and does no harm when it is wrong.
    pub fn new(expected_bytes: u64) -> Self {
        Self {
            reader: Reader::default(),
            buffer: EventBuffer::with_capacity(expected_bytes),
            loaded: false,
            index: Index::default(),
            screen: Screen::default(),
            position: 0,
            renderer: Renderer::default(),
            reported_outline: 0,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Unreadable> {
        self.reader.push(bytes, &mut self.buffer)
    }

    pub fn finish(&mut self) -> Result<(), Unreadable> {
        self.loaded = true;
        self.reader.finish(&mut self.buffer)
    }

    /// Goes on for about as long as it takes to print `work` characters. Gives whether more is waiting.
    pub fn index(&mut self, work: u64) -> bool {
        self.index.advance(&self.buffer, work);
        self.index.position < self.buffer.end()
    }

    /// Whether the whole file has arrived and been indexed.
    pub fn is_indexed(&self) -> bool {
        self.loaded && self.index.position == self.buffer.end()
    }

    /// `None` until that place has arrived and been indexed. A time before the first output shows the first output.
    pub fn show(&mut self, place: Place) -> Option<Frame> {
        let (time, position) = match place {
            Place::Time(time) => {
                let first = self.buffer.first_output().or(self.loaded.then_some(0))?;
                let time = if self.loaded { time.min(self.buffer.duration()) } else { time }.max(first);
                (time, self.buffer.position_after(time))
            }
            Place::Position(position) => (self.buffer.time_at(position), self.buffer.boundary(position)),
        };
        if time > self.buffer.duration() || position > self.index.position {
            return None;
        }
        self.seek(position);
        let (previous_change, next_change) = self.buffer.changes_around(position);
        let paint = self.renderer.render(&self.screen);
        Some(Frame {
            size: self.screen.size(),
            paint,
            time,
            position,
            previous_change,
            next_change,
            loaded: self.loaded,
        })
    }

    fn seek(&mut self, target: u32) {
        let (from, keyframe) = self.index.keyframes.before(target);
        if !(from..=target).contains(&self.position) {
            (self.position, self.screen) = (from, keyframe.map(Screen::restore).unwrap_or_default());
        }
        for (_, event) in self.buffer.events_between(self.position, target) {
            match event {
                Event::Output(text) => self.screen.feed(text),
                Event::Resize(size) => self.screen.resize(size),
                Event::Input(_) | Event::Marker(_) => {}
            }
        }
        self.position = target;
    }

    pub fn progress(&mut self) -> Progress {
        let outline = self.index.outline.items()[self.reported_outline..].to_vec();
        self.reported_outline += outline.len();
        let caught_up = self.index.position == self.buffer.end();
        Progress {
            duration: self.buffer.duration(),
            loaded: self.loaded,
            indexed_until: if caught_up { self.buffer.duration() } else { self.buffer.time_at(self.index.position) },
            indexed: self.is_indexed(),
            activity: self.buffer.activity(),
            outline,
            damage: self.buffer.damage(),
            limits: self.buffer.limits().chain(self.index.limits()).collect(),
        }
    }

    /// The first lines that hold `query`, in any letter case. Later frames highlight it.
    pub fn search(&mut self, query: &str) -> Vec<Hit> {
        self.renderer.highlight(query);
        self.settle();
        self.index.transcript.search(query, &self.buffer)
    }

    /// Each line as it stood when the cursor left it, in pieces to be joined.
    pub fn transcript(&mut self) -> impl Iterator<Item = &str> {
        self.settle();
        self.index.transcript.transcript()
    }

    pub fn keystrokes(&self) -> Vec<Item> {
        keystrokes::lines(&self.buffer)
    }

    /// Nothing will make the cursor leave its last line.
    fn settle(&mut self) {
        if self.is_indexed() {
            self.index.settle();
        }
    }
}
