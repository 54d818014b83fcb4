//! The inner layer: what the gateway and the supervisor say to each other.
//!
//! Messages can grow: a decoder skips bytes after the fields that it knows, and items of a kind that it does not know.

use crate::codec::{Reader, Writer};
use crate::compression::Compression;
use crate::{DownloadEvent, Feature, Features, Leftovers, Size, Trace, WireError};

/// A report ends with items. Those of a kind below this are numbered events, and the others are optional fields.
const FIRST_FIELD: u64 = 64;
const TRACE: u64 = 3;
const REFUSED: u64 = FIRST_FIELD;
const DOWNLOAD: u64 = FIRST_FIELD + 1;
const FOREGROUND: u64 = FIRST_FIELD + 2;
const LEFTOVERS: u64 = FIRST_FIELD + 3;
const COMPRESSED_DOWNLOAD: u64 = FIRST_FIELD + 4;

/// From the gateway to the supervisor.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    /// Start the shell, unless it has been started before.
    Start,
    Input(Vec<u8>),
    Resize(Size),
    /// The shell may be read until this many bytes of output have been reported on this link.
    Allow(u64),
    /// Events up to this number are stored and may be forgotten.
    Stored(u64),
    Ping,
    /// Kill the shell, then report at most `drain` more bytes of what it had already written.
    Stop {
        drain: u64,
    },
    /// The exit is on record: the supervisor may go.
    Release,
    /// Send the file at `path`, unless it has more than `limit` bytes. Replaces any download under way.
    Download {
        id: u64,
        path: String,
        limit: u64,
    },
    /// The download may go on until this many of its bytes have been reported.
    AllowDownload {
        id: u64,
        bytes: u64,
    },
    CancelDownload {
        id: u64,
    },
    /// Nothing else in the pod runs as the session's user, so new files of that user are the session's own.
    ClaimUser,
    /// A command of a later release, with its code.
    Unknown(u64),
}

/// What the gateway puts into its half of the handshake.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resume {
    /// The epoch of the gateway's lease. The supervisor never goes back to a lower one.
    pub epoch: u64,
    /// The last event that the gateway has; 0 for none.
    pub last_event: u64,
}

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

impl Command {
    /// What a supervisor must offer before it is sent this.
    pub fn feature(&self) -> Option<Feature> {
        match self {
            Self::Download { .. } | Self::AllowDownload { .. } | Self::CancelDownload { .. } => Some(Feature::Download),
            Self::ClaimUser => Some(Feature::Scratch),
            Self::Unknown(_) => Some(Feature::Refusals),
            Self::Start
            | Self::Input(_)
            | Self::Resize(_)
            | Self::Allow(_)
            | Self::Stored(_)
            | Self::Ping
            | Self::Stop { .. }
            | Self::Release => None,
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        match self {
            Self::Start => out.number(0),
            Self::Input(bytes) => out.number(1).bytes(bytes),
            Self::Resize(size) => out.number(2).size(*size),
            Self::Allow(bytes) => out.number(3).number(*bytes),
            Self::Stored(event) => out.number(4).number(*event),
            Self::Ping => out.number(5),
            Self::Stop { drain } => out.number(6).number(*drain),
            Self::Release => out.number(7),
            Self::Download { id, path, limit } => out.number(8).number(*id).bytes(path.as_bytes()).number(*limit),
            Self::AllowDownload { id, bytes } => out.number(9).number(*id).number(*bytes),
            Self::CancelDownload { id } => out.number(10).number(*id),
            Self::ClaimUser => out.number(11),
            Self::Unknown(code) => out.number(*code),
        };
        out.0
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, WireError> {
        let mut from = Reader(bytes);
        Ok(match from.number()? {
            0 => Self::Start,
            1 => Self::Input(from.bytes()?.to_vec()),
            2 => Self::Resize(from.size()?),
            3 => Self::Allow(from.number()?),
            4 => Self::Stored(from.number()?),
            5 => Self::Ping,
            6 => Self::Stop { drain: from.number()? },
            7 => Self::Release,
            8 => Self::Download { id: from.number()?, path: from.text()?, limit: from.number()? },
            9 => Self::AllowDownload { id: from.number()?, bytes: from.number()? },
            10 => Self::CancelDownload { id: from.number()? },
            11 => Self::ClaimUser,
            code => Self::Unknown(code),
        })
    }
}

impl Resume {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.number(self.epoch).number(self.last_event);
        out.0
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, WireError> {
        Self::decode_with_features(bytes).map(|(resume, _)| resume)
    }

    /// Also gives the gateway's features, which follow in its answer.
    pub fn decode_with_features(bytes: &[u8]) -> Result<(Self, Features), WireError> {
        let mut from = Reader(bytes);
        Ok((Self { epoch: from.number()?, last_event: from.number()? }, Features::decode(from.0)?))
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
        for event in &self.events {
            out.number(event.micros);
            match &event.kind {
                EventKind::Output(bytes) => out.number(0).bytes(bytes),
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
        let mut compression = Compression::for_report();
        for (id, event) in &self.download {
            if let DownloadEvent::Data(piece) = event
                && gateway.has(Feature::Compression)
                && let Some(body) = compression.compress(piece)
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
