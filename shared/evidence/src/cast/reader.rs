//! Reads asciicast v2 and v3 piece by piece, in bounded memory.
//!
//! A bad header ends the reading. A bad event is reported and skipped, so that it cannot hide what follows it.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::trace::{self, Trace};

pub const MAX_LINE_BYTES: usize = 8 << 20;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entry<'a> {
    /// The header, or a resize. Neither number is zero, and either may be huge.
    Size {
        cols: u64,
        rows: u64,
    },
    Output(&'a str),
    Input(&'a str),
    Marker(&'a str),
    /// An event with another code, which only marks the time.
    Other,
}

/// What a [`Reader`] reports to. Lines count from 1.
pub trait Listener {
    /// `millis` counts from the start, and never goes back.
    fn entry(&mut self, line: u64, millis: u32, entry: Entry<'_>);
    fn fault(&mut self, line: u64, fault: Fault);
    /// What the session ran. It follows the [`Entry::Other`] of the same line.
    fn trace(&mut self, _line: u64, _millis: u32, _event: Trace) {}
}

/// What is wrong with a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("is not an event of the form [time, code, data]")]
    NotAnEvent,
    #[error("is cut short")]
    CutShort,
    #[error("is longer than {} MiB", MAX_LINE_BYTES >> 20)]
    TooLong,
    #[error("has a time that is negative or more than 49 days")]
    BadTime,
    #[error("has a size that is not like 80x24")]
    BadSize,
    #[error("is a header that no event follows")]
    HeaderAlone,
}

/// Why nothing in the file can be played.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("The file is empty.")]
    Empty,
    #[error("This is asciicast v1, and Tower plays v2 and v3. Convert it with `asciinema convert`.")]
    Version1,
    #[error("This is asciicast v{0}, and Tower plays v2 and v3.")]
    Version(u64),
    #[error("The file is compressed. Unpack it first.")]
    Compressed,
    #[error("The file is in UTF-16, and a recording must be in UTF-8.")]
    Utf16,
    #[error("Line {0} is not an asciicast header.")]
    NoHeader(u64),
    #[error("The header on line {0} gives no terminal size.")]
    NoSize(u64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Version {
    /// Times count from the start.
    Two,
    /// Times count from the event before.
    Three,
}

#[derive(Debug, Default)]
pub struct Reader {
    version: Option<Version>,
    unreadable: Option<Unreadable>,
    lines: u64,
    header_line: u64,
    has_events: bool,
    seconds: f64,
    /// The start of a line whose end has not come yet.
    unfinished: Vec<u8>,
    skipping_long_line: bool,
}

impl Reader {
    /// Takes the next bytes of the file. After an error it takes no more, and repeats the error.
    pub fn push(&mut self, mut bytes: &[u8], listener: &mut impl Listener) -> Result<(), Unreadable> {
        while self.unreadable.is_none() && !bytes.is_empty() {
            let end = memchr::memchr(b'\n', bytes);
            let (part, rest) = end.map_or((bytes, &[][..]), |end| (&bytes[..end], &bytes[end + 1..]));
            bytes = rest;
            if self.skipping_long_line || self.unfinished.len() + part.len() > MAX_LINE_BYTES {
                self.skip_long_line(listener);
                self.skipping_long_line = end.is_none();
            } else if end.is_none() {
                self.unfinished.extend_from_slice(part);
            } else if self.unfinished.is_empty() {
                self.line(part, Fault::NotAnEvent, listener);
            } else {
                let mut line = std::mem::take(&mut self.unfinished);
                line.extend_from_slice(part);
                self.line(&line, Fault::NotAnEvent, listener);
            }
        }
        self.unreadable.map_or(Ok(()), Err)
    }

    /// Call it once, at the end of the file.
    pub fn finish(&mut self, listener: &mut impl Listener) -> Result<(), Unreadable> {
        let last = std::mem::take(&mut self.unfinished);
        self.line(&last, Fault::CutShort, listener);
        self.unreadable.map_or(Ok(()), Err)?;
        self.version.ok_or(Unreadable::Empty)?;
        if !self.has_events {
            listener.fault(self.header_line, Fault::HeaderAlone);
        }
        Ok(())
    }

    fn skip_long_line(&mut self, listener: &mut impl Listener) {
        if self.skipping_long_line {
            return;
        }
        self.unfinished = Vec::new();
        self.lines += 1;
        self.has_events = true;
        match self.version {
            Some(_) => listener.fault(self.lines, Fault::TooLong),
            None => self.unreadable = Some(Unreadable::NoHeader(self.lines)),
        }
    }

    fn line(&mut self, line: &[u8], if_malformed: Fault, listener: &mut impl Listener) {
        self.lines += 1;
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii();
        match self.version {
            _ if line.is_empty() => {}
            Some(Version::Three) if line.starts_with(b"#") => {}
            Some(version) => {
                self.has_events = true;
                if let Err(fault) = self.event(version, line, if_malformed, listener) {
                    listener.fault(self.lines, fault);
                }
            }
            None => match header(line, self.lines) {
                Ok((version, size)) => {
                    (self.version, self.header_line) = (Some(version), self.lines);
                    listener.entry(self.lines, 0, size);
                }
                Err(unreadable) => self.unreadable = Some(unreadable),
            },
        }
    }

    fn event(
        &mut self,
        version: Version,
        line: &[u8],
        if_malformed: Fault,
        listener: &mut impl Listener,
    ) -> Result<(), Fault> {
        #[derive(Deserialize)]
        struct Event<'a>(f64, #[serde(borrow)] Cow<'a, str>, #[serde(borrow)] Cow<'a, str>);

        let Event(time, code, data) = serde_json::from_slice(line).or_else(|_| {
            // An event that Tower does not know may hold any data.
            let (time, code, IgnoredAny): (f64, String, _) = serde_json::from_slice(line).map_err(|_| if_malformed)?;
            let known = matches!(code.as_str(), "o" | "i" | "m" | "r");
            if known { Err(Fault::NotAnEvent) } else { Ok(Event(time, code.into(), "".into())) }
        })?;
        let seconds = match version {
            Version::Two => time.max(self.seconds),
            Version::Three => self.seconds + time,
        };
        if time < 0.0 || seconds * 1000.0 >= f64::from(u32::MAX) {
            return Err(Fault::BadTime);
        }
        self.seconds = seconds;
        let entry = match &*code {
            "o" => Entry::Output(&data),
            "i" => Entry::Input(&data),
            "m" => Entry::Marker(&data),
            "r" => resize(&data).ok_or(Fault::BadSize)?,
            _ => Entry::Other,
        };
        let millis = (seconds * 1000.0).round() as u32;
        listener.entry(self.lines, millis, entry);
        if code == trace::CODE
            && let Some(event) = trace::parse(&data)
        {
            listener.trace(self.lines, millis, event);
        }
        Ok(())
    }
}

fn header(line: &[u8], number: u64) -> Result<(Version, Entry<'static>), Unreadable> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
        width: Option<f64>,
        height: Option<f64>,
        term: Option<Term>,
    }
    #[derive(Deserialize)]
    struct Term {
        cols: Option<f64>,
        rows: Option<f64>,
    }

    let header: Header = match line {
        // v1 is one JSON document, usually indented.
        b"{" => return Err(Unreadable::Version1),
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => return Err(Unreadable::Compressed),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => return Err(Unreadable::Utf16),
        [b'{', ..] => serde_json::from_slice(line).map_err(|_| Unreadable::NoHeader(number))?,
        _ => return Err(Unreadable::NoHeader(number)),
    };
    let (version, cells) = match header.version {
        1 => return Err(Unreadable::Version1),
        2 => (Version::Two, header.width.zip(header.height)),
        3 => (Version::Three, header.term.and_then(|term| term.cols.zip(term.rows))),
        other => return Err(Unreadable::Version(other)),
    };
    let size = cells.and_then(|(cols, rows)| size(cols as u64, rows as u64));
    Ok((version, size.ok_or(Unreadable::NoSize(number))?))
}

fn resize(data: &str) -> Option<Entry<'static>> {
    let (cols, rows) = data.split_once(['x', 'X'])?;
    size(cols.trim().parse().ok()?, rows.trim().parse().ok()?)
}

fn size(cols: u64, rows: u64) -> Option<Entry<'static>> {
    (cols > 0 && rows > 0).then_some(Entry::Size { cols, rows })
}

#[cfg(test)]
mod tests;
