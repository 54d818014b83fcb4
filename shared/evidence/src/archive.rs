//! The evidence file: a plain tar of the record, the bundle and the cast, written and read as a stream.

use tar::{EntryType, Header, PaxExtensions};

use super::{BUNDLE_FILE, CAST_FILE, Digest, Evidence, Hasher, MAX_DOCUMENT_BYTES, RECORD_FILE, file_names};

const BLOCK: usize = 512;
const FILES: [&str; 3] = [RECORD_FILE, BUNDLE_FILE, CAST_FILE];
/// The records of an extended header that change neither a file's name nor its bytes, and the prefixes of such.
const HARMLESS_KEYS: [&str; 9] = ["atime", "comment", "ctime", "gid", "gname", "hdrcharset", "mtime", "uid", "uname"];
const HARMLESS_PREFIXES: [&str; 3] = ["LIBARCHIVE.creationtime", "LIBARCHIVE.xattr.", "SCHILY.xattr."];

/// The bytes that go before and after the cast to make the tar.
pub struct Wrapping {
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

/// `modified` is the files' time, in Unix seconds.
pub fn wrap(record: &[u8], bundle: &[u8], cast_bytes: u64, modified: u64) -> Wrapping {
    let mut before = Vec::new();
    for (name, content) in [(RECORD_FILE, record), (BUNDLE_FILE, bundle)] {
        before.extend(header(name, content.len() as u64, modified).as_bytes());
        before.extend(content);
        before.resize(before.len().next_multiple_of(BLOCK), 0);
    }
    before.extend(header(CAST_FILE, cast_bytes, modified).as_bytes());
    Wrapping { before, after: vec![0; padding(cast_bytes) + 2 * BLOCK] }
}

fn header(name: &str, size: u64, modified: u64) -> Header {
    let mut header = Header::new_ustar();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(EntryType::Regular);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(size);
    header.set_mtime(modified);
    header.set_cksum();
    header
}

fn padding(size: u64) -> usize {
    (BLOCK - (size % BLOCK as u64) as usize) % BLOCK
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ArchiveError {
    #[error("this is not a tar file, or it is damaged")]
    NotTar,
    #[error("the tar file is cut short")]
    CutShort,
    #[error("the tar file holds {0:?}, which is no part of Tower's evidence")]
    Unexpected(String),
    #[error("the tar file holds {0} twice")]
    Repeated(&'static str),
    #[error("the tar file holds no {0}")]
    Missing(&'static str),
    #[error("{0} is larger than {MAX_DOCUMENT_BYTES} bytes")]
    TooLarge(&'static str),
}

/// What an evidence file holds, with the cast reduced to its hash.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unpacked {
    pub record: Vec<u8>,
    pub bundle: Vec<u8>,
    pub cast_sha256: Digest,
}

impl Unpacked {
    pub fn evidence(&self) -> Evidence<'_> {
        Evidence { cast_sha256: Some(self.cast_sha256), record: &self.record, bundle: &self.bundle, session: None }
    }
}

/// Reads an evidence file piece by piece, in bounded memory.
///
/// It takes the three files once each, in any order, from one folder, and skips what an archiver adds by itself. It
/// refuses all else: a second copy or a link could make `tar -x` produce other files than the ones that were checked.
#[derive(Default)]
pub struct Unpacker {
    header: Vec<u8>,
    seen: Vec<&'static str>,
    /// Of the first file.
    folder: Option<String>,
    entry: Entry,
    /// The content of an entry that describes the next one, and the path that it gives.
    extension: Vec<u8>,
    next_path: Option<String>,
    content_left: u64,
    padding_left: usize,
    ended: bool,
    record: Vec<u8>,
    bundle: Vec<u8>,
    cast: Hasher,
}

/// What the content that is being read belongs to.
#[derive(Clone, Copy, Default, PartialEq)]
enum Entry {
    #[default]
    Skipped,
    File(&'static str),
    LongName,
    Pax,
}

impl Unpacker {
    /// Takes the next bytes of the file, and hands those that belong to the cast to `on_cast`.
    pub fn push(&mut self, mut bytes: &[u8], mut on_cast: impl FnMut(&[u8])) -> Result<(), ArchiveError> {
        while !bytes.is_empty() {
            if self.content_left > 0 {
                let content = take(&mut bytes, usize::try_from(self.content_left).unwrap_or(usize::MAX));
                self.content_left -= content.len() as u64;
                match self.entry {
                    Entry::Skipped => {}
                    Entry::LongName | Entry::Pax => self.extension.extend(content),
                    Entry::File(RECORD_FILE) => self.record.extend(content),
                    Entry::File(BUNDLE_FILE) => self.bundle.extend(content),
                    Entry::File(_) => {
                        self.cast.update(content);
                        on_cast(content);
                    }
                }
            } else if self.padding_left > 0 {
                self.padding_left -= take(&mut bytes, self.padding_left).len();
            } else {
                self.header.extend(take(&mut bytes, BLOCK - self.header.len()));
                if self.header.len() == BLOCK {
                    let block = std::mem::take(&mut self.header);
                    self.begin_entry(&block)?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Unpacked, ArchiveError> {
        if !self.ended {
            return Err(if self.seen.is_empty() { ArchiveError::NotTar } else { ArchiveError::CutShort });
        }
        if let Some(name) = FILES.into_iter().find(|name| !self.seen.contains(name)) {
            return Err(ArchiveError::Missing(name));
        }
        Ok(Unpacked { record: self.record, bundle: self.bundle, cast_sha256: self.cast.finish() })
    }

    fn begin_entry(&mut self, block: &[u8]) -> Result<(), ArchiveError> {
        if block.iter().all(|&byte| byte == 0) {
            self.ended = true;
            return Ok(());
        }
        let header = Header::from_byte_slice(block);
        if self.ended || !checksum_holds(header) {
            return Err(ArchiveError::NotTar);
        }
        let size = header.entry_size().map_err(|_| ArchiveError::NotTar)?;
        self.read_extension()?;
        self.entry = match header.entry_type() {
            EntryType::GNULongName | EntryType::XHeader if size > MAX_DOCUMENT_BYTES as u64 => {
                return Err(ArchiveError::NotTar);
            }
            EntryType::GNULongName => Entry::LongName,
            EntryType::XHeader => Entry::Pax,
            kind => {
                let path = self.next_path.take();
                self.identify(path.unwrap_or_else(|| String::from_utf8_lossy(&header.path_bytes()).into()), kind, size)?
            }
        };
        (self.content_left, self.padding_left) = (size, padding(size));
        Ok(())
    }

    fn read_extension(&mut self) -> Result<(), ArchiveError> {
        let extension = std::mem::take(&mut self.extension);
        if self.entry == Entry::LongName {
            return self.name_next(extension.strip_suffix(b"\0").unwrap_or(&extension));
        }
        for record in PaxExtensions::new(&extension) {
            let record = record.map_err(|_| ArchiveError::NotTar)?;
            match record.key().map_err(|_| ArchiveError::NotTar)? {
                "path" => self.name_next(record.value_bytes())?,
                key if HARMLESS_KEYS.contains(&key) || HARMLESS_PREFIXES.iter().any(|own| key.starts_with(own)) => {}
                key => return Err(ArchiveError::Unexpected(key.into())),
            }
        }
        Ok(())
    }

    /// Programs disagree on which of two names counts, and on where a name with a NUL ends.
    fn name_next(&mut self, path: &[u8]) -> Result<(), ArchiveError> {
        let earlier = self.next_path.replace(String::from_utf8_lossy(path).into());
        if earlier.is_some() || path.contains(&0) { Err(ArchiveError::NotTar) } else { Ok(()) }
    }

    fn identify(&mut self, path: String, kind: EntryType, size: u64) -> Result<Entry, ArchiveError> {
        if path.starts_with('/') || path.split(['/', '\\']).any(|part| part == "..") {
            return Err(ArchiveError::Unexpected(path));
        }
        let relative = path.trim_start_matches("./");
        let (folder, name) = relative.rsplit_once('/').unwrap_or(("", relative));
        if (kind.is_dir() && size == 0) || (kind.is_file() && file_names::is_clutter(name)) {
            return Ok(Entry::Skipped);
        }
        let is_with_the_others = self.folder.get_or_insert_with(|| folder.into()) == folder;
        let known = file_names::original(name).filter(|_| kind.is_file() && is_with_the_others);
        let file = known.ok_or(ArchiveError::Unexpected(path))?;
        if self.seen.contains(&file) {
            return Err(ArchiveError::Repeated(file));
        }
        if file != CAST_FILE && size > MAX_DOCUMENT_BYTES as u64 {
            return Err(ArchiveError::TooLarge(file));
        }
        self.seen.push(file);
        Ok(Entry::File(file))
    }
}

fn checksum_holds(header: &Header) -> bool {
    let mut summed = header.clone();
    summed.set_cksum();
    header.cksum().is_ok_and(|stated| summed.cksum().is_ok_and(|actual| stated == actual))
}

fn take<'a>(bytes: &mut &'a [u8], at_most: usize) -> &'a [u8] {
    let (taken, rest) = bytes.split_at(at_most.min(bytes.len()));
    *bytes = rest;
    taken
}

#[cfg(test)]
mod tests;
