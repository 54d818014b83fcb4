//! The encrypted stream between the gateway and `tower-shell`, over a container's stdin and stdout.
//!
//! Both ends are state machines that take and give bytes. `docs/supervisor.md` describes the format.
//!
//! The messages are always built. The two ends, which need Noise, are behind the `encryption` feature.

mod codec;
mod command;
mod compression;
mod deprecated;
mod download;
#[cfg(feature = "encryption")]
mod driver;
mod features;
#[cfg(all(test, feature = "encryption"))]
mod fixtures;
#[cfg(feature = "encryption")]
mod gateway_end;
mod leftovers;
mod line;
#[cfg(feature = "encryption")]
mod noise;
mod report;
#[cfg(feature = "encryption")]
mod settings;
mod size;
#[cfg(feature = "encryption")]
mod supervisor_end;
#[cfg(all(test, feature = "encryption"))]
mod tests;
mod trace;
mod utf8;

pub use command::{Command, Resume};
pub use download::{DOWNLOAD_WINDOW, DownloadError, DownloadEvent, MAX_DOWNLOAD_PATH, download_limit_for_log};
#[cfg(feature = "encryption")]
pub use driver::{DesiredState, Driver, Health, TooMuchInput};
pub use features::{Feature, Features};
#[cfg(feature = "encryption")]
pub use gateway_end::GatewayEnd;
pub use leftovers::Leftovers;
pub use line::{Line, LineReader};
#[cfg(feature = "encryption")]
pub use noise::{PrivateKey, PublicKey, generate_keys};
pub use report::{Event, EventKind, Exit, Report};
#[cfg(feature = "encryption")]
pub use settings::{Settings, SettingsError};
pub use size::Size;
#[cfg(feature = "encryption")]
pub use supervisor_end::{Incoming, SupervisorEnd};
pub use trace::{
    MAX_ARGUMENT_BYTES, MAX_ARGUMENTS, MAX_COMMAND_TEXT, MAX_PROGRAM_PATH, Program, TRACE_VERSION, Trace,
    UNREADABLE_PROGRAM, program_name,
};
pub use utf8::WholeCharacters;

/// The supervisor kills the shell after this long without a gateway.
pub const GATEWAY_TIMEOUT_SECONDS: u32 = 120;
/// The most input that may wait for a shell that is not reading.
pub const MAX_WAITING_INPUT: usize = 8 * 1024 * 1024;
/// The most input in one command. Its line then fits into one atomic write to a pipe.
pub const MAX_INPUT_CHUNK: usize = 2048;
/// The most input that may be on its way to the shell, so that the supervisor can always go on reading commands.
pub const INPUT_WINDOW: usize = 64 * 1024;
/// The most [`Event::weight`] in one report, which keeps it inside one Noise message.
pub const MAX_REPORT_WEIGHT: usize = 48 * 1024;
/// The most event weight and download data in one report, together.
pub const MAX_REPORT_LOAD: usize = 60 * 1024;
/// The weight of unstored events at which the supervisor stops reading the shell.
pub const JOURNAL_CAPACITY: usize = 4 * 1024 * 1024;
/// More than a PTY holds: the most that is read from it after the shell has died.
pub const MAX_DRAIN: u64 = 128 * 1024;

#[cfg(feature = "encryption")]
const MAX_COMMAND_LINE: usize = 4096;
#[cfg(feature = "encryption")]
const MAX_REPORT_LINE: usize = 88 * 1024;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum WireError {
    #[error("a key must be 64 hexadecimal digits")]
    Key,
    #[cfg(feature = "encryption")]
    #[error("Noise failed: {0}")]
    Noise(snow::Error),
    #[error("an encrypted message is malformed")]
    Malformed,
    #[error("there has been no handshake")]
    NotLinked,
    #[error("a report was lost, or another gateway took over")]
    Broken,
    #[error("the debug image is too old for {0}")]
    Unsupported(Feature),
}

#[cfg(feature = "encryption")]
impl From<snow::Error> for WireError {
    fn from(error: snow::Error) -> Self {
        Self::Noise(error)
    }
}
