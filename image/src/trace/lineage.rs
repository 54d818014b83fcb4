//! Numbers the command lines, and finds the one that a process descends from.

use std::collections::VecDeque;

use rustix::time::ClockId;

use crate::processes::Stat;

/// A background job that outlives this many later commands is no longer tied to its own.
const MAX_COMMANDS: usize = 1024;
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Lineage {
    /// Oldest first.
    commands: VecDeque<Accepted>,
}

struct Accepted {
    id: u32,
    shell: u32,
    last_pid: u32,
    /// When it was read, which can be after its first process started.
    ticks: u64,
    running: bool,
}

/// The clock of [`Stat::started`].
pub fn ticks_now() -> u64 {
    let now = rustix::time::clock_gettime(ClockId::Boottime);
    (now.tv_sec * 100 + now.tv_nsec / 10_000_000) as u64
}

impl Lineage {
    /// Gives the new command's id.
    pub fn accept(&mut self, shell: u32, last_pid: u32, ticks: u64) -> u32 {
        let id = self.commands.back().map_or(1, |last| last.id.saturating_add(1));
        if self.commands.len() == MAX_COMMANDS {
            self.commands.pop_front();
        }
        self.commands.push_back(Accepted { id, shell, last_pid, ticks, running: true });
        id
    }

    /// The command that was running in this shell, if any.
    pub fn finish(&mut self, shell: u32) -> Option<u32> {
        let command = self.commands.iter_mut().rfind(|command| command.shell == shell)?;
        std::mem::take(&mut command.running).then_some(command.id)
    }

    /// Walks up to the nearest shell that reports, and takes the command during which it started that branch.
    pub fn command_of(&self, mut pid: u32, stat_of: impl Fn(u32) -> Option<Stat>) -> Option<u32> {
        // A shell that replaces itself, as in `exec psql`.
        if let Some(own) = self.of_shell(pid).next().filter(|command| command.running) {
            return Some(own.id);
        }
        for _ in 0..MAX_DEPTH {
            let stat = stat_of(pid)?;
            if stat.parent == std::process::id() {
                // An orphan keeps its shell's session, and its job's group, which has the id of the job's first process.
                return self.of_shell(stat.session).find(|command| stat.group > command.last_pid).map(|found| found.id);
            }
            // The clock is too coarse for a paste, and process ids wrap around in a long loop, so either may decide.
            let is_before = |command: &&Accepted| stat.started > command.ticks || pid > command.last_pid;
            if let Some(command) = self.of_shell(stat.parent).find(is_before) {
                return Some(command.id);
            }
            pid = stat.parent;
        }
        None
    }

    /// Newest first.
    fn of_shell(&self, shell: u32) -> impl Iterator<Item = &Accepted> {
        self.commands.iter().rev().filter(move |command| command.shell == shell)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_belongs_to_the_command_that_began_its_branch() {
        const SHELL: u32 = 5_000_000;
        let mut lineage = Lineage::default();
        assert_eq!(lineage.accept(SHELL, 100, 50), 1);
        assert_eq!((lineage.finish(SHELL), lineage.finish(SHELL)), (Some(1), None));
        assert_eq!(lineage.accept(SHELL, 200, 50), 2);
        let stat_of = |pid| {
            let (parent, group, session, started) = match pid {
                101 | 201 => (SHELL, pid, SHELL, 50),
                300 => (101, 101, SHELL, 90),
                // After the ids have wrapped around.
                150 => (SHELL, pid, SHELL, 900),
                301 => (std::process::id(), 101, SHELL, 90),
                302 => (std::process::id(), pid, pid, 90),
                _ => return None,
            };
            Some(Stat { parent, group, session, started, has_run_program: false })
        };
        let commands = [101, 300, 301, 201, 150, SHELL, 302].map(|pid| lineage.command_of(pid, stat_of));
        assert_eq!(commands, [Some(1), Some(1), Some(1), Some(2), Some(2), Some(2), None]);
    }
}
