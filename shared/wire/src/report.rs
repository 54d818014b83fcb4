//! The inner layer, from the supervisor to the gateway.
//!
//! Reports can grow: a decoder skips bytes after the fields that it knows, and items of a kind that it does not know.

use crate::codec::{Reader, Writer};
use crate::compression::Compression;
use crate::{DownloadEvent, Feature, Features, Leftovers, Size, Trace, WireError};

/// A report ends with items. Those of a kind below this are numbered events, and the others are optional fields.
const FIRST_FIELD: u64 = 64;
const TRACE: u64 = 3;
const COMPRESSED_OUTPUT: u64 = 4;
const REFUSED: u64 = FIRST_FIELD;
const DOWNLOAD: u64 = FIRST_FIELD + 1;
const FOREGROUND: u64 = FIRST_FIELD + 2;
const LEFTOVERS: u64 = FIRST_FIELD + 3;
const COMPRESSED_DOWNLOAD: u64 = FIRST_FIELD + 4;

/// From the supervisor to the gateway: its state, and the next events.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Report {
    /// Commands that have arrived on this link, refused ones included.
    pub heard: u64,
    /// Bytes of input given to the shell since it started.
    pub typed: u64,
    /// Bytes that the container's log has been charged for.
    pub logged: u64,
    pub size: Size,
    /// The number of the newest event that exists, sent or not. Events count from 1.
    pub latest: u64,
    /// The number of the last event that was sent before these.
    pub after: u64,
    /// Set once the shell is dead and every event has been sent.
    pub exit: Option<Exit>,
    pub events: Vec<Event>,
    /// The commands that were not understood, by their position on this link, from 1. Each is reported once.
    pub refused: Vec<u64>,
    /// Progress of a download, with its id. Unlike an event, it is never sent again.
    pub download: Vec<(u64, DownloadEvent)>,
    /// Identifies the command line that is running. Absent at the prompt.
    pub foreground: Option<u64>,
    /// Comes with `exit`.
    pub leftovers: Option<Leftovers>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    /// Since the shell started.
    pub micros: u64,
    pub kind: EventKind,
}

/// Output and input are cut between UTF-8 characters, so each event can be recorded by itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum EventKind {
    Output(Vec<u8>),
    Input(Vec<u8>),
    Resize(Size),
    Trace(Trace),
    /// An event of a later release. It keeps its number, so that those after it keep theirs.
    Unknown,
}

/// Why the shell is dead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// By itself, with this status; 128 plus the number of a signal.
    Shell(u8),
    /// It could not be started, with this `errno`.
    NoShell(u8),
    Stopped,
    Deadline,
    LogFull,
    /// The supervisor got SIGTERM, as it does when its pod is deleted.
    Terminated,
}

impl Event {
    /// What the event counts for in a buffer: its bytes and its bookkeeping. Never less than its encoded length.
    pub fn weight(&self) -> usize {
        const BOOKKEEPING: usize = 64;
        match &self.kind {
            EventKind::Output(bytes) | EventKind::Input(bytes) => BOOKKEEPING + bytes.len(),
            EventKind::Trace(trace) => BOOKKEEPING + trace.encode().len(),
            EventKind::Resize(_) | EventKind::Unknown => BOOKKEEPING,
        }
    }
}

impl Report {
    pub fn encode(&self) -> Vec<u8> {
        self.encode_for(Features::ALL)
    }

    /// Leaves out what that gateway cannot read. Release 0.1.0 breaks the link at an item that it does not know.
    pub fn encode_for(&self, gateway: Features) -> Vec<u8> {
        let mut out = Writer::default();
        out.number(self.heard).number(self.typed).number(self.logged).size(self.size);
        out.number(self.latest).number(self.after).exit(self.exit);
        let mut compression = gateway.has(Feature::Compression).then(Compression::for_report);
        let mut compress = |piece: &[u8]| compression.as_mut()?.compress(piece);
        for event in &self.events {
            out.number(event.micros);
            match &event.kind {
                EventKind::Output(bytes) => match compress(bytes) {
                    Some(body) => out.number(COMPRESSED_OUTPUT).bytes(&body),
                    None => out.number(0).bytes(bytes),
                },
                EventKind::Input(bytes) => out.number(1).bytes(bytes),
                EventKind::Resize(size) => out.number(2).size(*size),
                EventKind::Trace(trace) if gateway.has(Feature::Trace) => out.number(TRACE).bytes(&trace.encode()),
                EventKind::Trace(_) | EventKind::Unknown if gateway == Features::NONE => out.number(0).bytes(&[]),
                EventKind::Trace(_) | EventKind::Unknown => out.number(FIRST_FIELD - 1).bytes(&[]),
            };
        }
        let mut field = |feature, number, kind, body: &[u8]| {
            if gateway.has(feature) {
                out.number(number).number(kind).bytes(body);
            }
        };
        for &position in &self.refused {
            field(Feature::Refusals, position, REFUSED, &[]);
        }
        for (id, event) in &self.download {
            if let DownloadEvent::Data(piece) = event
                && let Some(body) = compress(piece)
            {
                field(Feature::Download, *id, COMPRESSED_DOWNLOAD, &body);
            } else {
                field(Feature::Download, *id, DOWNLOAD, &event.encode());
            }
        }
        if let Some(id) = self.foreground {
            field(Feature::Foreground, id, FOREGROUND, &[]);
        }
        if let Some(leftovers) = &self.leftovers {
            field(Feature::Scratch, 0, LEFTOVERS, &leftovers.encode());
        }
        out.0
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, WireError> {
        let mut from = Reader(bytes);
        let mut report = Self {
            heard: from.number()?,
            typed: from.number()?,
            logged: from.number()?,
            size: from.size()?,
            latest: from.number()?,
            after: from.number()?,
            exit: from.exit()?,
            ..Self::default()
        };
        let mut compression = Compression::for_report();
        while !from.0.is_empty() {
            report.decode_item(&mut from, &mut compression)?;
        }
        match report.after.checked_add(report.events.len() as u64) {
            Some(last) if last <= report.latest => Ok(report),
            _ => Err(WireError::Malformed),
        }
    }

    /// An item is a number, a kind and a body. An event's number is its time.
    fn decode_item(&mut self, from: &mut Reader, compression: &mut Compression) -> Result<(), WireError> {
        let (number, kind) = (from.number()?, from.number()?);
        let mut event = |kind| self.events.push(Event { micros: number, kind });
        if kind == 2 {
            // The one body that has no length before it.
            event(EventKind::Resize(from.size()?));
            return Ok(());
        }
        let body = from.bytes()?;
        match kind {
            0 => event(EventKind::Output(body.to_vec())),
            1 => event(EventKind::Input(body.to_vec())),
            TRACE => event(Trace::decode(Reader(body))?.map_or(EventKind::Unknown, EventKind::Trace)),
            COMPRESSED_OUTPUT => event(EventKind::Output(compression.decompress(Reader(body))?)),
            2..FIRST_FIELD => event(EventKind::Unknown),
            REFUSED => self.refused.push(number),
            DOWNLOAD => self.download.extend(DownloadEvent::decode(Reader(body))?.map(|event| (number, event))),
            COMPRESSED_DOWNLOAD => {
                self.download.push((number, DownloadEvent::Data(compression.decompress(Reader(body))?)))
            }
            FOREGROUND => self.foreground = Some(number),
            LEFTOVERS => self.leftovers = Some(Leftovers::decode(Reader(body))?),
            _ => {}
        }
        Ok(())
    }
}
