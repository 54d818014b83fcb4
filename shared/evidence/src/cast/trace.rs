//! What a session ran, as events of its cast: `[time, "t", "JSON"]`, which other players skip.

pub use tower_wire::{Program, TRACE_VERSION, Trace, UNREADABLE_PROGRAM, program_name};

pub(super) const CODE: &str = "t";

/// `None` for an event of a later release, or of another program that uses the same code.
pub(super) fn parse(data: &str) -> Option<Trace> {
    serde_json::from_str(data).ok()
}

/// The trace in whole lines that [`super::writer`] wrote, with each event's milliseconds since the start.
///
/// It parses no other line, so it is cheap enough for every checkpoint.
pub fn events_in(lines: &[u8]) -> impl Iterator<Item = (u32, Trace)> {
    // A quote inside an event's data has a backslash before it, so this can only be a line's code.
    memchr::memmem::find_iter(lines, b",\"t\",\"").filter_map(move |at| {
        let start = memchr::memrchr(b'\n', &lines[..at]).map_or(0, |newline| newline + 1);
        let end = memchr::memchr(b'\n', &lines[at..]).map_or(lines.len(), |length| at + length);
        let (seconds, _, data): (f64, &str, String) = serde_json::from_slice(&lines[start..end]).ok()?;
        Some(((seconds * 1000.0).round() as u32, parse(&data)?))
    })
}
