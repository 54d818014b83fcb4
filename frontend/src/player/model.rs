//! The player's state and its commands. Every view of it reads these signals.

use futures::channel::mpsc;
use leptos::prelude::*;
use tower_shared::evidence::Report;
use tower_shared::playback::Clock;
use tower_shared::playback::message::{Frame, Hit, Item, Place, ProgramPage, Progress, Reply, Request};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::File;

use super::worker::{self, WorkerHandle};
use crate::ui::file;

#[derive(Clone, Copy)]
pub struct Player {
    pub progress: RwSignal<Progress>,
    pub outline: RwSignal<Vec<Item>>,
    /// Of the one entry of the outline that is unfolded.
    pub programs: RwSignal<Option<ProgramPage>>,
    /// Fires when the program that the page's link points at has been listed.
    pub linked_program: Trigger,
    pub keystrokes: RwSignal<Vec<Item>>,
    /// `None` until a search has been answered.
    pub hits: RwSignal<Option<Vec<Hit>>>,
    pub report: RwSignal<Option<Report>>,
    /// Why the cast cannot be played, and why the checks cannot be finished.
    pub unplayable: RwSignal<Option<String>>,
    pub unchecked: RwSignal<Option<String>>,
    /// The cast has been asked for.
    pub started: RwSignal<bool>,
    /// It is a bare cast, with nothing to check it against.
    pub no_evidence: RwSignal<bool>,
    pub playing: RwSignal<bool>,
    pub skip_pauses: RwSignal<bool>,
    /// A seek has not been drawn yet.
    pub seeking: RwSignal<bool>,
    pub making_transcript: RwSignal<bool>,
    pub speed: RwSignal<f64>,
    /// In milliseconds. It runs on between frames.
    pub time: RwSignal<f64>,
    /// Of the frame on the screen.
    pub position: RwSignal<u32>,
    inner: StoredValue<Inner, LocalStorage>,
}

#[derive(Default)]
struct Inner {
    worker: Option<WorkerHandle>,
    /// Downloads are named after it.
    name: String,
    frames: Option<mpsc::UnboundedSender<(u32, Frame)>>,
    requested: u32,
    drawn: u32,
    /// The time of a link whose program has yet to be asked for, and whether it has yet to be listed.
    linked_time: Option<u32>,
    awaits_linked_program: bool,
    /// Of the frame on the screen.
    frame_time: u32,
    frame_byte: Option<u32>,
    previous_change: Option<u32>,
    next_change: Option<u32>,
    /// The last frame was made with the whole recording at hand, so it is right about the next change.
    drawn_when_loaded: bool,
    /// When the clock last moved. `None` while no animation frame is due.
    ticked_at: Option<f64>,
}

impl Player {
    pub fn new(name: String) -> Self {
        let player = Self {
            progress: RwSignal::default(),
            outline: RwSignal::default(),
            programs: RwSignal::default(),
            linked_program: Trigger::new(),
            keystrokes: RwSignal::default(),
            hits: RwSignal::default(),
            report: RwSignal::default(),
            unplayable: RwSignal::default(),
            unchecked: RwSignal::default(),
            started: RwSignal::default(),
            no_evidence: RwSignal::default(),
            playing: RwSignal::default(),
            skip_pauses: RwSignal::new(true),
            seeking: RwSignal::default(),
            making_transcript: RwSignal::default(),
            speed: RwSignal::new(1.0),
            time: RwSignal::default(),
            position: RwSignal::default(),
            inner: StoredValue::new_local(Inner { name, ..Inner::default() }),
        };
        let worker = WorkerHandle::start(move |reply, attachment| player.handle_reply(reply, attachment));
        player.unchecked.set(worker.is_none().then(|| worker::STOPPED.into()));
        player.inner.write_value().worker = worker;
        player
    }

    pub fn send(self, request: &Request) {
        self.send_with(request, &[]);
    }

    fn send_with(self, request: &Request, files: &[File]) {
        self.inner.try_with_value(|inner| inner.worker.as_ref().map(|worker| worker.send(request, files)));
    }

    /// Shows the moment `at` and waits there, or else plays from the start.
    pub fn start(self, request: &Request, files: &[File], at: Option<Place>) {
        self.send_with(request, files);
        self.started.set(true);
        self.seek(at.unwrap_or(Place::Time(0)));
        if let Some(Place::Time(time) | Place::Within { time, .. }) = at {
            self.inner.write_value().linked_time = Some(time);
        }
        let still = window().match_media("(prefers-reduced-motion: reduce)").ok().flatten();
        if at.is_none() && !still.is_some_and(|query| query.matches()) {
            self.play();
        }
    }

    /// The frames to draw, in order. Each must be passed to [`Self::mark_drawn`].
    pub fn frames(self) -> mpsc::UnboundedReceiver<(u32, Frame)> {
        let (sender, receiver) = mpsc::unbounded();
        self.inner.write_value().frames = Some(sender);
        receiver
    }

    fn handle_reply(self, reply: Reply, attachment: JsValue) {
        match reply {
            Reply::Ready => {}
            Reply::Progress(mut progress) => {
                let kept = progress.outline_kept as usize;
                if !progress.outline.is_empty() || kept < self.outline.with_untracked(Vec::len) {
                    self.outline.write().truncate(kept);
                    self.outline.write().append(&mut progress.outline);
                    self.programs.update(|open| *open = open.take().filter(|open| open.entry < progress.outline_kept));
                }
                let linked_time = self.inner.write_value().linked_time.take_if(|_| progress.indexed);
                if let Some(time) = linked_time {
                    self.inner.write_value().awaits_linked_program = true;
                    self.send(&Request::ProgramsAt(time));
                }
                self.progress.set(progress);
            }
            Reply::Frame { serial, frame } => {
                let _ = self.inner.read_value().frames.as_ref().map(|frames| frames.unbounded_send((serial, frame)));
            }
            Reply::Hits(hits) => self.hits.set(Some(hits)),
            Reply::Keystrokes(lines) => self.keystrokes.set(lines),
            Reply::Programs(page) => {
                self.programs.set(page);
                if std::mem::take(&mut self.inner.write_value().awaits_linked_program) {
                    self.linked_program.notify();
                }
            }
            Reply::Transcript => {
                self.making_transcript.set(false);
                file::save(attachment.unchecked_ref(), &format!("{}.txt", self.inner.read_value().name));
            }
            Reply::Report(report) => self.report.set(Some(report)),
            Reply::NoEvidence => self.no_evidence.set(true),
            Reply::Unplayable(why) => self.unplayable.set(Some(why)),
            Reply::Unchecked(why) => self.unchecked.set(Some(why)),
            Reply::Recovered => self.unchecked.set(None),
        }
    }

    pub fn mark_drawn(self, serial: u32, frame: &Frame) {
        let Some(mut inner) = self.inner.try_write_value() else { return };
        (inner.drawn, inner.previous_change, inner.next_change) = (serial, frame.previous_change, frame.next_change);
        (inner.drawn_when_loaded, inner.frame_time, inner.frame_byte) = (frame.loaded, frame.time, frame.byte);
        if serial == inner.requested {
            self.position.set(frame.position);
            if self.seeking.get_untracked() {
                self.seeking.set(false);
                self.time.set(frame.time.into());
            }
        }
    }

    /// The place of the screen as it is drawn, for a link. The clock may be a little ahead of it.
    pub fn moment(self) -> (u32, Option<u32>) {
        let Inner { frame_time, frame_byte, next_change, .. } = *self.inner.read_value();
        let latest = next_change.map_or(u32::MAX, |next| next.saturating_sub(1));
        let clock = (self.time.get_untracked() as u32).min(latest).max(frame_time);
        (if frame_byte.is_some() { frame_time } else { clock }, frame_byte)
    }

    fn request_frame(self, place: Place) {
        self.inner.write_value().requested += 1;
        let serial = self.inner.read_value().requested;
        self.send(&Request::Show { serial, place });
    }

    fn is_waiting(self) -> bool {
        self.inner.with_value(|inner| inner.drawn != inner.requested)
    }

    /// Past the end is the end, also while the recording is still arriving.
    pub fn seek_time(self, time: f64) {
        self.time.set(time.clamp(0.0, self.duration().into()));
        self.seek(Place::Time(time as u32));
    }

    pub fn seek_position(self, position: u32) {
        self.seek(Place::Position(position));
    }

    fn seek(self, place: Place) {
        self.seeking.set(true);
        self.request_frame(place);
    }

    pub fn skip(self, millis: f64) {
        self.seek_time(self.time.get_untracked() + millis);
    }

    /// Pauses, and shows the screen before or after this one.
    pub fn step(self, forward: bool) {
        self.playing.set(false);
        if let Some(time) =
            self.inner.with_value(|inner| if forward { inner.next_change } else { inner.previous_change })
        {
            self.seek_time(time.into());
        }
    }

    pub fn search(self, query: String) {
        self.send(&Request::Search(query));
        // The highlights have changed. A frame that is still to come will have them.
        if !self.is_waiting() {
            self.request_frame(Place::Position(self.position.get_untracked()));
        }
    }

    pub fn download_transcript(self) {
        self.making_transcript.set(true);
        self.send(&Request::Transcript);
    }

    fn duration(self) -> u32 {
        self.progress.with_untracked(|progress| progress.duration)
    }

    fn is_at_end(self) -> bool {
        self.progress.with_untracked(|progress| progress.loaded)
            && self.time.get_untracked() >= self.duration().into()
            && !self.is_waiting()
            && self.inner.with_value(|inner| inner.drawn_when_loaded && inner.next_change.is_none())
    }

    pub fn toggle(self) {
        if self.playing.get_untracked() { self.playing.set(false) } else { self.play() }
    }

    pub fn play(self) {
        if self.is_at_end() {
            self.seek_time(0.0);
        }
        self.playing.set(true);
        if self.inner.read_value().ticked_at.is_none() {
            self.tick();
        }
    }

    /// The clock stands still while a frame is on its way, so a flood slows the playing and never the page.
    fn tick(self) {
        let Some(playing) = self.playing.try_get_untracked() else { return };
        let now = js_sys::Date::now();
        let last = self.inner.write_value().ticked_at.take().unwrap_or(now);
        if !playing || self.is_at_end() || self.unplayable.with_untracked(Option::is_some) {
            return self.playing.set(false);
        }
        let waiting = self.is_waiting();
        self.inner.write_value().ticked_at = Some(if waiting && !self.seeking.get_untracked() { last } else { now });
        request_animation_frame(move || self.tick());
        if waiting {
            return;
        }
        let (next_change, duration) = (self.inner.read_value().next_change, self.duration());
        let loaded = self.inner.read_value().drawn_when_loaded;
        // Until all has arrived, silence after this frame may only be the part that has not.
        let skip_pauses = self.skip_pauses.get_untracked() && (loaded || next_change.is_some());
        let clock = Clock { speed: self.speed.get_untracked(), skip_pauses, next_change, duration };
        let before = self.time.get_untracked();
        let time = clock.after(before, now - last).max(before);
        self.time.set(time);
        if next_change.map_or(!loaded, |next| f64::from(next) <= time) {
            self.request_frame(Place::Time(time as u32));
        }
    }
}
