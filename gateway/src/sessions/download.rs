//! Takes a file out of a running session, and records what has left. The file's bytes are not stored.
//!
//! No byte leaves before the download is on the record, and its last bytes leave only after its hash is.

use std::time::Duration;

use bytes::Bytes;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout},
};
use tower_shared::{
    access::Action,
    audit::Draft,
    download,
    evidence::Hasher,
    lifecycle,
    permit::{Download, Permit},
    refusal::Refusal,
    wire::DownloadError,
};

use super::{Error, authorize::refuse};
use crate::{
    acting_client,
    app::App,
    db::{self, Lease},
    retry::retry_while,
    terminal::{FileReader, Terminal},
};

/// How often the size and hash so far are saved, for a gateway that dies in the middle.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
const CALLER_TIMEOUT: Duration = Duration::from_secs(60);
/// How many pieces may wait for the caller.
const QUEUED_PIECES: usize = 4;

/// A file on its way out.
pub struct OutgoingFile {
    /// Unknown for a pipe.
    pub size: Option<u64>,
    /// The file is whole only if `None` follows its pieces.
    pub pieces: mpsc::Receiver<Option<Bytes>>,
}

/// Resolves once the file is open and the download is on the record.
pub async fn start(
    app: &App,
    permit: Permit<Download>,
    terminal: Terminal,
    path: String,
) -> Result<OutgoingFile, Error> {
    // The session may have been approved before the operator turned downloads off.
    if !app.config.debug.download {
        let refusal = Refusal::forbidden("An operator has turned downloads off.");
        return Err(refuse(app, permit.actor(), Action::Download.as_str(), Some(permit.session()), refusal).await);
    }
    let (mut opened, outcome) = oneshot::channel();
    // In a task of its own, since a caller who hangs up must not keep the end from being recorded.
    let (app, downloads) = (app.clone(), terminal.downloads.clone());
    downloads.spawn(acting_client::scope(acting_client::current(), async move {
        match open(&app, &permit, &terminal, &path, opened.closed()).await {
            Ok(file) => {
                let (sender, pieces) = mpsc::channel(QUEUED_PIECES);
                drop(opened.send(Ok(OutgoingFile { size: file.size, pieces })));
                Transfer { app: &app, terminal: &terminal, sender, hasher: Hasher::default(), bytes: 0 }
                    .run(file)
                    .await;
            }
            Err(error) => drop(opened.send(Err(error))),
        }
    }));
    outcome.await.unwrap_or(Err(DownloadError::Interrupted.into()))
}

async fn open(
    app: &App,
    permit: &Permit<Download>,
    terminal: &Terminal,
    path: &str,
    caller_left: impl Future<Output = ()>,
) -> Result<FileReader, Error> {
    let room = download::begin(&mut permit.session().clone(), path, app.clock.now())?;
    let opening = tokio::select! {
        file = terminal.open_file(path, room) => file,
        () = caller_left => Err(DownloadError::Interrupted),
    };
    let file = match opening {
        Ok(file) => file,
        Err(error) => {
            // The answer says something about the path, and the recording does not show that it was asked.
            let draft = Draft::refusal(&permit.actor().person, Action::Download.as_str(), format!("{path}: {error}"));
            app.db.audit(draft.on(permit.session()).detail("path", path)).await?;
            return Err(error.into());
        }
    };
    let mut tx = app.db.write().await?;
    tx.check_lease(&terminal.lease).await?;
    let mut session = tx.session(&permit.session().id).await?;
    lifecycle::check(permit.actor(), &session, Action::Download, app.clock.now())?;
    download::begin(&mut session, path, app.clock.now())?;
    tx.save_session(&session).await?;
    tx.audit(Draft::download_started(&session, path)).await?;
    tx.commit().await?;
    Ok(file)
}

/// Closes the record of a download whose gateway died, with the size and hash that it last saved.
pub(super) async fn close_abandoned(app: &App, lease: &Lease) -> db::Result<()> {
    let mut tx = app.db.write().await?;
    tx.check_lease(lease).await?;
    let mut session = tx.session(&lease.session_id).await?;
    let Some(abandoned) = download::abandon(&mut session, app.clock.now()) else { return Ok(()) };
    tx.save_session(&session).await?;
    tx.audit(Draft::download_ended(&session, &abandoned)).await?;
    tx.commit().await
}

#[derive(Debug, thiserror::Error)]
enum TransferError {
    #[error(transparent)]
    File(#[from] DownloadError),
    #[error("The download was cancelled, or its connection broke.")]
    CallerLeft,
    #[error("The browser took nothing for {} seconds.", CALLER_TIMEOUT.as_secs())]
    CallerStalled,
    #[error("The session ended, or moved to another gateway.")]
    TerminalClosed,
    #[error("Its progress could not be recorded.")]
    NotRecorded(#[from] db::Error),
}

struct Transfer<'a> {
    app: &'a App,
    terminal: &'a Terminal,
    sender: mpsc::Sender<Option<Bytes>>,
    /// Of the bytes that have been handed to the caller.
    hasher: Hasher,
    bytes: u64,
}

impl Transfer<'_> {
    async fn run(mut self, file: FileReader) {
        let (terminal, caller) = (self.terminal, self.sender.clone());
        let last_piece = tokio::select! {
            biased;
            last_piece = self.send_all_but_last(file) => last_piece,
            () = caller.closed() => Err(TransferError::CallerLeft),
            () = terminal.events.closed() => Err(TransferError::TerminalClosed),
        };
        if let Ok(piece) = &last_piece {
            self.count(piece);
        }
        let problem = last_piece.as_ref().err().map(ToString::to_string);
        let record = || self.record_end(problem.clone());
        let recorded = retry_while("record a download", record, |error| matches!(error, db::Error::Failed(_))).await;
        if let (Ok(piece), Ok(())) = (last_piece, recorded) {
            // Not waited for: a slow caller must not hold up the session's end.
            tokio::spawn(timeout(CALLER_TIMEOUT, async move {
                caller.send(Some(piece)).await?;
                caller.send(None).await
            }));
        }
    }

    /// Gives the file's last piece, which is empty for an empty file.
    async fn send_all_but_last(&mut self, mut file: FileReader) -> Result<Bytes, TransferError> {
        let (mut held, mut saved_at) = (Bytes::new(), Instant::now());
        while let Some(next) = file.next().await? {
            let piece = std::mem::replace(&mut held, next);
            let sent = timeout(CALLER_TIMEOUT, self.sender.send(Some(piece.clone()))).await;
            sent.map_err(|_| TransferError::CallerStalled)?.map_err(|_| TransferError::CallerLeft)?;
            self.count(&piece);
            if saved_at.elapsed() >= PROGRESS_INTERVAL {
                self.record_progress().await?;
                saved_at = Instant::now();
            }
        }
        Ok(held)
    }

    fn count(&mut self, piece: &[u8]) {
        self.hasher.update(piece);
        self.bytes += piece.len() as u64;
    }

    fn sha256(&self) -> String {
        self.hasher.clone().finish().to_string()
    }

    async fn record_progress(&self) -> db::Result<()> {
        let (lease, sha256) = (&self.terminal.lease, self.sha256());
        let mut tx = self.app.db.write().await?;
        tx.check_lease(lease).await?;
        tx.update_session(&lease.session_id, |session| download::progress(session, self.bytes, sha256)).await?;
        tx.commit_quietly().await
    }

    async fn record_end(&self, problem: Option<String>) -> db::Result<()> {
        let mut tx = self.app.db.write().await?;
        tx.check_lease(&self.terminal.lease).await?;
        let mut session = tx.session(&self.terminal.lease.session_id).await?;
        if let Some(ended) = download::finish(&mut session, self.bytes, self.sha256(), problem, self.app.clock.now()) {
            tx.save_session(&session).await?;
            tx.audit(Draft::download_ended(&session, &ended)).await?;
        }
        tx.commit().await
    }
}
