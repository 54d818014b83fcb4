//! What a recording ran, as the database keeps it and a search shows it.

use serde::{Deserialize, Serialize};
use tower_wire::Trace;

use super::phrase::{self, Phrase};

/// The version of the stored form of [`Batch`], and of how its lines are folded.
const FORMAT: u32 = 1;
/// A batch is full once its lines are this long. It keeps a write short, and the words within what PostgreSQL indexes.
const BATCH_BYTES: usize = 64 * 1024;
/// What an event counts for besides its line.
const EVENT_BYTES: usize = 64;
const HITS_PER_SESSION: usize = 5;
/// How much of a line a hit shows on each side of the match.
const CHARS_BEFORE: usize = 60;
const CHARS_AFTER: usize = 160;

/// `GET /api/v1/sessions/{id}/commands`: the recording's trace events, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CommandsPage {
    pub events: Vec<CommandEvent>,
    /// Absent on the last page.
    pub next_cursor: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CommandEvent {
    /// Since the recording's start.
    pub millis: u32,
    /// The command, or the program with its arguments. It is what a search reads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<String>,
    #[serde(flatten)]
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub trace: Trace,
}

/// The first lines of one session that a search matches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Hits {
    pub lines: Vec<Hit>,
    /// The session has further ones.
    pub more: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = CommandHit))]
pub struct Hit {
    /// Since the recording's start.
    pub millis: u32,
    /// The kernel reported it, and not the shell.
    pub program: bool,
    /// The line in three parts. A long one is shortened, with an ellipsis.
    pub before: String,
    pub matched: String,
    pub after: String,
}

/// Consecutive trace events of one recording, each with its milliseconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    format: u32,
    events: Vec<(u32, Trace)>,
}

impl Batch {
    /// Its lines, for [`Phrase::folded`] to be looked for in, and their words for the text index.
    pub fn folded_and_words(&self) -> (String, String) {
        let lines = self.events.iter().filter_map(|(_, trace)| line_of(trace));
        let folded = lines.map(|line| phrase::fold(&line)).collect::<Vec<_>>().join("\n");
        let words = phrase::distinct_words(&folded);
        (folded, words)
    }

    pub fn hits(&self, phrase: &Phrase) -> Hits {
        let mut found = self.events.iter().filter_map(|(millis, trace)| {
            let line = line_of(trace)?;
            let bytes = phrase.find_in(&line)?;
            let (before, after) = (&line[..bytes.start], &line[bytes.end..]);
            let cut_before = before.char_indices().nth_back(CHARS_BEFORE).map(|(at, cut)| at + cut.len_utf8());
            let cut_after = after.char_indices().nth(CHARS_AFTER).map(|(at, _)| at);
            Some(Hit {
                millis: *millis,
                program: !matches!(trace, Trace::Command { .. }),
                before: cut_before.map_or(before.into(), |at| format!("…{}", &before[at..])),
                matched: line[bytes].into(),
                after: cut_after.map_or(after.into(), |at| format!("{}…", &after[..at])),
            })
        });
        Hits { lines: found.by_ref().take(HITS_PER_SESSION).collect(), more: found.next().is_some() }
    }

    pub fn into_events(self) -> impl Iterator<Item = CommandEvent> {
        self.events.into_iter().map(|(millis, trace)| CommandEvent { millis, line: line_of(&trace), trace })
    }
}

/// Cuts a recording's events into batches. The same events always give the same batches.
#[derive(Default)]
pub struct Batcher {
    events: Vec<(u32, Trace)>,
    bytes: usize,
}

impl Batcher {
    /// Gives a batch when this event has filled one.
    pub fn push(&mut self, millis: u32, trace: Trace) -> Option<Batch> {
        self.bytes += EVENT_BYTES + line_of(&trace).map_or(0, |line| line.len());
        self.events.push((millis, trace));
        if self.bytes >= BATCH_BYTES { std::mem::take(self).finish() } else { None }
    }

    pub fn finish(self) -> Option<Batch> {
        (!self.events.is_empty()).then_some(Batch { format: FORMAT, events: self.events })
    }
}

/// A program's line has its folder too, which tells `/tmp/ls` from `/bin/ls`.
fn line_of(trace: &Trace) -> Option<String> {
    match trace {
        Trace::Command { text, .. } => Some(text.clone()),
        Trace::Program(program) => {
            Some(format!("{}{}", program.path.strip_suffix(program.name()).unwrap_or_default(), program.line()))
        }
        Trace::Omitted { path, .. } => path.clone(),
        Trace::Start { .. } | Trace::Finished { .. } => None,
    }
}
