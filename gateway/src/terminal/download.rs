//! Carries a file from the session's task to whoever sends it on. The file arrives no faster than that one reads.

use bytes::Bytes;
use tokio::sync::{mpsc, watch};
use tower_shared::wire::{DOWNLOAD_WINDOW, DownloadError, DownloadEvent, Driver};

use super::{Terminal, ViewerEvent};

/// Asks the session's task for a file.
pub struct FileRequest {
    path: String,
    limit: u64,
    writer: FileWriter,
}

/// The task's end of a download.
pub(super) struct FileWriter {
    /// Never holds more than `DOWNLOAD_WINDOW` bytes of the file.
    events: mpsc::UnboundedSender<DownloadEvent>,
    bytes_read: watch::Receiver<u64>,
}

/// The caller's end of a download. Dropping it cancels the download.
pub struct FileReader {
    /// Unknown for a pipe.
    pub size: Option<u64>,
    events: mpsc::UnboundedReceiver<DownloadEvent>,
    bytes_read: watch::Sender<u64>,
}

impl Terminal {
    /// Has the supervisor open a file of at most `limit` bytes. Dropping the future cancels that.
    pub async fn open_file(&self, path: &str, limit: u64) -> Result<FileReader, DownloadError> {
        let ((sender, mut events), (bytes_read, receiver)) = (mpsc::unbounded_channel(), watch::channel(0));
        let writer = FileWriter { events: sender, bytes_read: receiver };
        drop(self.events.send(ViewerEvent::Download(FileRequest { path: path.into(), limit, writer })).await);
        let first = tokio::select! {
            biased;
            first = events.recv() => first,
            () = self.events.closed() => None,
        };
        match first {
            Some(DownloadEvent::Opened { size }) => Ok(FileReader { size, events, bytes_read }),
            Some(DownloadEvent::Failed(error)) => Err(error),
            _ => Err(DownloadError::ShellEnded),
        }
    }
}

impl FileReader {
    /// The next piece of the file, or `None` after its last. Safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Bytes>, DownloadError> {
        match self.events.recv().await {
            Some(DownloadEvent::Data(bytes)) => {
                self.bytes_read.send_modify(|read| *read += bytes.len() as u64);
                Ok(Some(bytes.into()))
            }
            Some(DownloadEvent::Finished) => Ok(None),
            Some(DownloadEvent::Failed(error)) => Err(error),
            Some(DownloadEvent::Opened { .. }) | None => Err(DownloadError::LinkLost),
        }
    }
}

/// The one download that a session's task may have under way.
#[derive(Default)]
pub(super) struct CurrentDownload(Option<FileWriter>);

impl CurrentDownload {
    pub fn start(&mut self, driver: &mut Driver, FileRequest { path, limit, writer }: FileRequest) {
        self.sync(driver);
        match driver.start_download(&path, limit) {
            Ok(()) => self.0 = Some(writer),
            Err(error) => drop(writer.events.send(DownloadEvent::Failed(error))),
        }
    }

    /// Passes on what has arrived, and tells the driver how far the reader has got, or that it has left.
    pub fn sync(&mut self, driver: &mut Driver) {
        let Some(writer) = &mut self.0 else { return };
        driver.take_download_events().into_iter().for_each(|event| drop(writer.events.send(event)));
        match writer.bytes_read.has_changed() {
            Ok(_) => driver.allow_download(*writer.bytes_read.borrow_and_update() + DOWNLOAD_WINDOW),
            Err(_) => driver.cancel_download(),
        }
        if !driver.is_downloading() {
            self.0 = None;
        }
    }

    /// Resolves when the reader has read more, or has left.
    pub async fn reader_moved(&mut self) {
        match &mut self.0 {
            Some(writer) => drop(writer.bytes_read.changed().await),
            None => std::future::pending().await,
        }
    }
}
