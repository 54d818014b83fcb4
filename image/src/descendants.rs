//! Everything that the shell has started.
//!
//! With process access the container shares the app's PID namespace and user, so signalling "every process" would
//! kill the app. The supervisor adopts orphans instead, and only ever signals its own children and their groups.

use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};

use crate::processes::{self, Stat};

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
    let me = std::process::id();
    let my_session = Stat::read(me).map(|stat| stat.session);
    processes::ids().filter_map(move |pid| {
        let stat = Stat::read(pid.as_raw_pid() as u32).filter(|stat| stat.parent == me)?;
        let has_own_session = my_session.is_some_and(|mine| mine != stat.session);
        Some(Child { pid, group: Pid::from_raw(stat.group as i32), has_own_session })
    })
}
