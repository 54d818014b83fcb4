//! The inner layer: what the gateway and the supervisor say to each other. Numbers are LEB128.

use super::WireError;
use crate::Size;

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
    /// Commands accepted on this link.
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
            EventKind::Resize(_) => BOOKKEEPING,
        }
    }
}

impl Command {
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
        };
        out.0
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, WireError> {
        let mut from = Reader(bytes);
        let command = match from.number()? {
            0 => Self::Start,
            1 => Self::Input(from.bytes()?),
            2 => Self::Resize(from.size()?),
            3 => Self::Allow(from.number()?),
            4 => Self::Stored(from.number()?),
            5 => Self::Ping,
            6 => Self::Stop { drain: from.number()? },
            7 => Self::Release,
            _ => return Err(WireError::Malformed),
        };
        from.finish(command)
    }
}

impl Resume {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.number(self.epoch).number(self.last_event);
        out.0
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, WireError> {
        let mut from = Reader(bytes);
        let resume = Self { epoch: from.number()?, last_event: from.number()? };
        from.finish(resume)
    }
}

impl Report {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.number(self.heard).number(self.typed).number(self.logged).size(self.size);
        out.number(self.latest).number(self.after).exit(self.exit);
        for event in &self.events {
            out.number(event.micros);
            match &event.kind {
                EventKind::Output(bytes) => out.number(0).bytes(bytes),
                EventKind::Input(bytes) => out.number(1).bytes(bytes),
                EventKind::Resize(size) => out.number(2).size(*size),
            };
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
            events: Vec::new(),
        };
        while !from.0.is_empty() {
            let micros = from.number()?;
            let kind = match from.number()? {
                0 => EventKind::Output(from.bytes()?),
                1 => EventKind::Input(from.bytes()?),
                2 => EventKind::Resize(from.size()?),
                _ => return Err(WireError::Malformed),
            };
            report.events.push(Event { micros, kind });
        }
        match report.after.checked_add(report.events.len() as u64) {
            Some(last) if last <= report.latest => Ok(report),
            _ => Err(WireError::Malformed),
        }
    }
}

#[derive(Default)]
struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len() as u64).0.extend_from_slice(bytes);
        self
    }

    fn size(&mut self, size: Size) -> &mut Self {
        self.number(size.cols.into()).number(size.rows.into())
    }

    fn exit(&mut self, exit: Option<Exit>) -> &mut Self {
        match exit {
            None => self.number(0),
            Some(Exit::Shell(status)) => self.number(1).number(status.into()),
            Some(Exit::NoShell(errno)) => self.number(2).number(errno.into()),
            Some(Exit::Stopped) => self.number(3),
            Some(Exit::Deadline) => self.number(4),
            Some(Exit::LogFull) => self.number(5),
            Some(Exit::Terminated) => self.number(6),
        }
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn number(&mut self) -> Result<u64, WireError> {
        let mut value = 0u128;
        for shift in (0..64).step_by(7) {
            let (&byte, rest) = self.0.split_first().ok_or(WireError::Malformed)?;
            self.0 = rest;
            value |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return value.try_into().map_err(|_| WireError::Malformed);
            }
        }
        Err(WireError::Malformed)
    }

    fn narrow<T: TryFrom<u64>>(&mut self) -> Result<T, WireError> {
        self.number()?.try_into().map_err(|_| WireError::Malformed)
    }

    fn bytes(&mut self) -> Result<Vec<u8>, WireError> {
        let length = self.narrow()?;
        let (bytes, rest) = self.0.split_at_checked(length).ok_or(WireError::Malformed)?;
        self.0 = rest;
        Ok(bytes.to_vec())
    }

    fn size(&mut self) -> Result<Size, WireError> {
        Size::new(self.narrow()?, self.narrow()?).ok_or(WireError::Malformed)
    }

    fn exit(&mut self) -> Result<Option<Exit>, WireError> {
        Ok(Some(match self.number()? {
            0 => return Ok(None),
            1 => Exit::Shell(self.narrow()?),
            2 => Exit::NoShell(self.narrow()?),
            3 => Exit::Stopped,
            4 => Exit::Deadline,
            5 => Exit::LogFull,
            6 => Exit::Terminated,
            _ => return Err(WireError::Malformed),
        }))
    }

    fn finish<T>(self, value: T) -> Result<T, WireError> {
        if self.0.is_empty() { Ok(value) } else { Err(WireError::Malformed) }
    }
}
