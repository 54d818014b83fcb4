//! Writes the files of `tower init`, and never replaces one unasked.

use std::{
    fs::{self, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, ensure};

use crate::config::read_text;

pub struct File {
    pub name: String,
    text: String,
    /// Only its owner may read it, and it goes into the gateway's Secret.
    pub secret: bool,
}

impl File {
    pub fn plain(name: impl Into<String>, text: String) -> Self {
        Self { name: name.into(), text, secret: false }
    }

    pub fn secret(name: impl Into<String>, text: String) -> Self {
        Self { name: name.into(), text, secret: true }
    }

    fn outcome(&self, folder: &Path) -> Outcome {
        let path = folder.join(&self.name);
        match read_text(&path) {
            Ok(text) if text == self.text => Outcome::Unchanged,
            _ if path.symlink_metadata().is_ok() => Outcome::Replaced,
            _ => Outcome::Created,
        }
    }

    /// Through a temporary file, so that it is whole or absent, and never readable by others on the way.
    fn save(&self, folder: &Path, outcome: Outcome) -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(self.text.as_bytes())?;
        file.as_file().set_permissions(Permissions::from_mode(if self.secret { 0o600 } else { 0o644 }))?;
        let path = folder.join(&self.name);
        let saved = if outcome == Outcome::Replaced { file.persist(path) } else { file.persist_noclobber(path) };
        saved?.sync_all()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Created,
    Unchanged,
    Replaced,
}

/// Gives each file's name and what became of it. Without `force`, one file that differs keeps all from being written.
pub fn write<'a>(folder: &Path, files: &'a [File], force: bool) -> anyhow::Result<Vec<(&'a str, &'static str)>> {
    let planned: Vec<_> = files.iter().map(|file| (file, file.outcome(folder))).collect();
    let differing = planned.iter().filter(|(_, outcome)| *outcome == Outcome::Replaced);
    let differing: Vec<&str> = differing.map(|(file, _)| file.name.as_str()).collect();
    ensure!(
        force || differing.is_empty(),
        "nothing was written, because {} has other versions of {}. Choose another --dir, or pass --force to lose them",
        folder.display(),
        differing.join(", ")
    );
    fs::create_dir_all(folder).with_context(|| format!("could not make {}", folder.display()))?;
    let mut done = Vec::new();
    for (file, outcome) in planned {
        if outcome != Outcome::Unchanged {
            let path = folder.join(&file.name);
            file.save(folder, outcome).with_context(|| format!("could not write {}", path.display()))?;
        }
        let word = match outcome {
            Outcome::Created => "created",
            Outcome::Unchanged => "unchanged",
            Outcome::Replaced => "replaced",
        };
        done.push((file.name.as_str(), word));
    }
    Ok(done)
}
