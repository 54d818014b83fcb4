//! The processes that `/proc` shows. With process access, the app's are among them.

use std::collections::HashMap;

use rustix::process::Pid;

/// Roughly what the kernel spends on a thread: its stack and its bookkeeping.
const THREAD_BYTES: u64 = 32 * 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: Pid,
    pub parent: Option<Pid>,
    /// The process's own choice, with `?` for each control character.
    pub name: String,
    /// The memory that the kernel cannot take back while it lives. Zero for one that has died.
    pub bytes: u64,
}

impl Process {
    pub fn read(pid: Pid) -> Option<Self> {
        let status = std::fs::read(format!("/proc/{pid}/status")).ok()?;
        let mut process = Self { pid, parent: None, name: String::new(), bytes: 0 };
        for line in String::from_utf8_lossy(&status).lines() {
            let Some((key, value)) = line.split_once(":\t") else { continue };
            let number = || value.trim().trim_end_matches(" kB").parse::<u32>().unwrap_or(0);
            match key {
                "Name" => process.name = value.replace(char::is_control, "?"),
                "PPid" => process.parent = number().try_into().ok().and_then(Pid::from_raw),
                "RssAnon" | "RssShmem" | "VmPTE" => process.bytes += u64::from(number()) * 1024,
                "Threads" => {
                    process.bytes += if process.bytes > 0 { u64::from(number()) * THREAD_BYTES } else { 0 };
                    break;
                }
                _ => {}
            }
        }
        Some(process)
    }
}

/// A process's place among the others. An id is 0 where it lies outside this PID namespace.
#[derive(Clone, Copy)]
pub struct Stat {
    pub parent: u32,
    pub group: u32,
    pub session: u32,
    /// In hundredths of a second since boot.
    pub started: u64,
    /// False from a fork until the next `execve`.
    pub has_run_program: bool,
}

impl Stat {
    pub fn read(pid: u32) -> Option<Self> {
        const PF_FORKNOEXEC: u64 = 0x40;
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name before these fields is the process's own choice, brackets and invalid UTF-8 included.
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        let fields: Vec<_> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
        // By their numbers in proc_pid_stat(5). A process that is being reaped has -1 for some ids.
        let field = |number: usize| Some(fields.get(number - 3)?.parse::<u64>().unwrap_or(0));
        Some(Self {
            parent: field(4)? as u32,
            group: field(5)? as u32,
            session: field(6)? as u32,
            started: field(22)?,
            has_run_program: field(9)? & PF_FORKNOEXEC == 0,
        })
    }
}

pub fn ids() -> impl Iterator<Item = Pid> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

/// All that descend from this process. It adopts orphans, so that is all that the session has started.
pub fn descendants() -> Vec<Process> {
    let mut by_parent = HashMap::<_, Vec<_>>::new();
    for process in ids().filter_map(Process::read) {
        by_parent.entry(process.parent).or_default().push(process);
    }
    let mut found = by_parent.remove(&Some(rustix::process::getpid())).unwrap_or_default();
    let mut next = 0;
    while let Some(process) = found.get(next) {
        found.extend(by_parent.remove(&Some(process.pid)).unwrap_or_default());
        next += 1;
    }
    found
}
