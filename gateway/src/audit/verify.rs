//! Feeds the log to its verifier, from the database or from a file.

use std::path::Path;

use anyhow::{Context, ensure};
use futures::TryStreamExt;
use tokio_util::codec::{FramedRead, LinesCodec};
use tower_shared::audit::{Break, Head, Verifier};

/// Several times the largest entry that Tower writes.
const MAX_LINE_BYTES: usize = 1 << 20;

/// The outer error says that the log could not be read, and the inner one that it is not what was written.
pub async fn verify(db: &sqlx::AnyPool, known: Vec<Head>) -> anyhow::Result<Result<Head, Break>> {
    let mut verifier = Verifier::new(known);
    let query = sqlx::query_as("SELECT seq, session_id, app, is_step, body FROM audit ORDER BY seq");
    let mut rows = query.fetch(db);
    while let Some((seq, session, app, is_step, body)) =
        rows.try_next().await.context("could not read the audit log")?
    {
        let entry = match verifier.push(String::as_str(&body)) {
            Ok(entry) => entry,
            Err(fault) => return Ok(Err(fault)),
        };
        // A change to these alone would hide the entry from a timeline or an export.
        if (entry.seq, i64::from(entry.is_step()), entry.session, entry.app) != (seq, is_step, session, app) {
            return Ok(Err(Break::Misfiled(entry.seq)));
        }
    }
    Ok(verifier.finish())
}

/// Like [`verify`], for a file with one entry on each line.
pub async fn verify_file(path: &Path, known: Vec<Head>) -> anyhow::Result<Result<Head, Break>> {
    let unreadable = || format!("could not read {} as lines of UTF-8, each of at most 1 MiB", path.display());
    let file = tokio::fs::File::open(path).await.with_context(|| format!("could not read {}", path.display()))?;
    let mut lines = FramedRead::new(file, LinesCodec::new_with_max_length(MAX_LINE_BYTES));
    let mut verifier = Verifier::new(known);
    let mut empty = true;
    while let Some(line) = lines.try_next().await.with_context(unreadable)? {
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
