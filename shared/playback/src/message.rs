//! What the page and its worker say to each other, as JSON. Times are milliseconds from the recording's start.

use serde::{Deserialize, Serialize};

use tower_evidence::Report;
use tower_rules::terminal::Size;
use tower_rules::time::Time;

/// The most search hits, outline entries and lines of keystrokes that are listed.
pub const MAX_LISTED: usize = 2000;
/// How many of a command's programs are listed at a time.
pub const PROGRAMS_PER_PAGE: u32 = 100;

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
    /// One page of the programs of an entry in the outline. Both count from 0.
    Programs {
        entry: u32,
        page: u32,
    },
    /// The page that has the program that started at this time, if one did.
    ProgramsAt(u32),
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
    Programs(Option<ProgramPage>),
    /// The text comes with this message, as a blob.
    Transcript,
    Report(Report),
    /// The file is a cast alone, so there will be no report.
    NoEvidence,
    Unplayable(String),
    /// Why the checks cannot be finished.
    Unchecked(String),
    /// The cast is arriving after all, so the last [`Reply::Unchecked`] no longer holds.
    Recovered,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// After all that happened up to this time.
    Time(u32),
    /// A point within an event, so that text shows even if the same event went on to erase it.
    Position(u32),
    /// Such a point as a link names it: so many bytes into what happened at this time.
    Within { time: u32, byte: u32 },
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
    /// The entries that earlier messages did not have, or that have changed since.
    pub outline: Vec<Item>,
    /// How many earlier entries stay. Those in `outline` replace the others.
    pub outline_kept: u32,
    /// What the outline cannot be relied on for.
    pub caveats: Vec<String>,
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
    /// Only in the first frame, and only if it is plain enough.
    pub still: Option<Still>,
    pub time: u32,
    pub position: u32,
    /// For [`Place::Within`], if more happened at this time after this screen.
    pub byte: Option<u32>,
    /// The column and row of the search's match that is nearest to the cursor.
    pub found: Option<(u16, u16)>,
    /// When the screen last changed before it became this one.
    pub previous_change: Option<u32>,
    pub next_change: Option<u32>,
    /// The whole recording had arrived, so without a next change this is its last screen.
    pub loaded: bool,
}

/// A screen in a form that the page can show before it has a terminal. Each character takes one cell.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Still {
    pub rows: Vec<Vec<Span>>,
    /// Its column and row.
    pub cursor: (u16, u16),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub text: String,
    /// One of the terminal's first 16.
    pub colour: Option<u8>,
    pub bold: bool,
}

/// A command or a marker in the outline, or a line of keystrokes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub time: u32,
    pub position: u32,
    /// May have several lines.
    pub text: String,
    pub marker: bool,
    pub source: Source,
    pub status: Option<u8>,
    /// A few of its programs: one of each name, the unnamed and the rare ones first.
    pub programs: Vec<Run>,
    pub counts: Counts,
}

/// How an entry is known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// It is an event of the cast.
    #[default]
    Event,
    /// The shell reported it.
    Shell,
    /// It stood after something like a prompt.
    Screen,
    /// It was typed and echoed with no prompt before it, so it is most likely a running program's input.
    Input,
    /// It only gathers programs that belong to no known command.
    NoCommand,
}

/// Of an entry's programs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub ran: u64,
    pub unnamed: u64,
    /// The recording only counted these.
    pub omitted: u64,
    /// The rows of the whole list.
    pub rows: u32,
}

/// A program that ran, or the count of several that the recording left out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub time: u32,
    pub position: u32,
    pub line: String,
    /// The command above it does not name it.
    pub unnamed: bool,
    /// The recording has only the start of its arguments.
    pub cut: bool,
    /// If this is not 0, so many ran, and `line` has only their name.
    pub omitted: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramPage {
    pub entry: u32,
    pub page: u32,
    pub programs: Vec<Run>,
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
    /// It is in a program's name or arguments, and need not have been on the screen.
    pub program: bool,
}
