//! A recording that can be played while it is still arriving.

mod clusters;
mod event_buffer;
mod guess;
mod index;
mod keyframes;
mod keys;
mod keystrokes;
mod open_rows;
mod outline;
mod programs;
mod prompts;
mod renderer;
mod reported;
mod screen;
mod still;
mod text;
mod transcript;

#[cfg(test)]
mod tests;

use self::event_buffer::{Event, EventBuffer};
use self::index::Index;
use self::outline::Outline;
use self::renderer::Renderer;
use self::screen::Screen;
use super::message::{Frame, Hit, Item, MAX_LISTED, Place, ProgramPage, Progress};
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
    outline: Outline,
}

impl Playback {
    /// `expected_bytes` saves memory when it is right, and does no harm when it is wrong.
    pub fn new(expected_bytes: u64) -> Self {
        let index = Index::default();
        Self {
            reader: Reader::default(),
            buffer: EventBuffer::with_capacity(expected_bytes),
            loaded: false,
            screen: index.screen.blank(),
            index,
            position: 0,
            renderer: Renderer::default(),
            outline: Outline::default(),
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
            Place::Within { time, byte } => {
                let position = self.buffer.position_before(time).saturating_add(byte);
                if !self.loaded && position > self.buffer.end() {
                    return None;
                }
                let time = if self.loaded { time.min(self.buffer.duration()) } else { time };
                (time, self.buffer.boundary(position.min(self.buffer.position_after(time))))
            }
        };
        if time > self.buffer.duration() || position > self.index.position {
            return None;
        }
        self.seek(position);
        let (previous_change, next_change) = self.buffer.changes_around(position);
        let is_within = position < self.buffer.position_after(time);
        let still = self.renderer.is_unused().then(|| still::of(&self.screen)).flatten();
        let (paint, found) = self.renderer.render(&self.screen);
        Some(Frame {
            size: self.screen.size(),
            paint,
            still,
            time,
            position,
            byte: is_within.then(|| position - self.buffer.position_before(time)),
            found,
            previous_change,
            next_change,
            loaded: self.loaded,
        })
    }

    fn seek(&mut self, target: u32) {
        let (from, keyframe) = self.index.keyframes.before(target);
        if !(from..=target).contains(&self.position) {
            (self.position, self.screen) = (from, keyframe.map_or_else(|| self.screen.blank(), Screen::restore));
        }
        for (_, event) in self.buffer.events_between(self.position, target) {
            match event {
                Event::Output(text) => self.screen.feed(text),
                Event::Resize(size) => self.screen.resize(size),
                Event::Input(_) | Event::Marker(_) | Event::Trace => {}
            }
        }
        self.position = target;
    }

    pub fn progress(&mut self) -> Progress {
        let (outline_kept, outline) = self.outline.update(&self.buffer, &self.index.guesser, self.is_indexed());
        let caught_up = self.index.position == self.buffer.end();
        Progress {
            duration: self.buffer.duration(),
            loaded: self.loaded,
            indexed_until: if caught_up { self.buffer.duration() } else { self.buffer.time_at(self.index.position) },
            indexed: self.is_indexed(),
            activity: self.buffer.activity(),
            outline,
            outline_kept,
            caveats: self.outline.caveats(&self.buffer.reported),
            damage: self.buffer.damage(),
            limits: self.buffer.limits().chain(self.outline.limit()).chain(self.index.limit()).collect(),
        }
    }

    /// Of the outline as [`progress`](Self::progress) last gave it.
    pub fn programs(&self, entry: u32, page: u32) -> Option<ProgramPage> {
        self.outline.programs(&self.buffer.reported, entry, page)
    }

    /// The page with the last program that started at `time`. A link's time may have been rounded up.
    pub fn programs_at(&self, time: u32) -> Option<ProgramPage> {
        self.outline.programs_at(&self.buffer.reported, time)
    }

    /// The first lines and programs that hold `query`, in any letter case. Later frames highlight it.
    pub fn search(&mut self, query: &str) -> Vec<Hit> {
        self.renderer.highlight(query);
        self.settle();
        let mut hits = self.index.transcript.search(query);
        hits.extend(self.buffer.reported.search(query));
        hits.sort_by_key(|hit| hit.position);
        hits.truncate(MAX_LISTED);
        hits.iter_mut().for_each(|hit| hit.time = self.buffer.time_at(hit.position));
        hits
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
