//! A new pseudo-terminal.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};

pub struct Pty {
    /// Never blocks.
    pub master: OwnedFd,
    /// While this is open the master never reports a hang-up, whatever other processes do with their descriptors.
    pub terminal: OwnedFd,
}

impl Pty {
    /// Also gives the terminal's path.
    pub fn open() -> io::Result<(Self, OsString)> {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let path = OsString::from_vec(pty::ptsname(&master, Vec::new())?.into_bytes());
        let terminal = rustix::fs::open(&path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        rustix::io::ioctl_fionbio(&master, true)?;
        Ok((Self { master, terminal }, path))
    }
}
