//! `cp`. The file gets its name only once its hash is the one on the session's record.

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use sha2::{Digest, Sha256};
use tokio::time::timeout;
use tower_rules::exposure::size;

use super::queue::own_session;
use crate::{
    api::Api,
    output::{print, say},
    signals::Signals,
};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// A pipe may be silent for long, and no session lasts longer than this.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(75 * 60);

pub async fn run(api: &Api, session: Option<String>, path: &str, file: &Path) -> Result<()> {
    let file = destination(path, file)?;
    let id = own_session(api, session).await?;
    // A signal drops the copy, and that removes the part that has arrived.
    Signals::catch()?.race(copy(api, &id, path, &file)).await
}

async fn copy(api: &Api, id: &str, path: &str, file: &Path) -> Result<()> {
    let unwritable = || format!("Cannot write {}", file.display());
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut part = tempfile::Builder::new().prefix(".tower-").tempfile_in(folder).with_context(unwritable)?;
    let mut response = match api.stream(&format!("sessions/{id}/download"), &[("path", path.into())]).await {
        Ok(response) => response,
        Err(_) if api.session(id).await.is_ok_and(|view| !view.session.options.download) => {
            bail!("Session {id} allows no downloads. Request one with `kubectl tower debug --download`.")
        }
        Err(failure) => bail!(failure),
    };
    let (mut hasher, mut progress) = (Sha256::new(), Progress::new(response.content_length()));
    loop {
        match timeout(SILENCE_TIMEOUT, response.chunk()).await {
            Ok(Ok(Some(piece))) => {
                part.write_all(&piece).with_context(unwritable)?;
                hasher.update(&piece);
                progress.add(piece.len());
            }
            Ok(Ok(None)) => break,
            _ => bail!("The download broke off, and nothing was saved. {}", why_it_broke(api, id).await),
        }
    }
    let (sha256, bytes) = (hex::encode(hasher.finalize()), progress.bytes);
    drop(progress);
    let recorded = api.session(id).await.context("Nothing was saved, since its hash could not be checked")?;
    let is_this = |one: &tower_rules::download::Download| one.complete && one.path == path && one.sha256 == sha256;
    ensure!(
        recorded.session.downloads.iter().any(is_this),
        "What arrived does not have the SHA-256 on the session's record, and was not saved. Run the command again."
    );
    part.persist(file).with_context(unwritable)?;
    say(format!("Copied {}. Its SHA-256 is the one on the session's record.", size(bytes)));
    print(format!("{sha256}  {}", file.display()))
}

async fn why_it_broke(api: &Api, id: &str) -> String {
    let problem = api.session(id).await.ok().and_then(|mut view| view.session.downloads.pop()?.problem);
    problem.into_iter().chain(["Run the command again.".into()]).collect::<Vec<_>>().join(" ")
}

/// In a folder, the file keeps its name.
fn destination(path: &str, file: &Path) -> Result<PathBuf> {
    let file = match file.is_dir() {
        true => file.join(Path::new(path).file_name().ok_or_else(|| anyhow!("{path} is no file. Name one."))?),
        false => file.to_owned(),
    };
    // The finished file is renamed into place, which would replace a device or a pipe.
    let is_special = file == Path::new("-") || file.metadata().is_ok_and(|found| !found.is_file());
    ensure!(!is_special, "{} is not a regular file. Name a file or a folder to copy to.", file.display());
    Ok(file)
}

/// One line on a terminal's standard error, which is wiped at the end.
struct Progress {
    bytes: u64,
    total: Option<u64>,
    began: Instant,
    drawn_at: Option<Instant>,
}

impl Progress {
    fn new(total: Option<u64>) -> Self {
        Self { bytes: 0, total, began: Instant::now(), drawn_at: None }
    }

    fn add(&mut self, bytes: usize) {
        self.bytes += bytes as u64;
        if self.drawn_at.is_none_or(|at| at.elapsed() >= PROGRESS_INTERVAL) {
            self.drawn_at = Some(Instant::now());
            let of = |total: u64| format!(" of {} ({}%)", size(total), self.bytes * 100 / total.max(1));
            let rate = self.bytes as f64 / self.began.elapsed().max(PROGRESS_INTERVAL).as_secs_f64();
            draw(&format!("{}{}, {}/s", size(self.bytes), self.total.map(of).unwrap_or_default(), size(rate as u64)));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        draw("");
    }
}

fn draw(line: &str) {
    if io::stderr().is_terminal() {
        drop(io::stderr().write_all(format!("\r{line:48}\r").as_bytes()));
    }
}
