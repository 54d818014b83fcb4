//! Reads evidence from a tar or a folder, without holding the cast.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use tower_shared::evidence::archive::{Unpacked, Unpacker};
use tower_shared::evidence::{BUNDLE_FILE, CAST_FILE, Hasher, MAX_DOCUMENT_BYTES, RECORD_FILE};

const PIECE_BYTES: usize = 256 * 1024;

pub fn read(path: &Path) -> anyhow::Result<Unpacked> {
    if path.is_dir() {
        return read_folder(path);
    }
    let mut unpacker = Unpacker::default();
    for_each_piece(path, |piece| Ok(unpacker.push(piece, |_| ())?))?;
    unpacker.finish().with_context(|| path.display().to_string())
}

fn read_folder(folder: &Path) -> anyhow::Result<Unpacked> {
    let (record, bundle) = (read_document(&folder.join(RECORD_FILE))?, read_document(&folder.join(BUNDLE_FILE))?);
    let mut cast = Hasher::default();
    for_each_piece(&folder.join(CAST_FILE), |piece| {
        cast.update(piece);
        Ok(())
    })?;
    Ok(Unpacked { record, bundle, cast_sha256: cast.finish() })
}

/// Byte for byte, unlike a config: the signature covers line endings too.
fn read_document(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut document = Vec::new();
    for_each_piece(path, |piece| {
        document.extend_from_slice(piece);
        ensure!(document.len() <= MAX_DOCUMENT_BYTES, "is larger than {MAX_DOCUMENT_BYTES} bytes");
        Ok(())
    })?;
    Ok(document)
}

fn for_each_piece(path: &Path, mut take: impl FnMut(&[u8]) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let mut read_all = || {
        let (mut file, mut piece) = (File::open(path)?, vec![0; PIECE_BYTES]);
        loop {
            match file.read(&mut piece)? {
                0 => return anyhow::Ok(()),
                length => take(&piece[..length])?,
            }
        }
    };
    read_all().with_context(|| path.display().to_string())
}
