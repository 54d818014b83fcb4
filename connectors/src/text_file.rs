//! Reads a text file as editors save it: UTF-8 with or without a byte order mark, or UTF-16 with one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::UTF_8;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Read(std::io::Error),
    #[error("it is larger than {} MiB", .0 >> 20)]
    TooLarge(u64),
    #[error("line {0} is not UTF-8; save the file as UTF-8")]
    NotUtf8(usize),
    #[error("it is not UTF-16, although it starts with that byte order mark")]
    NotUtf16,
}

/// The file's text, with `\n` for every line ending.
pub fn read(path: &Path, max_bytes: u64) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let length = File::open(path).and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes));
    if length.map_err(Error::Read)? as u64 > max_bytes {
        return Err(Error::TooLarge(max_bytes));
    }
    decode(&bytes)
}

pub(crate) fn decode(bytes: &[u8]) -> Result<String, Error> {
    match UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        (text, encoding, true) if encoding == UTF_8 => {
            Err(Error::NotUtf8(1 + text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count()))
        }
        _ => Err(Error::NotUtf16),
    }
}
