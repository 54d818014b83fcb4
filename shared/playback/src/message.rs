//! What the page and its worker say to each other, as JSON. Times are milliseconds from the recording's start.

use serde::{Deserialize, Serialize};

use tower_evidence::Report;
use tower_rules::terminal::Size;
use tower_rules::time::Time;

/// The most search hits, outline entries and lines of keystrokes that are listed.
pub const MAX_LISTED: usize = 2000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// Download a cast of about this many bytes.
    Fetch {
        url: String,
        bytes: u64,
    },
    /// Read the files that come with this message. `trust` is the text of `GET /api/v1/trust`.
    Open {
        trust: String,
    },
    /// Check a session's evidence, given the gateway's answers as text.
    Prove {
        session: String,
        proof: String,
        trust: String,
        now: Time,
    },
    /// It replaces an earlier one that has not been answered.
    Show {
        serial: u32,
        place: Place,
    },
    Search(String),
    Keystrokes,
    Transcript,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// Requests are heard from now on.
    Ready,
    Progress(Progress),
    Frame {
        serial: u32,
        frame: Frame,
    },
    Hits(Vec<Hit>),
    Keystrokes(Vec<Item>),
    /// The text comes with this message, as a blob.
    Transcript,
    Report(Report),
    /// The file is a cast alone, so there will be no report.
    NoEvidence,
    Unplayable(String),
    /// Why the checks cannot be finished.
    Unchecked(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// After all that happened up to this time.
    Time(u32),
    /// A point within an event, so that text shows even if the same event went on to erase it.
    Position(u32),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Of what has arrived so far.
    pub duration: u32,
    /// Nothing more will arrive.
    pub loaded: bool,
    /// Seeking is instant up to here, and the outline and the search reach this far.
    pub indexed_until: u32,
    pub indexed: bool,
    /// How much happened in each equal part of the duration, from 0 to 100.
    pub activity: Vec<u8>,
    /// The entries that earlier messages did not have.
    pub outline: Vec<Item>,
    /// The first bad line, and how many more there are.
    pub damage: Option<String>,
    /// Each of the player's limits that the recording has met.
    pub limits: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub size: Size,
    /// Turns the last frame into this one. It holds only text, colours and cursor moves.
    pub paint: String,
    pub time: u32,
    pub position: u32,
    /// When the screen last changed before it became this one.
    pub previous_change: Option<u32>,
    pub next_change: Option<u32>,
    /// The whole recording had arrived, so without a next change this is its last screen.
    pub loaded: bool,
}

/// A command or a marker in the outline, or a line of keystrokes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub time: u32,
    pub position: u32,
    pub text: String,
    pub marker: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    pub time: u32,
    pub position: u32,
    pub before: String,
    pub matched: String,
    pub after: String,
    /// The line was written over or erased before the cursor left it.
    pub overwritten: bool,
}
