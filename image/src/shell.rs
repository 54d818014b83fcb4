//! The shell and its pseudo-terminal.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags};
use rustix::fs::{Mode, OFlags};
use rustix::process::Pid;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, InputModes, OptionalActions, Winsize};
use tower_wire::Size;

pub struct Shell {
    pub pid: Pid,
    master: OwnedFd,
    /// While this is open the master never reports a hang-up, whatever the shell does with its own descriptors.
    _terminal: OwnedFd,
}

impl Shell {
    /// Runs `$SHELL`, or `/bin/sh`.
    pub fn spawn(size: Size) -> io::Result<Self> {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let path = pty::ptsname(&master, Vec::new())?;
        let terminal = rustix::fs::open(path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        rustix::io::ioctl_fionbio(&master, true)?;
        termios::tcsetwinsize(&master, window(size))?;
        let mut modes = termios::tcgetattr(&terminal)?;
        modes.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&terminal, OptionalActions::Now, &modes)?;

        let mut command = Command::new(std::env::var_os("SHELL").unwrap_or_else(|| "/bin/sh".into()));
        command.env("TERM", "xterm-256color");
        command.stdin(terminal.try_clone()?).stdout(terminal.try_clone()?).stderr(terminal.try_clone()?);
        #[allow(unsafe_code, reason = "std has no safe way to give a child a controlling terminal")]
        // SAFETY: between fork and exec the closure makes two system calls, and neither allocates nor locks.
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
            });
        }
        Ok(Self { pid: Pid::from_child(&command.spawn()?), master, _terminal: terminal })
    }

    /// Fills `buffer` with what there is, waiting for more until `gather_until`. Returns how much it read.
    pub fn read(&self, buffer: &mut [u8], gather_until: Option<Instant>) -> usize {
        let mut filled = 0;
        while filled < buffer.len() {
            match rustix::io::read(&self.master, &mut buffer[filled..]) {
                Ok(count @ 1..) => filled += count,
                _ if gather_until.is_some_and(|until| self.has_output_by(until)) => {}
                _ => break,
            }
        }
        filled
    }

    /// Returns how much the terminal took.
    pub fn write(&self, bytes: &[u8]) -> usize {
        rustix::io::write(&self.master, bytes).unwrap_or(0)
    }

    pub fn resize(&self, size: Size) -> io::Result<()> {
        Ok(termios::tcsetwinsize(&self.master, window(size))?)
    }

    fn has_output_by(&self, until: Instant) -> bool {
        let Some(Ok(wait)) = until.checked_duration_since(Instant::now()).map(TryInto::try_into) else { return false };
        rustix::event::poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Some(&wait)) == Ok(1)
    }
}

impl AsFd for Shell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.master.as_fd()
    }
}

fn window(size: Size) -> Winsize {
    Winsize { ws_col: size.cols, ws_row: size.rows, ws_xpixel: 0, ws_ypixel: 0 }
}
