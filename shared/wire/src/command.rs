//! The inner layer, from the gateway to the supervisor. A decoder skips bytes after the fields that it knows.

use crate::codec::{Reader, Writer};
use crate::{Feature, Features, Size, WireError};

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
