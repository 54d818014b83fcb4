//! The files that a session may have left behind.

use crate::WireError;
use crate::codec::{Reader, Writer};

/// What the session may have left in the pod's `/dev/shm`. The supervisor could not tell it from the app's files.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Leftovers {
    /// At most [`Self::MAX_PATHS`], of at most [`Self::MAX_PATH_BYTES`] each.
    pub paths: Vec<String>,
    /// How many others there are.
    pub more: u64,
}

impl Leftovers {
    pub const MAX_PATHS: usize = 20;
    pub const MAX_PATH_BYTES: usize = 256;

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.more == 0
    }

    /// Adds a path within the limits, with `?` for each control character.
    pub fn push(&mut self, path: &str) {
        if self.paths.len() < Self::MAX_PATHS {
            self.paths.push(path[..path.floor_char_boundary(Self::MAX_PATH_BYTES)].replace(char::is_control, "?"));
        } else {
            self.more = self.more.saturating_add(1);
        }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.number(self.more).number(self.paths.len() as u64);
        for path in &self.paths {
            out.bytes(path.as_bytes());
        }
        out.0
    }

    pub(crate) fn decode(mut from: Reader) -> Result<Self, WireError> {
        let mut leftovers = Self { paths: Vec::new(), more: from.number()? };
        for _ in 0..from.number()? {
            leftovers.push(&from.text()?);
        }
        Ok(leftovers)
    }
}

impl std::fmt::Display for Leftovers {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.paths.join(", "))?;
        if self.more > 0 { write!(f, " and {} more", self.more) } else { Ok(()) }
    }
}
