//! Reads evidence from a tar, a folder or its three files, without holding the cast.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use tower_shared::evidence::archive::{Unpacked, Unpacker};
use tower_shared::evidence::{BUNDLE_FILE, CAST_FILE, Hasher, MAX_DOCUMENT_BYTES, RECORD_FILE, file_names};

const PIECE_BYTES: usize = 256 * 1024;

pub fn read(paths: &[PathBuf]) -> anyhow::Result<Unpacked> {
    match paths {
        [folder] if folder.is_dir() => {
            read_files([find(folder, RECORD_FILE)?, find(folder, BUNDLE_FILE)?, find(folder, CAST_FILE)?])
        }
        [tar] => read_tar(tar),
        _ => read_files(file_names::in_order(paths.to_vec(), |path| name_of(path)).with_context(|| {
            format!("give one evidence file, one folder, or a recording with {RECORD_FILE} and {BUNDLE_FILE}")
        })?),
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The file of this name, or else the only one that stands for it.
fn find(folder: &Path, name: &str) -> anyhow::Result<PathBuf> {
    let exact = folder.join(name);
    if exact.exists() {
        return Ok(exact);
    }
    let entries = folder.read_dir().with_context(|| folder.display().to_string())?;
    let mut found: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    found.retain(|path| path.is_file() && file_names::original(&name_of(path)) == Some(name));
    found.sort();
    if let [one, other, ..] = &found[..] {
        bail!("both {one:?} and {other:?} could be {name}: name the three files in place of their folder");
    }
    Ok(found.pop().unwrap_or(exact))
}

fn read_tar(path: &Path) -> anyhow::Result<Unpacked> {
    let mut unpacker = Unpacker::default();
    for_each_piece(path, |piece| Ok(unpacker.push(piece, |_| ())?))?;
    unpacker.finish().with_context(|| path.display().to_string())
}

fn read_files([record, bundle, cast_path]: [PathBuf; 3]) -> anyhow::Result<Unpacked> {
    let (record, bundle) = (read_document(&record)?, read_document(&bundle)?);
    let mut cast = Hasher::default();
    for_each_piece(&cast_path, |piece| {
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
