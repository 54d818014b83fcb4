//! Everything that the shell has started.
//!
//! With process access the container shares the app's PID namespace and user, so signalling "every process" would
//! kill the app. The supervisor adopts orphans instead, and only ever signals its own children and their groups.

use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};

/// A process in uninterruptible sleep does not die. The container's end deals with it.
const KILL_TIMEOUT: Duration = Duration::from_secs(3);

pub fn adopt_orphans() -> rustix::io::Result<()> {
    process::set_child_subreaper(Some(process::getpid()))
}

/// The children that have ended since the last call.
pub fn reap() -> impl Iterator<Item = (Pid, WaitStatus)> {
    std::iter::from_fn(|| process::wait(WaitOptions::NOHANG).ok().flatten())
}

/// Each round kills one generation, whose orphans are the next round's children.
pub fn kill_all() {
    let give_up = Instant::now() + KILL_TIMEOUT;
    while Instant::now() < give_up {
        match process::wait(WaitOptions::NOHANG) {
            Err(Errno::CHILD) => return,
            Ok(Some(_)) => continue,
            Ok(None) | Err(_) => children().for_each(kill_with_group),
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn kill_with_group(child: Child) {
    // Group 1 would mean every process. Either signal fails only if its target is dead already.
    if let Some(group) = child.group.filter(|group| !group.is_init() && child.has_own_session) {
        let _ = process::kill_process_group(group, Signal::KILL);
    }
    let _ = process::kill_process(child.pid, Signal::KILL);
}

struct Child {
    pid: Pid,
    group: Option<Pid>,
    /// Its group then holds nothing but the shell's descendants.
    has_own_session: bool,
}

fn children() -> impl Iterator<Item = Child> {
    let me = process::getpid().as_raw_nonzero().get();
    let my_session = stat(me).map(|[_, _, session]| session);
    crate::processes::ids().filter_map(move |pid| {
        let [_, group, session] = stat(pid.as_raw_pid()).filter(|[parent, ..]| *parent == me)?;
        let has_own_session = my_session.is_some_and(|mine| mine != session);
        Some(Child { pid, group: Pid::from_raw(group.max(0)), has_own_session })
    })
}

/// A process's parent, group and session.
fn stat(pid: i32) -> Option<[i32; 3]> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name before these fields is the process's own choice, brackets and invalid UTF-8 included.
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let mut fields = str::from_utf8(after_name).ok()?.split_whitespace().skip(1).map(|field| field.parse().ok());
    Some([fields.next()??, fields.next()??, fields.next()??])
}
