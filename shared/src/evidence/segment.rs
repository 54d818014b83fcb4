//! A piece of a recording in progress: one line of JSON, then whole lines of the cast.
//!
//! Each segment names the SHA-256 of the one before, so the last one's hash fixes them all.

use serde::{Deserialize, Serialize};

use super::Digest;
use crate::session::Session;
use crate::terminal::Size;
use crate::time::Time;

const FORMAT: &str = "tower-segment";
const VERSION: u32 = 1;

/// A segment's place in its recording.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub session: String,
    pub index: u64,
    /// `None` for the first segment, which holds the cast's header.
    pub previous: Option<Digest>,
}

#[derive(Serialize, Deserialize)]
struct Heading {
    format: String,
    version: u32,
    #[serde(flatten)]
    link: Link,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SegmentError {
    #[error("it does not start with the heading of a version {VERSION} segment")]
    UnreadableHeading,
    #[error("it does not follow the segment before it")]
    OutOfPlace,
}

impl Link {
    pub fn first(session: &str) -> Self {
        Self { session: session.into(), index: 0, previous: None }
    }

    /// The place after the segment that sits here and has the hash `segment`.
    pub fn next(&self, segment: Digest) -> Self {
        Self { session: self.session.clone(), index: self.index + 1, previous: Some(segment) }
    }

    /// The segment that holds `lines` in this place.
    pub fn wrap(&self, lines: &[u8]) -> Vec<u8> {
        let heading = Heading { format: FORMAT.into(), version: VERSION, link: self.clone() };
        let heading = serde_json::to_vec(&heading).expect("a heading has only string keys");
        [&heading[..], b"\n", lines].concat()
    }

    /// The cast lines of `segment`, provided that it belongs in this place.
    pub fn open<'a>(&self, segment: &'a [u8]) -> Result<&'a [u8], SegmentError> {
        let (link, lines) = split(segment)?;
        if link == *self { Ok(lines) } else { Err(SegmentError::OutOfPlace) }
    }
}

/// The asciicast v2 header, which is all that the first segment holds.
pub fn cast_header(session: &Session, now: Time) -> String {
    let Size { cols, rows } = Size::default();
    let timestamp = now.millis() / 1000;
    let title = format!("{}/{}/{} (session {})", session.cluster, session.namespace, session.target.name, session.id);
    let title = serde_json::Value::from(title);
    let env = r#"{"TERM":"xterm-256color"}"#;
    format!(r#"{{"version":2,"width":{cols},"height":{rows},"timestamp":{timestamp},"title":{title},"env":{env}}}"#)
        + "\n"
}

/// The place that `segment` claims, and its cast lines.
pub fn split(segment: &[u8]) -> Result<(Link, &[u8]), SegmentError> {
    let end = memchr::memchr(b'\n', segment).ok_or(SegmentError::UnreadableHeading)?;
    match serde_json::from_slice::<Heading>(&segment[..end]) {
        Ok(heading) if heading.format == FORMAT && heading.version == VERSION => {
            Ok((heading.link, &segment[end + 1..]))
        }
        _ => Err(SegmentError::UnreadableHeading),
    }
}

/// The whole lines at the end of `lines` that fit in `max_bytes`.
pub fn last_lines(lines: &[u8], max_bytes: usize) -> &[u8] {
    let Some(excess) = lines.len().checked_sub(max_bytes).filter(|&excess| excess > 0) else { return lines };
    memchr::memchr(b'\n', &lines[excess - 1..]).map_or(&[], |newline| &lines[excess + newline..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_is_stable() {
        let heading = r#"{"format":"tower-segment","version":1,"session":"abc","index":0,"previous":null}"#;
        assert_eq!(Link::first("abc").wrap(b"x\n"), format!("{heading}\nx\n").as_bytes());
        let future = heading.replace("\"version\":1", "\"version\":2") + "\n";
        assert_eq!(split(future.as_bytes()), Err(SegmentError::UnreadableHeading));
    }

    #[test]
    fn a_segment_opens_only_after_the_one_it_was_written_after() {
        let first = Link::first("abc");
        let place = first.next(Digest::of(&first.wrap(b"header\n")));
        let second = place.wrap(b"event\n");
        assert_eq!(place.open(&second), Ok(&b"event\n"[..]));

        let after_another = first.next(Digest::of(&first.wrap(b"changed\n")));
        let in_another_session = Link { session: "xyz".into(), ..place };
        for wrong in [first, after_another, in_another_session] {
            assert_eq!(wrong.open(&second), Err(SegmentError::OutOfPlace));
        }
    }

    #[test]
    fn last_lines_never_cuts_a_line() {
        let kept: Vec<_> = (0..=8).map(|max| last_lines(b"ab\nc\nd\n", max).len()).collect();
        assert_eq!(kept, [0, 0, 2, 2, 4, 4, 4, 7, 7]);
    }
}
