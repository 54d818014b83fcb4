//! Kills a command that is about to use up the container's memory.
//!
//! At the limit the kernel would choose: on cgroup v2 the whole container, and among many small processes the
//! supervisor. So this acts at two thirds of the limit, and only on the shell's descendants.
//!
//! A live session has no limit of its own, and at the pod's the kernel would choose the app. So the gateway names a
//! share of the pod's memory, and this acts there.

mod cgroup;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use rustix::thread::CpuSet;

use self::cgroup::Cgroup;
use crate::processes::{self, Process};

/// A number of bytes, which the gateway sets for a live session in a pod with a memory limit.
const SHARE_VARIABLE: &str = "TOWER_MEMORY_SHARE";
/// Faster than commands can fill memory. It sets how long the next check may wait.
const BYTES_PER_MILLISECOND: u64 = 8 << 20;
/// Killed processes get this long to give their memory back, unless the use still grows.
const RELEASE_TIME: Duration = Duration::from_millis(500);
/// How long the checks stay frequent after a sign of work.
const ALERT_TIME: Duration = Duration::from_secs(2);
const LONGEST_WAIT_MILLISECONDS: u64 = 250;

pub struct MemoryGuard {
    cgroup: Cgroup,
    is_live: bool,
    next_check: Instant,
    /// When it last saw a sign of work, and the use at that time.
    last_work: (Instant, u64),
    /// When it last looked for something to kill, and the least use since.
    last_search: Option<(Instant, u64)>,
}

pub struct Killed {
    pub included_shell: bool,
    /// For the terminal.
    pub message: String,
}

impl MemoryGuard {
    /// Absent where the container has neither a limit nor a share.
    pub fn new() -> Option<Self> {
        let share = std::env::var(SHARE_VARIABLE).ok().and_then(|bytes| bytes.parse::<u64>().ok());
        let cgroup = Cgroup::own(share.map(|share| share.saturating_add(share / 2)))?;
        if share.is_some() || std::thread::available_parallelism().is_ok_and(|count| count.get() == 1) {
            keep_to_one_processor();
        }
        let now = Instant::now();
        Some(Self { cgroup, is_live: share.is_some(), next_check: now, last_work: (now, 0), last_search: None })
    }

    pub fn next_check(&self) -> Instant {
        self.next_check
    }

    pub fn note_input(&mut self) {
        self.last_work.0 = Instant::now();
        self.next_check = self.next_check.min(Instant::now() + Duration::from_millis(2));
    }

    /// Whether a live session waits at its prompt. Frequent checks would then use the app's CPU for nothing.
    fn is_resting(&mut self, used: u64) -> bool {
        let (at, used_then) = self.last_work;
        if !self.is_live || at.elapsed() < ALERT_TIME {
            return false;
        }
        // The two are this process and the shell.
        let is_resting = used < used_then + (1 << 20) && self.cgroup.processes().is_some_and(|count| count <= 2);
        self.last_work = (if is_resting { at } else { Instant::now() }, used);
        is_resting
    }

    pub fn check(&mut self, shell: Pid) -> Option<Killed> {
        let (limit, used) = (self.cgroup.limit, self.cgroup.used().unwrap_or(0));
        let allowed = limit / 3 * 2;
        let headroom = allowed.saturating_sub(used);
        let wait = if self.is_resting(used) { LONGEST_WAIT_MILLISECONDS } else { headroom / BYTES_PER_MILLISECOND };
        self.next_check = Instant::now() + Duration::from_millis(wait.clamp(2, LONGEST_WAIT_MILLISECONDS));
        if let Some((at, least)) = &mut self.last_search {
            *least = used.min(*least);
            if at.elapsed() < RELEASE_TIME && used < *least + limit / 32 {
                return None;
            }
        }
        if headroom > 0 {
            return None;
        }
        let victims = choose_victims(processes::descendants(), shell, limit);
        for victim in &victims {
            // The search takes time, in which an id can pass to one of the app's processes.
            let is_same = |now: Process| now.parent == victim.parent || now.parent == Some(rustix::process::getpid());
            if Process::read(victim.pid).is_some_and(is_same) {
                let _ = rustix::process::kill_process(victim.pid, Signal::KILL);
            }
        }
        self.last_search = Some((Instant::now(), self.cgroup.used().unwrap_or(used)));

        let first = victims.first()?;
        let included_shell = first.pid == shell;
        let what = match victims.len() {
            _ if included_shell => "restarted the shell".to_owned(),
            1 => format!("killed {} (process {})", first.name, first.pid),
            count => format!("killed {count} {} processes", first.name),
        };
        let why = if self.is_live {
            format!("used {} MiB, its share of the pod's memory", allowed >> 20)
        } else {
            format!("was close to its memory limit of {} MiB", limit >> 20)
        };
        Some(Killed { included_shell, message: format!("\r\nTower {what}: the session {why}.\r\n") })
    }
}

/// Keeps this process and its descendants on one processor.
///
/// Commands on other processors could otherwise fill the memory while the supervisor waits for its turn.
fn keep_to_one_processor() {
    let mut processors = CpuSet::new();
    processors.set(rustix::thread::sched_getcpu().min(CpuSet::MAX_CPU - 1));
    let _ = rustix::thread::sched_setaffinity(None, &processors);
}

/// Takes the program whose processes hold the most. If one of them holds half of that, it alone is chosen; otherwise
/// all of them are, but for the shell.
fn choose_victims(processes: Vec<Process>, shell: Pid, limit: u64) -> Vec<Process> {
    let total = |processes: &[Process]| processes.iter().map(|process| process.bytes).sum::<u64>();
    // Then it is files in memory that fill it, and the command that removes them must be able to run.
    if total(&processes) < limit / 8 {
        return Vec::new();
    }
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for process in processes {
        by_name.entry(process.name.clone()).or_default().push(process);
    }
    let mut victims = by_name.into_values().max_by_key(|processes| total(processes)).unwrap_or_default();
    match victims.iter().max_by_key(|process| process.bytes) {
        Some(largest) if largest.bytes * 2 > total(&victims) => victims = vec![largest.clone()],
        _ => victims.retain(|process| process.pid != shell),
    }
    victims
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ids chosen under a limit of 256. Ids count from 1, which is the shell's.
    fn chosen(processes: &[(&str, u64)]) -> Vec<i32> {
        let pid = |id| Pid::from_raw(id).unwrap();
        let process =
            |(&(name, bytes), id): (&(&str, u64), _)| Process { pid: pid(id), parent: None, name: name.into(), bytes };
        let victims = choose_victims(processes.iter().zip(1..).map(process).collect(), pid(1), 256);
        victims.iter().map(|victim| victim.pid.as_raw_pid()).collect()
    }

    #[test]
    fn one_large_process_dies_alone_and_many_small_ones_together() {
        assert_eq!(chosen(&[("bash", 2), ("jq", 5), ("jq", 180)]), [3]);
        assert_eq!(chosen(&[("bash", 2), ("psql", 50), ("sleep", 40), ("sleep", 40), ("sleep", 40)]), [3, 4, 5]);
    }

    #[test]
    fn the_shell_dies_only_for_its_own_memory() {
        assert_eq!(chosen(&[("bash", 60), ("bash", 60), ("bash", 60)]), [2, 3]);
        assert_eq!(chosen(&[("bash", 180), ("yes", 1)]), [1]);
    }

    #[test]
    fn nothing_dies_for_memory_that_no_process_holds() {
        assert_eq!(chosen(&[("bash", 2), ("rm", 1)]), [0; 0]);
    }
}
