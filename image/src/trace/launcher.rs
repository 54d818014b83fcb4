//! A thread that carries the seccomp filter and starts shells, which inherit it.
//!
//! Starting a program blocks until its `execve` is answered, so the thread that answers cannot be the one that starts it.

use std::io;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::seccomp::{Call, Listener};

const POLL_INTERVAL: Duration = Duration::from_micros(200);

pub struct Launcher {
    listener: Listener,
    commands: Sender<Command>,
    children: Receiver<io::Result<Child>>,
}

impl Launcher {
    /// The error says why programs cannot be traced, for the record.
    pub fn start() -> Result<Self, String> {
        // At 1, which is usual, a process may still read its descendants.
        let yama = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
        if let scope @ ("2" | "3") = yama.trim() {
            return Err(format!("the node's kernel.yama.ptrace_scope is {scope}, so their names cannot be read"));
        }
        Self::start_thread().map_err(|error| format!("the kernel or the runtime refused the seccomp filter: {error}"))
    }

    fn start_thread() -> io::Result<Self> {
        let (send_listener, listener) = mpsc::channel();
        let (commands, next_command) = mpsc::channel::<Command>();
        let (send_child, children) = mpsc::channel();
        // A send fails only when the launcher is gone, which also ends the loop.
        std::thread::Builder::new().spawn(move || {
            let _ = send_listener.send(Listener::install());
            for mut command in next_command {
                let _ = send_child.send(command.spawn());
            }
        })?;
        Ok(Self { listener: listener.recv().map_err(io::Error::other)??, commands, children })
    }

    pub fn listener(&self) -> &Listener {
        &self.listener
    }

    /// Also gives the calls that other processes made meanwhile, which still wait.
    pub fn spawn(&self, command: Command) -> (io::Result<Child>, Vec<Call>) {
        let _ = self.commands.send(command);
        let mut other_calls = Vec::new();
        loop {
            match self.children.recv_timeout(POLL_INTERVAL) {
                Ok(child) => return (child, other_calls),
                Err(RecvTimeoutError::Timeout) => {}
                Err(error) => return (Err(io::Error::other(error)), other_calls),
            }
            match self.listener.receive() {
                Some(call) if is_our_fork(call.pid) => drop(self.listener.allow(&call)),
                call => other_calls.extend(call),
            }
        }
    }
}

/// Whether the process is a child of this one that has not yet run a program.
///
/// An adopted subshell is such a child too, but it does not lead a session, as the new shell does.
fn is_our_fork(pid: u32) -> bool {
    let me = std::process::id();
    crate::processes::Stat::read(pid)
        .is_none_or(|stat| stat.parent == me && stat.session == pid && !stat.has_run_program)
}
