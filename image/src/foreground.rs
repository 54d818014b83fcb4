//! Which command line is running, judged by the terminal's foreground process group.

use std::time::{Duration, Instant};

use rustix::process::Pid;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);

pub struct Foreground {
    /// Counts the command lines.
    id: u64,
    /// That of the running command. Absent at the prompt.
    group: Option<Pid>,
    /// A key was typed since `group` was last seen to be running.
    typed: bool,
    shell_was_in_front: bool,
    next_sample: Instant,
}

impl Foreground {
    pub fn new() -> Self {
        Self { id: 0, group: None, typed: false, shell_was_in_front: true, next_sample: Instant::now() }
    }

    pub fn id(&self) -> Option<u64> {
        self.group.map(|_| self.id)
    }

    pub fn next_sample(&self) -> Instant {
        self.next_sample
    }

    pub fn note_input(&mut self) {
        self.typed = true;
    }

    /// Takes the group that is in front, absent if it is the shell's. Returns whether [`Self::id`] changed.
    ///
    /// In a loop each program has a group of its own, and the shell is in front between them for a moment. So the
    /// prompt counts only when it is seen twice, and another group is another command line only after input.
    pub fn sample(&mut self, group: Option<Pid>) -> bool {
        let before = self.id();
        if group.is_some() {
            self.id += u64::from(self.group.is_none() || (self.typed && group != self.group));
            (self.group, self.typed) = (group, false);
        } else if self.shell_was_in_front {
            self.group = None;
        }
        self.shell_was_in_front = group.is_none();
        self.next_sample = Instant::now() + SAMPLE_INTERVAL;
        self.id() != before
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_is_one_command_and_the_next_line_is_another() {
        let mut foreground = Foreground::new();
        // Whether a key was typed, and the group in front, with 0 for the shell.
        let samples =
            [(true, 5), (false, 6), (false, 0), (false, 7), (true, 7), (true, 8), (false, 0), (false, 0), (false, 9)];
        let ids = samples.map(|(typed, group)| {
            foreground.typed |= typed;
            foreground.sample(Pid::from_raw(group));
            foreground.id().unwrap_or(0)
        });
        assert_eq!(ids, [1, 1, 1, 1, 1, 2, 2, 0, 3]);
    }
}
