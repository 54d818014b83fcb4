//! The evidence file: a plain tar of the record, the bundle and the cast, written and read as a stream.

use tar::{EntryType, Header};

use super::{BUNDLE_FILE, CAST_FILE, Digest, Evidence, Hasher, MAX_DOCUMENT_BYTES, RECORD_FILE};

const BLOCK: usize = 512;
const FILES: [&str; 3] = [RECORD_FILE, BUNDLE_FILE, CAST_FILE];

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
/// It takes the three files once each, in any order, and nothing else: a second copy, a link or an
/// extended header could make `tar -x` produce other files than the ones that were checked.
#[derive(Default)]
pub struct Unpacker {
    header: Vec<u8>,
    seen: Vec<&'static str>,
    content_left: u64,
    padding_left: usize,
    ended: bool,
    record: Vec<u8>,
    bundle: Vec<u8>,
    cast: Hasher,
}

impl Unpacker {
    /// Takes the next bytes of the file, and hands those that belong to the cast to `on_cast`.
    pub fn push(&mut self, mut bytes: &[u8], mut on_cast: impl FnMut(&[u8])) -> Result<(), ArchiveError> {
        while !bytes.is_empty() {
            if self.content_left > 0 {
                let content = take(&mut bytes, usize::try_from(self.content_left).unwrap_or(usize::MAX));
                self.content_left -= content.len() as u64;
                match self.seen.last().copied() {
                    Some(RECORD_FILE) => self.record.extend(content),
                    Some(BUNDLE_FILE) => self.bundle.extend(content),
                    _ => {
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
        let path = String::from_utf8_lossy(&header.path_bytes()).into_owned();
        if path == "./" && header.entry_type().is_dir() && size == 0 {
            return Ok(());
        }
        let known = FILES.into_iter().find(|&name| name == path.strip_prefix("./").unwrap_or(&path));
        let name = known.filter(|_| header.entry_type().is_file()).ok_or(ArchiveError::Unexpected(path))?;
        if self.seen.contains(&name) {
            return Err(ArchiveError::Repeated(name));
        }
        if name != CAST_FILE && size > MAX_DOCUMENT_BYTES as u64 {
            return Err(ArchiveError::TooLarge(name));
        }
        self.seen.push(name);
        (self.content_left, self.padding_left) = (size, padding(size));
        Ok(())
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
mod tests {
    use std::io::Read;

    use super::*;

    fn evidence_file(cast: &[u8]) -> Vec<u8> {
        let Wrapping { before, after } = wrap(b"record", b"bundle", cast.len() as u64, 1);
        [&before, cast, &after].concat()
    }

    fn tar_of(entries: &[(&str, EntryType, usize)]) -> Vec<u8> {
        let mut builder = tar::Builder::new(Vec::new());
        for &(name, kind, size) in entries {
            let mut header = header(name, size as u64, 1);
            header.set_entry_type(kind);
            header.set_cksum();
            builder.append(&header, &vec![b'x'; size][..]).unwrap();
        }
        builder.into_inner().unwrap()
    }

    fn unpack(file: &[u8], piece: usize) -> Result<(Unpacked, Vec<u8>), ArchiveError> {
        let (mut unpacker, mut cast) = (Unpacker::default(), Vec::new());
        for bytes in file.chunks(piece) {
            unpacker.push(bytes, |bytes| cast.extend(bytes))?;
        }
        Ok((unpacker.finish()?, cast))
    }

    #[test]
    fn what_is_wrapped_unpacks_however_it_is_cut() {
        for size in [0, 1, 511, 512, 513, 5000] {
            let cast: Vec<u8> = (0..size).map(|n| n as u8).collect();
            let files = Unpacked { record: "record".into(), bundle: "bundle".into(), cast_sha256: Digest::of(&cast) };
            for piece in [1, 7, 512, 513, usize::MAX] {
                assert_eq!(unpack(&evidence_file(&cast), piece), Ok((files.clone(), cast.clone())));
            }
        }
    }

    #[test]
    fn another_reader_finds_the_same_files() {
        let file = evidence_file(b"cast");
        let mut found = Vec::new();
        for entry in tar::Archive::new(&file[..]).entries().unwrap() {
            let mut entry = entry.unwrap();
            let mut text = format!("{}=", entry.path().unwrap().display());
            entry.read_to_string(&mut text).unwrap();
            found.push(text);
        }
        assert_eq!(found, ["record.json=record", "record.sigstore.json=bundle", "session.cast=cast"]);
    }

    #[test]
    fn anything_but_the_three_files_is_refused() {
        let [record, bundle, cast] = FILES.map(|name| (name, EntryType::Regular, 3));
        let repacked = [("./", EntryType::Directory, 0), ("./session.cast", EntryType::Regular, 3), bundle, record];
        assert!(unpack(&tar_of(&repacked), 100).is_ok());

        let refused = |file: Vec<u8>| unpack(&file, 100).unwrap_err();
        let link = (CAST_FILE, EntryType::Symlink, 0);
        let huge = (RECORD_FILE, EntryType::Regular, MAX_DOCUMENT_BYTES + 1);
        assert_eq!(refused(tar_of(&[record, bundle])), ArchiveError::Missing(CAST_FILE));
        assert_eq!(refused(tar_of(&[record, bundle, cast, cast])), ArchiveError::Repeated(CAST_FILE));
        assert_eq!(refused(tar_of(&[record, bundle, link])), ArchiveError::Unexpected(CAST_FILE.into()));
        assert_eq!(refused(tar_of(&[("../x", EntryType::Regular, 1)])), ArchiveError::Unexpected("../x".into()));
        assert_eq!(refused(tar_of(&[huge])), ArchiveError::TooLarge(RECORD_FILE));
        assert_eq!(refused([evidence_file(b"a"), tar_of(&[cast])].concat()), ArchiveError::NotTar);
        assert_eq!(refused(evidence_file(&[1; 2000])[..3000].to_vec()), ArchiveError::CutShort);
        assert_eq!(refused(vec![b'{'; 2000]), ArchiveError::NotTar);
        assert_eq!(refused(Vec::new()), ArchiveError::NotTar);
    }
}
