//! Taking one file out of the container. Its bytes travel beside the terminal's events, and are not recorded.

use crate::WireError;
use crate::codec::{Reader, Writer};

/// The longest path, in bytes. Its command then fits into one line.
pub const MAX_DOWNLOAD_PATH: usize = 2048;
/// How far a download may run ahead of its reader. Terminal output waits behind no more than this.
pub const DOWNLOAD_WINDOW: u64 = 1024 * 1024;

/// How much a session can download in all when the container's log may grow by `log_bytes`.
///
/// A file takes up to 1.36 times its size in the log, and the supervisor keeps the last quarter for the terminal.
pub const fn download_limit_for_log(log_bytes: u64) -> u64 {
    log_bytes / 2
}

/// A download is `Opened`, any number of `Data`, and `Finished`. `Failed` can end it at any point.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DownloadEvent {
    /// With a size, a download that finishes has exactly that many bytes. A pipe or a file in `/proc` has none.
    Opened {
        size: Option<u64>,
    },
    Data(Vec<u8>),
    Finished,
    Failed(DownloadError),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum DownloadError {
    #[error("There is no such file in the debug container.")]
    Missing,
    #[error("That is a folder. To take it out, run: tar c FOLDER | tower-send NAME.tar")]
    Folder,
    #[error("The shell's user cannot read that file: {}.", std::io::Error::from_raw_os_error(i32::from(*errno)))]
    Unreadable { errno: u8 },
    #[error("That is a device or a stream with no end. To take part of it, run: head -c BYTES PATH | tower-send NAME")]
    Endless,
    #[error("Nothing is writing to that pipe. Run the command again.")]
    NoWriter,
    #[error("The file is larger than the limit of {limit} bytes.")]
    OverLimit { limit: u64 },
    #[error("The file is too large for what this session may still add to the pod's log.")]
    LogFull,
    #[error("The file shrank while it was being read.")]
    Changed,
    #[error("Reading the file was interrupted.")]
    Interrupted,
    #[error("The shell is not running.")]
    ShellEnded,
    #[error("A path must have 1 to {MAX_DOWNLOAD_PATH} bytes, and no NUL character.")]
    InvalidPath,
    #[error("This session's debug image is too old for downloads. An operator has to upgrade the debug image.")]
    Unsupported,
    #[error("Another download is under way in this session.")]
    Busy,
    #[error("The connection to the debug container was lost. Try again.")]
    LinkLost,
}

impl DownloadEvent {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        match self {
            Self::Opened { size: None } => out.number(0),
            Self::Opened { size: Some(size) } => out.number(1).number(*size),
            Self::Data(bytes) => out.number(2).bytes(bytes),
            Self::Finished => out.number(3),
            Self::Failed(error) => {
                let (code, detail) = error.to_numbers();
                out.number(4).number(code).number(detail)
            }
        };
        out.0
    }

    /// `None` for an event of a later release.
    pub(crate) fn decode(mut from: Reader) -> Result<Option<Self>, WireError> {
        Ok(Some(match from.number()? {
            0 => Self::Opened { size: None },
            1 => Self::Opened { size: Some(from.number()?) },
            2 => Self::Data(from.bytes()?.to_vec()),
            3 => Self::Finished,
            4 => Self::Failed(DownloadError::from_numbers(from.number()?, from.number()?)),
            _ => return Ok(None),
        }))
    }
}

impl DownloadError {
    /// Its code, and the number that goes with it.
    pub fn to_numbers(self) -> (u64, u64) {
        match self {
            Self::Interrupted => (0, 0),
            Self::Missing => (1, 0),
            Self::Folder => (2, 0),
            Self::Unreadable { errno } => (3, errno.into()),
            Self::Endless => (4, 0),
            Self::NoWriter => (5, 0),
            Self::OverLimit { limit } => (6, limit),
            Self::LogFull => (7, 0),
            Self::Changed => (8, 0),
            Self::ShellEnded => (9, 0),
            Self::InvalidPath => (10, 0),
            Self::Unsupported => (11, 0),
            Self::Busy => (12, 0),
            Self::LinkLost => (13, 0),
        }
    }

    /// A code of a later release counts as an interruption.
    pub fn from_numbers(code: u64, detail: u64) -> Self {
        match code {
            1 => Self::Missing,
            2 => Self::Folder,
            3 => Self::Unreadable { errno: detail.try_into().unwrap_or(0) },
            4 => Self::Endless,
            5 => Self::NoWriter,
            6 => Self::OverLimit { limit: detail },
            7 => Self::LogFull,
            8 => Self::Changed,
            9 => Self::ShellEnded,
            10 => Self::InvalidPath,
            11 => Self::Unsupported,
            12 => Self::Busy,
            13 => Self::LinkLost,
            _ => Self::Interrupted,
        }
    }
}
