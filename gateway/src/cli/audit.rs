//! Feeds the audit log to its verifier, from the database or from a file.
//!
//! In each result, the outer error says that the log could not be read, and the inner one that it is not what was
//! written.

use std::{path::Path, pin::pin};

use anyhow::{Context, ensure};
use futures::TryStreamExt;
use tokio_util::codec::{FramedRead, LinesCodec};
use tower_shared::audit::{Break, Head, Verifier};

use crate::db::Db;

/// Several times the largest entry that Tower writes.
const MAX_LINE_BYTES: usize = 1 << 20;

pub async fn verify_database(db: &Db, known: Vec<Head>) -> anyhow::Result<Result<Head, Break>> {
    let mut verifier = Verifier::new(known);
    let mut rows = pin!(db.all_audit_rows());
    while let Some(row) = rows.try_next().await.context("could not read the audit log")? {
        match verifier.push(&row.body) {
            Ok(entry) if row.files_correctly(&entry) => {}
            Ok(entry) => return Ok(Err(Break::Misfiled(entry.seq))),
            Err(fault) => return Ok(Err(fault)),
        }
    }
    Ok(verifier.finish())
}

/// The file has one entry on each line.
pub async fn verify_file(path: &Path, known: Vec<Head>) -> anyhow::Result<Result<Head, Break>> {
    let unreadable = || format!("could not read {} as lines of UTF-8, each of at most 1 MiB", path.display());
    let file = tokio::fs::File::open(path).await.with_context(|| format!("could not read {}", path.display()))?;
    let mut lines = FramedRead::new(file, LinesCodec::new_with_max_length(MAX_LINE_BYTES));
    let (mut verifier, mut empty) = (Verifier::new(known), true);
    while let Some(line) = lines.try_next().await.with_context(unreadable)? {
        // Exports that were joined with `cat` have a byte order mark before each part.
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            empty = false;
            if let Err(fault) = verifier.push(line) {
                return Ok(Err(fault));
            }
        }
    }
    // An export that failed looks like this, and must not pass.
    ensure!(!empty, "{} holds no entry", path.display());
    Ok(verifier.finish())
}
