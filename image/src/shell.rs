//! The shell and its pseudo-terminal.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use rustix::process::Pid;
use rustix::termios::{self, InputModes, OptionalActions, Termios, Winsize};
use tower_wire::Size;

use crate::pty::Pty;
use crate::scratch;
use crate::trace::Tracer;

const NICENESS: i32 = 15;
/// A terminal gives at most 4 KiB to a read. One that gets less than this has caught up with the writer.
const SHORT_READ: usize = 2048;
/// How long a writer is left alone after a short read. The kernel passes output on line by line, and a reader that
/// wakes for each line takes more of the processor than all else that is done with it.
const REFILL_PAUSE: Duration = Duration::from_micros(100);

pub struct Shell {
    pub pid: Pid,
    master: OwnedFd,
    terminal: OwnedFd,
    first_modes: Termios,
    scratch: Option<PathBuf>,
}

impl Shell {
    /// Shows `greeting`, then runs `$SHELL`, or `/bin/sh`.
    pub fn spawn(size: Size, scratch: Option<&Path>, greeting: &str, tracer: &mut Tracer) -> io::Result<Self> {
        let (Pty { master, terminal }, _) = Pty::open()?;
        termios::tcsetwinsize(&master, window(size))?;
        let mut modes = termios::tcgetattr(&terminal)?;
        modes.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&terminal, OptionalActions::Now, &modes)?;
        // A new terminal has room for these few lines, so this does not block.
        rustix::io::write(&terminal, greeting.as_bytes())?;
        let pid = run_on(&terminal, scratch, tracer)?;
        Ok(Self { pid, master, terminal, first_modes: modes, scratch: scratch.map(Path::to_owned) })
    }

    /// Runs a new shell on the same terminal, after the last one has died.
    pub fn restart(&mut self, tracer: &mut Tracer) -> io::Result<()> {
        termios::tcsetattr(&self.terminal, OptionalActions::Now, &self.first_modes)?;
        self.pid = run_on(&self.terminal, self.scratch.as_deref(), tracer)?;
        Ok(())
    }

    /// The process group that has the terminal, unless it is the shell's own.
    pub fn foreground(&self) -> Option<Pid> {
        termios::tcgetpgrp(&self.master).ok().filter(|&group| group != self.pid)
    }

    /// Fills `buffer` with what there is, and returns how much it read. It waits for more until `gather_until`, or
    /// until `urgent` is readable.
    pub fn read(&self, buffer: &mut [u8], gather_until: Option<Instant>, urgent: Option<BorrowedFd>) -> usize {
        let mut filled = 0;
        while filled < buffer.len() {
            let count = rustix::io::read(&self.master, &mut buffer[filled..]).unwrap_or(0);
            filled += count;
            let goes_on = match (count, gather_until) {
                (0, Some(until)) => self.has_output_by(until, urgent),
                (1..SHORT_READ, Some(until)) if filled < buffer.len() => Instant::now() < until && pause(urgent),
                _ => count > 0,
            };
            if !goes_on {
                break;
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

    fn has_output_by(&self, until: Instant, urgent: Option<BorrowedFd>) -> bool {
        let Some(Ok(wait)) = until.checked_duration_since(Instant::now()).map(TryInto::try_into) else { return false };
        let fds = [Some(self.master.as_fd()), urgent].into_iter().flatten();
        let mut fds: Vec<_> = fds.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        rustix::event::poll(&mut fds, Some(&wait)) == Ok(1) && !fds[0].revents().is_empty()
    }
}

impl AsFd for Shell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.master.as_fd()
    }
}

/// Sleeps for [`REFILL_PAUSE`]. False if `urgent` became readable.
fn pause(urgent: Option<BorrowedFd>) -> bool {
    let mut urgent = urgent.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
    REFILL_PAUSE.try_into().is_ok_and(|wait| rustix::event::poll(urgent.as_mut_slice(), Some(&wait)) == Ok(0))
}

fn run_on(terminal: &OwnedFd, scratch: Option<&Path>, tracer: &mut Tracer) -> io::Result<Pid> {
    let mut command = Command::new(std::env::var_os("SHELL").unwrap_or_else(|| "/bin/sh".into()));
    command.env("TERM", "xterm-256color");
    if let Some(folder) = scratch {
        command.env("TMPDIR", folder).env("TMUX_TMPDIR", folder);
        if !std::env::var_os("HOME").is_some_and(|home| scratch::is_writable(home.as_ref())) {
            command.env("HOME", folder);
        }
    }
    command.stdin(terminal.try_clone()?).stdout(terminal.try_clone()?).stderr(terminal.try_clone()?);
    #[allow(unsafe_code, reason = "std has no safe way to give a child a controlling terminal")]
    // SAFETY: between fork and exec the closure only makes system calls, and neither allocates nor locks.
    unsafe {
        command.pre_exec(|| {
            // A signal that the supervisor's own parent ignored would stay ignored, and Ctrl-C would do nothing.
            for signal in libc::SIGHUP..=libc::SIGSYS {
                libc::signal(signal, libc::SIG_DFL);
            }
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        });
    }
    let pid = Pid::from_child(&tracer.spawn(command)?);
    // If the pod runs out of memory, the kernel should prefer the session's commands to the app. A Burstable app's
    // value is nearly as high, so there size decides. Some runtimes forbid this, which is no reason to refuse the shell.
    let _ = std::fs::write(format!("/proc/{pid}/oom_score_adj"), "1000");
    // The memory guard must get the processor before the commands that it watches. Containers share the node by their
    // own weights, so this slows nothing else down.
    let _ = rustix::process::setpriority_process(Some(pid), NICENESS);
    Ok(pid)
}

fn window(size: Size) -> Winsize {
    Winsize { ws_col: size.cols, ws_row: size.rows, ws_xpixel: 0, ws_ypixel: 0 }
}
