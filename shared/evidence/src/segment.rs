//! A piece of a recording in progress: one line of JSON, then whole lines of the cast.
//!
//! Each segment names the SHA-256 of the one before, so the last one's hash fixes them all.

use serde::Serialize;

use super::Digest;
use tower_rules::session::Session;
use tower_rules::terminal::Size;
use tower_rules::time::Time;

const FORMAT: &str = "tower-segment";
const VERSION: u32 = 1;

/// A segment's place in its recording.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Link {
    pub session: String,
    pub index: u64,
    /// `None` for the first segment, which holds the cast's header.
    pub previous: Option<Digest>,
}

#[derive(Serialize)]
struct Heading<'a> {
    format: &'a str,
    version: u32,
    #[serde(flatten)]
    link: &'a Link,
}

impl Link {
    pub fn first(session: &str) -> Self {
        Self { session: session.into(), index: 0, previous: None }
    }

    /// The place after the segment that sits here and has the hash `segment`.
    pub fn next(&self, segment: Digest) -> Self {
        Self { session: self.session.clone(), index: self.index + 1, previous: Some(segment) }
    }

    /// The first line of the segment in this place. A seal writes it again and compares hashes, so its bytes are fixed.
    pub fn heading(&self) -> Vec<u8> {
        let heading = Heading { format: FORMAT, version: VERSION, link: self };
        let mut line = serde_json::to_vec(&heading).expect("a heading has only string keys");
        line.push(b'\n');
        line
    }

    /// The segment that holds `lines` in this place.
    pub fn wrap(&self, lines: &[u8]) -> Vec<u8> {
        [&self.heading(), lines].concat()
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

/// The cast lines of a segment.
pub fn lines_of(segment: &[u8]) -> &[u8] {
    memchr::memchr(b'\n', segment).map_or(&[], |end| &segment[end + 1..])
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
        let hash = Digest::of(b"segment");
        let next = heading.replace("0,\"previous\":null", &format!("1,\"previous\":\"{hash}\"")) + "\n";
        assert_eq!(Link::first("abc").next(hash).heading(), next.as_bytes());
    }

    #[test]
    fn a_segment_gives_back_its_lines() {
        assert_eq!(lines_of(&Link::first("a\nb").wrap(b"x\ny\n")), b"x\ny\n");
    }

    #[test]
    fn last_lines_never_cuts_a_line() {
        let kept: Vec<_> = (0..=8).map(|max| last_lines(b"ab\nc\nd\n", max).len()).collect();
        assert_eq!(kept, [0, 0, 2, 2, 4, 4, 4, 7, 7]);
    }
}
