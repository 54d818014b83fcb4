//! Parses and indexes the recording in short slices, and answers the page between them.
//!
//! Reading and hashing come first, since the hash's check waits for them. What arrives meanwhile waits in a backlog.

use std::cell::RefCell;
use std::collections::VecDeque;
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
/// Enough to keep playing until all has been parsed.
const STEPS_WHILE_LOADING: u32 = 2;
/// How many pieces of the backlog a slice parses, once nothing more arrives. Until then it parses one.
const PIECES_PER_SLICE: usize = 16;
/// About one recording of the largest size. The index later reuses this memory.
const MAX_BACKLOG_PIECES: usize = 4096;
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
    backlog: VecDeque<Vec<u8>>,
    stage: Stage,
    wanted_frame: Option<(u32, Place)>,
    wants_transcript: bool,
    reported_at: f64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Reading,
    Parsing,
    Loaded,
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
        self.state.borrow_mut().playback = Some(Playback::new(expected_bytes));
    }

    pub fn push(&self, bytes: &[u8]) {
        let mut state = self.state.borrow_mut();
        if state.backlog.len() == MAX_BACKLOG_PIECES {
            state.parse(1);
        }
        state.backlog.push_back(bytes.to_vec());
        let _ = self.wake.unbounded_send(());
    }

    pub fn finish(&self) {
        self.state.borrow_mut().stage = Stage::Parsing;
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
    fn parse(&mut self, pieces: usize) {
        for _ in 0..pieces {
            let Some(piece) = self.backlog.pop_front() else { break };
            self.load(|playback| playback.push(&piece));
        }
        if self.backlog.is_empty() && self.stage == Stage::Parsing {
            self.stage = Stage::Loaded;
            self.load(Playback::finish);
        }
    }

    fn load(&mut self, step: impl FnOnce(&mut Playback) -> Result<(), Unreadable>) {
        if let Some(Err(unreadable)) = self.playback.as_mut().map(step) {
            self.playback = None;
            page::send(&Reply::Unplayable(unreadable.to_string()));
        }
    }

    /// Gives whether there is more to parse or index.
    fn index_slice(&mut self) -> bool {
        self.parse(if self.stage == Stage::Reading { 1 } else { PIECES_PER_SLICE });
        let mut more = false;
        for _ in 0..if self.stage == Stage::Loaded { STEPS_PER_SLICE } else { STEPS_WHILE_LOADING } {
            more = self.playback.as_mut().is_some_and(|playback| playback.index(WORK_PER_STEP));
            self.send_pending();
        }
        more |= !self.backlog.is_empty();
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
