//! What the session runs. Bash reports its command lines, and the kernel holds each program until it is noted.

mod allowance;
mod caller;
mod commands;
mod launcher;
mod lineage;
mod seccomp;

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::process::{Child, Command};
use std::time::Instant;

use tower_wire::{Program, TRACE_VERSION, Trace};

use self::allowance::Allowances;
use self::caller::Caller;
use self::commands::{CommandChannel, Message};
use self::launcher::Launcher;
use self::lineage::Lineage;
use self::seccomp::{Call, Listener};

/// Names the terminal that the hooks in `files/bashrc` write to.
const CHANNEL_VARIABLE: &str = "TOWER_COMMANDS";

pub struct Tracer {
    /// Absent where programs cannot be traced.
    launcher: Option<Launcher>,
    channel: Option<CommandChannel>,
    lineage: Lineage,
    allowances: Allowances,
    events: Vec<Trace>,
}

impl Tracer {
    pub fn start() -> Self {
        let launcher = Launcher::start();
        let start = Trace::Start { version: TRACE_VERSION, untraced: launcher.as_ref().err().cloned() };
        Self {
            launcher: launcher.ok(),
            // This fails when no terminal can be opened, and then neither can the shell's.
            channel: CommandChannel::open().ok(),
            lineage: Lineage::default(),
            allowances: Allowances::default(),
            events: vec![start],
        }
    }

    /// Runs the shell, so that all of its descendants are traced. The shell itself is not listed.
    pub fn spawn(&mut self, mut shell: Command) -> io::Result<Child> {
        shell.env(CHANNEL_VARIABLE, self.channel.as_ref().map_or(OsStr::new(""), CommandChannel::path));
        let Some(launcher) = &self.launcher else { return shell.spawn() };
        let (child, other_calls) = launcher.spawn(shell);
        other_calls.iter().for_each(|call| self.answer(call));
        child
    }

    /// Readable when a shell has reported something.
    pub fn commands(&self) -> Option<BorrowedFd<'_>> {
        self.channel.as_ref().map(AsFd::as_fd)
    }

    /// Readable when a program waits to be run.
    pub fn programs(&self) -> Option<BorrowedFd<'_>> {
        self.listener().map(AsFd::as_fd)
    }

    pub fn read_commands(&mut self) {
        for message in self.channel.as_mut().map(CommandChannel::read).unwrap_or_default() {
            match message {
                Message::Accepted { shell, last_pid, text, cut } => {
                    let id = self.lineage.accept(shell, last_pid, lineage::ticks_now());
                    self.events.push(Trace::Command { id, shell, text, cut });
                }
                Message::Finished { shell, status } => {
                    if let Some(command) = self.lineage.finish(shell) {
                        self.count_omitted();
                        self.events.push(Trace::Finished { command, status });
                    }
                }
            }
        }
    }

    /// Notes one waiting program, and lets it run. Read the commands first, so that its own is known.
    pub fn admit_program(&mut self) {
        if let Some(call) = self.listener().and_then(Listener::receive) {
            self.answer(&call);
        }
    }

    /// When [`Self::count_omitted`] is next due.
    pub fn next_count(&self) -> Option<Instant> {
        self.allowances.next_count()
    }

    pub fn count_omitted(&mut self) {
        self.events.extend(self.allowances.take_omitted());
    }

    pub fn take_events(&mut self) -> Vec<Trace> {
        std::mem::take(&mut self.events)
    }

    fn listener(&self) -> Option<&Listener> {
        self.launcher.as_ref().map(Launcher::listener)
    }

    fn answer(&mut self, call: &Call) {
        let Some(listener) = self.launcher.as_ref().map(Launcher::listener) else { return };
        let caller = Caller::open(call);
        // A search of PATH tries many files that are not there. Failing such a call here, and not in the kernel, means
        // that a file which appears a moment later cannot run unlisted.
        if let Some(errno) = caller.why_no_file() {
            return listener.fail(call, errno);
        }
        let command = self.lineage.command_of(call.pid, crate::processes::Stat::read);
        let program = caller.program();
        // A call that a signal interrupted did not run, and may be made again.
        if listener.allow(call) && self.allowances.admit(command, &program.path, Instant::now()) {
            self.events.push(Trace::Program(Program { command, ..program }));
        }
    }
}

/// At most `limit` bytes of text, with `\xNN` for NUL and for what is not UTF-8, and whether any was left out.
fn text_of(bytes: &[u8], limit: usize) -> (String, bool) {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(&chunk.valid().replace('\0', r"\x00"));
        text.extend(chunk.invalid().iter().map(|byte| format!(r"\x{byte:02x}")));
    }
    let cut = text.len() > limit;
    text.truncate(text.floor_char_boundary(limit));
    (text, cut)
}
