//! Indexes the recording in short slices, and answers the page between them.

use std::cell::RefCell;
use std::rc::Rc;

use futures::StreamExt;
use futures::channel::mpsc;
use js_sys::{Array, Date, Uint8Array};
use tower_shared::cast::reader::Unreadable;
use tower_shared::playback::Playback;
use tower_shared::playback::message::{Place, ProgramPage, Reply};
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::spawn_local;
use web_sys::Blob;

use crate::page;

/// After each step, a frame that waits for the index is looked for.
const WORK_PER_STEP: u64 = 10_000;
/// A few milliseconds' worth.
const STEPS_PER_SLICE: u32 = 20;
/// Reading comes first, since the hash's check waits for it. Short slices still use the time between arrivals.
const STEPS_WHILE_READING: u32 = 2;
const PROGRESS_EVERY_MILLIS: f64 = 100.0;

#[derive(Clone)]
pub struct Indexer {
    state: Rc<RefCell<State>>,
    wake: mpsc::UnboundedSender<()>,
}

#[derive(Default)]
struct State {
    /// Absent before the first byte, and when the file cannot be played.
    playback: Option<Playback>,
    is_reading: bool,
    wanted_frame: Option<(u32, Place)>,
    wants_transcript: bool,
    reported_at: f64,
}

impl Indexer {
    pub fn start() -> Self {
        let (wake, woken) = mpsc::unbounded();
        let state = Rc::new(RefCell::new(State::default()));
        let indexed = state.clone();
        spawn_local(async move {
            let mut woken = woken.ready_chunks(1024);
            while woken.next().await.is_some() {
                while indexed.borrow_mut().index_slice() {
                    page::yield_now().await;
                }
            }
        });
        Self { state, wake }
    }

    pub fn begin(&self, expected_bytes: u64) {
        let mut state = self.state.borrow_mut();
        (state.playback, state.is_reading) = (Some(Playback::new(expected_bytes)), true);
    }

    pub fn push(&self, bytes: &[u8]) {
        self.load(|playback| playback.push(bytes));
    }

    pub fn finish(&self) {
        self.state.borrow_mut().is_reading = false;
        self.load(Playback::finish);
    }

    fn load(&self, step: impl FnOnce(&mut Playback) -> Result<(), Unreadable>) {
        let mut state = self.state.borrow_mut();
        if let Some(Err(unreadable)) = state.playback.as_mut().map(step) {
            state.playback = None;
            page::send(&Reply::Unplayable(unreadable.to_string()));
        }
        let _ = self.wake.unbounded_send(());
    }

    pub fn show(&self, serial: u32, place: Place) {
        let mut state = self.state.borrow_mut();
        state.wanted_frame = Some((serial, place));
        state.send_pending();
    }

    pub fn transcript(&self) {
        let mut state = self.state.borrow_mut();
        state.wants_transcript = true;
        state.send_pending();
    }

    pub fn search(&self, query: &str) {
        if let Some(playback) = &mut self.state.borrow_mut().playback {
            page::send(&Reply::Hits(playback.search(query)));
        }
    }

    pub fn programs(&self, page: impl FnOnce(&Playback) -> Option<ProgramPage>) {
        page::send(&Reply::Programs(self.state.borrow().playback.as_ref().and_then(page)));
    }

    pub fn keystrokes(&self) {
        if let Some(playback) = &self.state.borrow().playback {
            page::send(&Reply::Keystrokes(playback.keystrokes()));
        }
    }
}

impl State {
    /// Gives whether there is more to index.
    fn index_slice(&mut self) -> bool {
        let mut more = false;
        for _ in 0..if self.is_reading { STEPS_WHILE_READING } else { STEPS_PER_SLICE } {
            more = self.playback.as_mut().is_some_and(|playback| playback.index(WORK_PER_STEP));
            self.send_pending();
        }
        let now = Date::now();
        // With nothing left to do, there may be no later slice to report in.
        let due = !more || now - self.reported_at >= PROGRESS_EVERY_MILLIS;
        if let Some(playback) = self.playback.as_mut().filter(|_| due) {
            page::send(&Reply::Progress(playback.progress()));
            self.reported_at = now;
        }
        more
    }

    fn send_pending(&mut self) {
        let Some(playback) = &mut self.playback else { return };
        if let Some((serial, frame)) =
            self.wanted_frame.and_then(|(serial, place)| Some((serial, playback.show(place)?)))
        {
            self.wanted_frame = None;
            page::send(&Reply::Frame { serial, frame });
        }
        if self.wants_transcript && playback.is_indexed() {
            self.wants_transcript = false;
            match transcript(playback) {
                Ok(text) => page::send_with(&Reply::Transcript, &text),
                Err(_) => page::send(&Reply::Unplayable("The browser has no room for the transcript.".into())),
            }
        }
    }
}

/// Plays a tiny recording, unseen. A browser compiles each function at its first call, and a worker that is started
/// ahead of need has time for that.
pub fn warm_up() {
    let cast = "{\"version\":2,\"width\":80,\"height\":24}\n[0.1,\"o\",\"a\\r\\n\\u001b[1m$ \"]\n";
    let mut playback = Playback::new(0);
    if playback.push(cast.as_bytes()).is_ok() {
        playback.index(WORK_PER_STEP);
        let frame = playback.show(Place::Time(0)).map(|frame| Reply::Frame { serial: 0, frame });
        std::hint::black_box(frame.as_ref().map(page::json));
    }
}

/// A blob for each piece, so that the text is never held twice.
fn transcript(playback: &mut Playback) -> Result<Blob, JsValue> {
    let piece = |text: &str| Blob::new_with_u8_array_sequence(&Array::of1(&Uint8Array::from(text.as_bytes())));
    let pieces: Array = playback.transcript().map(piece).collect::<Result<_, _>>()?;
    Blob::new_with_blob_sequence(&pieces)
}
