//! The one download under way: a child reads the file, and this passes on as much as the gateway allows.

pub mod reader;

use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::process::{ChildStdout, Command, Stdio};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitStatus};
use tower_wire::{DownloadError, DownloadEvent};

use self::reader::{HEADER_BYTES, UNKNOWN_SIZE};
use crate::link::PIPE_BYTES;

#[derive(Default)]
pub struct Downloads {
    current: Option<Download>,
    /// Failures that wait for a report.
    failed: Vec<(u64, DownloadEvent)>,
}

impl Downloads {
    /// Replaces the download under way. A relative path starts at the directory of `shell`.
    pub fn start(&mut self, id: u64, path: &str, limit: u64, shell: Option<Pid>) {
        self.fail(DownloadError::Interrupted);
        match shell.ok_or(DownloadError::ShellEnded).and_then(|shell| Download::start(id, path, limit, shell)) {
            Ok(download) => self.current = Some(download),
            Err(error) => self.failed.push((id, DownloadEvent::Failed(error))),
        }
    }

    /// Fails a download that the session's approval does not cover.
    pub fn forbid(&mut self, id: u64) {
        self.failed.push((id, DownloadEvent::Failed(DownloadError::Unreadable { errno: libc::EPERM as u8 })));
    }

    pub fn allow(&mut self, id: u64, bytes: u64) {
        self.current.iter_mut().filter(|download| download.id == id).for_each(|download| download.allowed = bytes);
    }

    pub fn cancel(&mut self, id: u64) {
        self.current.take_if(|download| download.id == id);
    }

    pub fn fail(&mut self, error: DownloadError) {
        self.failed.extend(self.current.take().map(|download| (download.id, DownloadEvent::Failed(error))));
    }

    /// To be told of every child that is reaped. Returns whether that gives it something to report.
    pub fn child_ended(&mut self, pid: Pid, status: WaitStatus) -> bool {
        let Some(download) = self.current.as_mut().filter(|download| download.reader == pid) else { return false };
        download.outcome.get_or_insert(reader::outcome(status.exit_status()));
        download.is_drained
    }

    /// Becomes readable when there is something to report.
    pub fn source(&self) -> Option<BorrowedFd<'_>> {
        self.current.as_ref().filter(|download| download.wants_to_read()).map(|download| download.pipe.as_fd())
    }

    /// The events for one report, with at most `max_bytes` of the file. Never blocks.
    ///
    /// `log_room` is how many more of its bytes the container's log can take.
    pub fn take_events(&mut self, max_bytes: usize, log_room: u64) -> Vec<(u64, DownloadEvent)> {
        let mut events = std::mem::take(&mut self.failed);
        if let Some(download) = &mut self.current
            && let Some(event) =
                download.next(max_bytes, log_room).unwrap_or_else(|error| Some(DownloadEvent::Failed(error)))
        {
            let is_last = matches!(event, DownloadEvent::Finished | DownloadEvent::Failed(_));
            events.push((download.id, event));
            self.current.take_if(|_| is_last);
        }
        events
    }
}

struct Download {
    id: u64,
    reader: Pid,
    pipe: ChildStdout,
    is_open: bool,
    size: Option<u64>,
    limit: u64,
    allowed: u64,
    sent: u64,
    /// The pipe has reached its end.
    is_drained: bool,
    /// Known once the reader has been reaped.
    outcome: Option<Result<(), DownloadError>>,
}

impl Download {
    fn start(id: u64, path: &str, limit: u64, shell: Pid) -> Result<Self, DownloadError> {
        let mut argument = OsString::from("--read=");
        argument.push(Path::new(&format!("/proc/{shell}/cwd")).join(path));
        let mut command = Command::new("/proc/self/exe");
        // The supervisor's own stderr is the container's log, which the shell cannot reach.
        command.arg(argument).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(|_| DownloadError::Interrupted)?;
        let (reader, pipe) = (Pid::from_child(&child), child.stdout.take().ok_or(DownloadError::Interrupted)?);
        let download = Self {
            id,
            reader,
            pipe,
            is_open: false,
            size: None,
            limit,
            allowed: 0,
            sent: 0,
            is_drained: false,
            outcome: None,
        };
        rustix::io::ioctl_fionbio(&download.pipe, true).map_err(|_| DownloadError::Interrupted)?;
        // A smaller pipe is only slower.
        let _ = rustix::pipe::fcntl_setpipe_size(&download.pipe, PIPE_BYTES);
        Ok(download)
    }

    /// Noticing the end of a whole file needs no allowance.
    fn wants_to_read(&self) -> bool {
        !self.is_drained && (!self.is_open || self.sent < self.allowed || Some(self.sent) == self.size)
    }

    fn next(&mut self, max_bytes: usize, log_room: u64) -> Result<Option<DownloadEvent>, DownloadError> {
        if self.wants_to_read() {
            let allowed = self.allowed.saturating_sub(self.sent).min(max_bytes as u64).max(1) as usize;
            let mut bytes = vec![0; if self.is_open { allowed } else { HEADER_BYTES }];
            match rustix::io::read(&self.pipe, &mut bytes[..]) {
                Ok(0) => self.is_drained = true,
                Ok(count) => {
                    bytes.truncate(count);
                    return if self.is_open { self.data(bytes, log_room) } else { self.open(bytes, log_room) }
                        .map(Some);
                }
                Err(Errno::AGAIN | Errno::INTR) => {}
                Err(_) => return Err(DownloadError::Interrupted),
            }
        }
        Ok(self.outcome.filter(|_| self.is_drained).transpose()?.map(|()| DownloadEvent::Finished))
    }

    /// The header arrives whole, since so short a write to a pipe is atomic.
    fn open(&mut self, header: Vec<u8>, log_room: u64) -> Result<DownloadEvent, DownloadError> {
        let size = u64::from_le_bytes(header.try_into().map_err(|_| DownloadError::Interrupted)?);
        (self.is_open, self.size) = (true, Some(size).filter(|&size| size != UNKNOWN_SIZE));
        self.check_fits(self.size.unwrap_or(0), log_room)?;
        Ok(DownloadEvent::Opened { size: self.size })
    }

    fn data(&mut self, bytes: Vec<u8>, log_room: u64) -> Result<DownloadEvent, DownloadError> {
        self.check_fits(bytes.len() as u64, log_room)?;
        self.sent += bytes.len() as u64;
        Ok(DownloadEvent::Data(bytes))
    }

    fn check_fits(&self, more: u64, log_room: u64) -> Result<(), DownloadError> {
        if more > self.limit - self.sent {
            Err(DownloadError::OverLimit { limit: self.limit })
        } else if more > log_room {
            Err(DownloadError::LogFull)
        } else {
            Ok(())
        }
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        // Once it has been reaped, its id may be another process's.
        if self.outcome.is_none() {
            let _ = rustix::process::kill_process(self.reader, Signal::KILL);
        }
    }
}
