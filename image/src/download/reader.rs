//! `tower-shell --read=PATH`: the child process that reads a file for a download.
//!
//! It has the shell's user and none of the supervisor's memory or descriptors, so no path, link or mount can lead it to
//! anything that the shell could not read. It writes the size, then the bytes. Its exit status says how that went.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::process::ExitCode;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{Mode, OFlags};
use tower_wire::DownloadError;

/// The size is this many bytes, little-endian.
pub const HEADER_BYTES: usize = 8;
pub const UNKNOWN_SIZE: u64 = u64::MAX;
/// An exit status from this on is an `errno` plus this. One below is the code of a [`DownloadError`] plus one.
const ERRNO_STATUS: u8 = 100;
const WRITER_TIMEOUT: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };
const BUFFER_BYTES: usize = 128 * 1024;
/// The magic numbers of procfs and sysfs, whose files' sizes mean nothing.
const SIZELESS_FILESYSTEMS: [i128; 2] = [0x9fa0, 0x6265_6572];

pub fn run(path: &Path) -> ExitCode {
    ExitCode::from(match send(path) {
        Ok(()) => 0,
        Err(DownloadError::Unreadable { errno }) => ERRNO_STATUS.saturating_add(errno),
        Err(error) => error.to_numbers().0 as u8 + 1,
    })
}

/// What the reader meant by its exit status, which is absent when a signal killed it.
pub fn outcome(status: Option<i32>) -> Result<(), DownloadError> {
    match status.and_then(|status| u8::try_from(status).ok()) {
        Some(0) => Ok(()),
        Some(status @ ERRNO_STATUS..) => Err(DownloadError::Unreadable { errno: status - ERRNO_STATUS }),
        Some(status) => Err(DownloadError::from_numbers(u64::from(status) - 1, 0)),
        None => Err(DownloadError::Interrupted),
    }
}

fn send(path: &Path) -> Result<(), DownloadError> {
    let mut out = File::from(rustix::stdio::stdout().try_clone_to_owned().map_err(cause)?);
    let own_output = out.metadata().map_err(cause)?;
    // Opening a device can have effects, so its type is checked before, as well as after.
    check_type(&path.metadata().map_err(cause)?, &own_output)?;
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY;
    let mut file = File::from(rustix::fs::open(path, flags, Mode::empty()).map_err(cause)?);
    let metadata = file.metadata().map_err(cause)?;
    check_type(&metadata, &own_output)?;

    // The first read comes before the size, so that most failures come before the download has opened.
    let mut buffer = vec![0; BUFFER_BYTES];
    let (mut count, size) = if metadata.file_type().is_fifo() {
        (first_read_of_pipe(&mut file, &mut buffer)?, UNKNOWN_SIZE)
    } else {
        let count = file.read(&mut buffer).map_err(cause)?;
        (count, if count == 0 { 0 } else { size_of(&file, &metadata) })
    };
    let interrupted = |_| DownloadError::Interrupted;
    out.write_all(&size.to_le_bytes()).map_err(interrupted)?;

    // A file that grows meanwhile, such as a log, is sent up to the size that it had.
    let mut left = size;
    loop {
        let bytes = &buffer[..(count as u64).min(left) as usize];
        out.write_all(bytes).map_err(interrupted)?;
        left -= bytes.len() as u64;
        if left == 0 {
            return Ok(());
        }
        count = file.read(&mut buffer).map_err(cause)?;
        if count == 0 {
            return if size == UNKNOWN_SIZE { Ok(()) } else { Err(DownloadError::Changed) };
        }
    }
}

fn check_type(file: &Metadata, own_output: &Metadata) -> Result<(), DownloadError> {
    let is_own_output = (file.dev(), file.ino()) == (own_output.dev(), own_output.ino());
    if file.is_dir() {
        Err(DownloadError::Folder)
    } else if file.is_file() || (file.file_type().is_fifo() && !is_own_output) {
        Ok(())
    } else {
        Err(DownloadError::Endless)
    }
}

fn size_of(file: &File, metadata: &Metadata) -> u64 {
    let is_sizeless = rustix::fs::fstatfs(file).is_ok_and(|fs| SIZELESS_FILESYSTEMS.contains(&fs.f_type.into()));
    if is_sizeless || metadata.len() == 0 { UNKNOWN_SIZE } else { metadata.len() }
}

/// Makes sure that the pipe has a writer, without waiting for its first byte. Later reads block.
fn first_read_of_pipe(pipe: &mut File, buffer: &mut [u8]) -> Result<usize, DownloadError> {
    let mut read = pipe.read(buffer);
    if matches!(read, Ok(0)) {
        // Either there is no writer yet, or one has come and gone, which shows as a hang-up.
        let had_writer = rustix::event::poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&WRITER_TIMEOUT)) == Ok(1);
        read = pipe.read(buffer);
        if matches!(read, Ok(0)) && !had_writer {
            return Err(DownloadError::NoWriter);
        }
    }
    rustix::io::ioctl_fionbio(pipe, false).map_err(cause)?;
    read.or_else(|error| if error.kind() == ErrorKind::WouldBlock { Ok(0) } else { Err(cause(error)) })
}

fn cause(error: impl Into<io::Error>) -> DownloadError {
    let error = error.into();
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => DownloadError::Missing,
        ErrorKind::WouldBlock => DownloadError::Endless,
        _ => DownloadError::Unreadable {
            errno: error.raw_os_error().and_then(|errno| errno.try_into().ok()).unwrap_or(0),
        },
    }
}
