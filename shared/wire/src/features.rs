//! What each side can do, as it says in the handshake.

use crate::WireError;
use crate::codec::{Reader, Writer};

/// Something that release 0.1.0 could not do. The value is its bit in [`Features`], and is never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    /// A command that is not understood is reported as refused.
    Refusals = 0,
    Download = 1,
    /// Reports say which command is running.
    Foreground = 2,
    /// The session has a scratch folder, and its exit comes with what is left in `/dev/shm`.
    Scratch = 3,
    /// Events say which commands and programs the session runs.
    Trace = 4,
    /// Large pieces of output or of a download may be compressed.
    Compression = 5,
}

impl std::fmt::Display for Feature {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Refusals => "refusing unknown commands",
            Self::Download => "downloads",
            Self::Foreground => "reporting the running command",
            Self::Scratch => "cleaning up /dev/shm",
            Self::Trace => "tracing commands and programs",
            Self::Compression => "compression",
        })
    }
}

/// A set of features, which may hold some of a later release.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Features(u64);

impl Features {
    /// Those of release 0.1.0.
    pub const NONE: Self = Self(0);
    /// Those of this release.
    pub const ALL: Self = Self::NONE
        .with(Feature::Refusals)
        .with(Feature::Download)
        .with(Feature::Foreground)
        .with(Feature::Scratch)
        .with(Feature::Trace)
        .with(Feature::Compression);

    pub const fn with(self, feature: Feature) -> Self {
        Self(self.0 | 1 << feature as u8)
    }

    pub fn has(self, feature: Feature) -> bool {
        self.with(feature) == self
    }

    /// No features are no bytes, which is what release 0.1.0 sends and expects.
    pub fn encode(self) -> Vec<u8> {
        let mut out = Writer::default();
        if self != Self::NONE {
            out.number(self.0);
        }
        out.0
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, WireError> {
        if bytes.is_empty() { Ok(Self::NONE) } else { Reader(bytes).number().map(Self) }
    }
}
