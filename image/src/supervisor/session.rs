//! The shell's life: its start, the watch over what it runs, and its end.

use std::time::{Duration, Instant};

use tower_wire::{DownloadError, Exit, MAX_DRAIN};

use super::{CHUNK, LINGER, REPORT_DELAY, Supervisor};
use crate::approval::{Approval, Refused};
use crate::scratch::Scratch;
use crate::shell::Shell;
use crate::trace::Tracer;
use crate::{descendants, greeting, signals};

impl Supervisor {
    /// A gateway that takes over says Start again, which is no second start.
    pub(super) fn check_time_to_start(&self) -> Result<(), Refused> {
        let is_first = self.shell.is_none() && self.exit.is_none();
        self.approval.as_ref().filter(|_| is_first).map_or(Ok(()), Approval::check_time)
    }

    pub(super) fn start(&mut self) {
        if self.shell.is_some() || self.exit.is_some() {
            return;
        }
        self.journal.start_clock();
        let scratch = self.scratch.insert(Scratch::prepare());
        let tracer = self.tracer.insert(Tracer::start());
        match Shell::spawn(self.wanted_size, scratch.folder(), &greeting::text(scratch), tracer) {
            Ok(shell) => self.shell = Some(shell),
            Err(error) => {
                let errno = error.raw_os_error().and_then(|errno| errno.try_into().ok());
                self.end(Exit::NoShell(errno.unwrap_or(0)), 0);
            }
        }
    }

    /// Checks the memory in use and the foreground command, each when it is due.
    pub(super) fn watch_shell(&mut self) {
        let (Some(shell), now) = (&self.shell, Instant::now()) else { return };
        let killed =
            self.memory.as_mut().filter(|guard| guard.next_check() <= now).and_then(|guard| guard.check(shell.pid));
        if self.foreground.next_sample() <= now && self.foreground.sample(shell.foreground()) {
            self.report_within(REPORT_DELAY);
        }
        if let Some(killed) = killed {
            self.restart_shell |= killed.included_shell;
            if self.journal.has_room_for_input() && self.log_room() >= killed.message.len() {
                self.journal.notice(&killed.message);
                self.report_within(Duration::ZERO);
            }
        }
    }

    pub(super) fn reap(&mut self) {
        signals::clear(&self.children);
        for (pid, status) in descendants::reap() {
            if self.downloads.child_ended(pid, status) {
                self.report_within(Duration::ZERO);
            }
            let Some(shell) = self.shell.as_mut().filter(|shell| shell.pid == pid) else { continue };
            let tracer = self.tracer.as_mut().filter(|_| std::mem::take(&mut self.restart_shell));
            if tracer.is_none_or(|tracer| shell.restart(tracer).is_err()) {
                let status = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                self.end(Exit::Shell(status.unwrap_or(0) as u8), MAX_DRAIN);
            }
        }
    }

    /// Kills the shell, and keeps up to `drain` bytes of what it had written. The first ending is the one reported.
    pub(super) fn end(&mut self, exit: Exit, drain: u64) {
        if self.exit.is_some() {
            return;
        }
        self.exit = Some(exit);
        self.clean_up();
        if let Some(shell) = self.shell.take() {
            let mut left = drain.min(MAX_DRAIN) as usize;
            let mut buffer = [0; CHUNK];
            while let read @ 1.. = shell.read(&mut buffer[..left.min(self.log_room())], None, None) {
                self.journal.output(&buffer[..read]);
                left -= read;
            }
        }
        self.finish_trace();
        self.journal.close();
        self.report_within(Duration::ZERO);
    }

    pub(super) fn end_and_leave(&mut self, exit: Exit) {
        self.end(exit, MAX_DRAIN);
        self.leave_at.get_or_insert(Instant::now() + LINGER);
    }

    /// Kills all that the session started, then removes its files.
    pub(super) fn clean_up(&mut self) {
        self.downloads.fail(DownloadError::ShellEnded);
        descendants::kill_all();
        if let Some(scratch) = self.scratch.take() {
            self.leftovers = scratch.clean_up(self.user_is_ours);
        }
    }
}
