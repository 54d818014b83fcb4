//! The output folder. An asset's name holds a hash of its content, so a browser may keep it for good, and a file
//! that is already there needs no work.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::process::step;

pub struct Site {
    folder: PathBuf,
    compress: bool,
    /// From `/assets/app.js` to `/assets/app-<hash>.js`.
    links: BTreeMap<String, String>,
    files: BTreeSet<PathBuf>,
}

impl Site {
    pub fn new(folder: PathBuf, compress: bool) -> Result<Self> {
        fs::create_dir_all(folder.join("assets")).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self { folder, compress, links: BTreeMap::new(), files: BTreeSet::new() })
    }

    pub fn add(&mut self, name: &str, content: &[u8]) -> Result<()> {
        let (stem, extension) = name.rsplit_once('.').context("an asset's name needs an extension")?;
        let path = format!("assets/{stem}-{}.{extension}", fingerprint(content));
        self.keep(&path, || Ok(content.to_vec()))?;
        if self.compress {
            self.keep(&format!("{path}.gz"), || gzip(content))?;
            self.keep(&format!("{path}.br"), || brotli(name, content))?;
        }
        self.links.insert(format!("/assets/{name}"), format!("/{path}"));
        Ok(())
    }

    /// Adds text in which `"/assets/<name>"` stands for an asset that was added before.
    pub fn add_linked(&mut self, name: &str, text: &str) -> Result<()> {
        self.add(name, self.link(text).as_bytes())
    }

    /// Writes the page, then removes the assets of earlier builds.
    pub fn finish(self, page: &str) -> Result<()> {
        let (path, page) = (self.folder.join("index.html"), self.link(page));
        if !fs::read_to_string(&path).is_ok_and(|written| written == page) {
            write_atomically(&path, page.as_bytes())?;
        }
        for entry in fs::read_dir(self.folder.join("assets"))? {
            let path = entry?.path();
            if !self.files.contains(&path) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    fn link(&self, text: &str) -> String {
        let replace = |text: String, (plain, hashed)| text.replace(&format!("\"{plain}\""), &format!("\"{hashed}\""));
        self.links.iter().fold(text.to_owned(), replace)
    }

    fn keep(&mut self, path: &str, content: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        let path = self.folder.join(path);
        if !path.exists() {
            write_atomically(&path, &content()?)?;
        }
        self.files.insert(path);
        Ok(())
    }
}

pub fn fingerprint(content: &[u8]) -> String {
    hex::encode(&Sha256::digest(content)[..8])
}

/// An interrupted build must not leave half a file under a name that the next build trusts.
fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    let partial = path.with_extension("partial");
    fs::write(&partial, content)
        .and_then(|()| fs::rename(&partial, path))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn gzip(content: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(content)?;
    Ok(encoder.finish()?)
}

fn brotli(name: &str, mut content: &[u8]) -> Result<Vec<u8>> {
    if content.len() > 100_000 {
        step(&format!("Compressing {name}"));
    }
    let settings = brotli::enc::BrotliEncoderParams { quality: 11, lgwin: 22, ..Default::default() };
    let mut compressed = Vec::new();
    brotli::BrotliCompress(&mut content, &mut compressed, &settings)?;
    Ok(compressed)
}
