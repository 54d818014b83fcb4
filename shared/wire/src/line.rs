//! The outer layer: text lines, which pass through an attach and a container's log unharmed.

use base64_simd::STANDARD_NO_PAD as BASE64;

/// Starts every line, and carries the format's version.
const PREFIX: &[u8] = b"T1 ";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Line {
    /// Asks the supervisor to repeat its offer. Anyone can send it, and it changes nothing.
    HandshakeRequest,
    /// The supervisor's half of a handshake.
    Offer(Vec<u8>),
    /// The gateway's half.
    Answer(Vec<u8>),
    /// An encrypted command or report.
    Data(Vec<u8>),
}

impl Line {
    /// Reads a line without its newline. Whatever is not a line of this format is `None`.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (&kind, body) = text.strip_prefix(PREFIX)?.split_first()?;
        let decoded = || BASE64.decode_to_vec(body).ok();
        match kind {
            b'K' if body.is_empty() => Some(Self::HandshakeRequest),
            b'O' => decoded().map(Self::Offer),
            b'A' => decoded().map(Self::Answer),
            b'D' => decoded().map(Self::Data),
            _ => None,
        }
    }

    /// The line with its newline.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (kind, body) = match self {
            Self::HandshakeRequest => (b"K", &[][..]),
            Self::Offer(body) => (b"O", &body[..]),
            Self::Answer(body) => (b"A", &body[..]),
            Self::Data(body) => (b"D", &body[..]),
        };
        let mut line = Vec::with_capacity(PREFIX.len() + 2 + BASE64.encoded_length(body.len()));
        line.extend_from_slice(PREFIX);
        line.extend_from_slice(kind);
        BASE64.encode_append(body, &mut line);
        line.push(b'\n');
        line
    }
}

/// Cuts a byte stream into lines in bounded memory, skipping those that are too long or not of this format.
#[derive(Debug)]
pub struct LineReader {
    partial: Vec<u8>,
    overlong: bool,
    max_length: usize,
}

impl LineReader {
    pub fn new(max_length: usize) -> Self {
        Self { partial: Vec::new(), overlong: false, max_length }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) -> Vec<Line> {
        let mut lines = Vec::new();
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            self.keep(&bytes[..end]);
            if !std::mem::take(&mut self.overlong) {
                lines.extend(Line::parse(&self.partial));
            }
            self.partial.clear();
            bytes = &bytes[end + 1..];
        }
        self.keep(bytes);
        lines
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.overlong |= self.partial.len() + bytes.len() > self.max_length;
        if !self.overlong {
            self.partial.extend_from_slice(bytes);
        }
    }
}
