//! The catalog as files.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tower_connectors::catalog_file;
use tower_shared::time::Time;

use super::Reading;
use crate::config::FilePath;

/// One bad file fails the whole read, as a part would hand its apps to whoever their labels name.
pub(super) async fn read(paths: &[FilePath], now: Time) -> anyhow::Result<Reading> {
    let paths = paths.to_vec();
    let reading = tokio::task::spawn_blocking(move || {
        let mut entities = Vec::new();
        for path in &paths {
            for file in files_at(path).with_context(|| path.display().to_string())? {
                entities.extend(catalog_file::read(&file).with_context(|| file.display().to_string())?);
            }
        }
        Ok(Reading { at: now, entities, skipped: Vec::new() })
    });
    reading.await?
}

/// The file itself, or the YAML files directly in a folder. Hidden ones are an editor's, or a mounted ConfigMap's.
fn files_at(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in path.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".yml")) {
            files.push(entry.path());
        }
    }
    ensure!(!files.is_empty(), "it holds no .yaml or .yml file");
    files.sort();
    Ok(files)
}
