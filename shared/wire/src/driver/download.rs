//! The gateway's side of a download. It holds the supervisor to the size, the limit and the allowance.

use crate::{Command, DOWNLOAD_WINDOW, DownloadError, DownloadEvent, MAX_DOWNLOAD_PATH};

/// More allowance than this is worth a command, even while the supervisor has plenty left.
const ALLOW_STEP: u64 = DOWNLOAD_WINDOW / 4;

#[derive(Default)]
pub struct Downloads {
    last_id: u64,
    current: Option<Download>,
    commands: Vec<Command>,
    events: Vec<DownloadEvent>,
}

struct Download {
    id: u64,
    limit: u64,
    is_open: bool,
    size: Option<u64>,
    received: u64,
    allowed: u64,
    /// The allowance that the supervisor has been sent.
    told: u64,
}

impl Downloads {
    pub fn is_busy(&self) -> bool {
        self.current.is_some() || !self.events.is_empty()
    }

    pub fn start(&mut self, path: &str, limit: u64) -> Result<(), DownloadError> {
        if !(1..=MAX_DOWNLOAD_PATH).contains(&path.len()) || path.contains('\0') {
            return Err(DownloadError::InvalidPath);
        }
        if self.is_busy() {
            return Err(DownloadError::Busy);
        }
        self.last_id += 1;
        let id = self.last_id;
        self.commands.push(Command::Download { id, path: path.to_owned(), limit });
        self.current =
            Some(Download { id, limit, is_open: false, size: None, received: 0, allowed: DOWNLOAD_WINDOW, told: 0 });
        Ok(())
    }

    pub fn allow(&mut self, total: u64) {
        if let Some(download) = &mut self.current {
            download.allowed = download.allowed.max(total);
        }
    }

    pub fn cancel(&mut self) {
        self.events.clear();
        self.commands.extend(self.current.take().map(|download| Command::CancelDownload { id: download.id }));
    }

    pub fn fail(&mut self, error: DownloadError) {
        if let Some(download) = self.current.take() {
            self.commands.push(Command::CancelDownload { id: download.id });
            self.events.push(DownloadEvent::Failed(error));
        }
    }

    /// The supervisor drops its download by itself at the next link.
    pub fn link_lost(&mut self) {
        self.fail(DownloadError::LinkLost);
        self.commands.clear();
    }

    pub fn refused(&mut self, command: &Command) {
        if let Command::Download { id, .. } | Command::AllowDownload { id, .. } = command
            && *id == self.last_id
        {
            self.fail(DownloadError::Unsupported);
        }
    }

    pub fn receive(&mut self, id: u64, event: DownloadEvent) {
        // Events of a cancelled download may still be on their way.
        let Some(download) = self.current.as_mut().filter(|download| download.id == id) else { return };
        if let Err(error) = download.accept(&event) {
            return self.fail(error);
        }
        if matches!(event, DownloadEvent::Finished | DownloadEvent::Failed(_)) {
            self.current = None;
        }
        self.events.push(event);
    }

    pub fn take_events(&mut self) -> Vec<DownloadEvent> {
        std::mem::take(&mut self.events)
    }

    pub fn take_commands(&mut self) -> Vec<Command> {
        if let Some(download) = &mut self.current
            && download.allowed - download.told > (download.told - download.received).min(ALLOW_STEP)
        {
            download.told = download.allowed;
            self.commands.push(Command::AllowDownload { id: download.id, bytes: download.told });
        }
        std::mem::take(&mut self.commands)
    }
}

impl Download {
    fn accept(&mut self, event: &DownloadEvent) -> Result<(), DownloadError> {
        match (event, self.is_open) {
            (DownloadEvent::Failed(_), _) => return Ok(()),
            (DownloadEvent::Opened { size }, false) => (self.is_open, self.size) = (true, *size),
            (DownloadEvent::Data(bytes), true) => self.received += bytes.len() as u64,
            (DownloadEvent::Finished, true) if self.size.is_none_or(|size| size == self.received) => {}
            _ => return Err(DownloadError::Interrupted),
        }
        if self.size.unwrap_or(self.received) > self.limit {
            Err(DownloadError::OverLimit { limit: self.limit })
        } else if self.received > self.told.min(self.size.unwrap_or(u64::MAX)) {
            Err(DownloadError::Interrupted)
        } else {
            Ok(())
        }
    }
}
