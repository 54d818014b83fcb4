//! What a whole recording's trace comes to, for its record and for the audit log.

use tower_rules::programs::Tally;

use super::{Trace, program_name};

const TOO_OLD: &str = "the debug image, or the gateway that began the recording, needs an upgrade to trace them";
const LOST: &str = "the recording is incomplete, and the part that was stored says nothing of them";

#[derive(Debug, Default)]
pub struct Summary {
    pub tally: Tally,
    has_start: bool,
    untraced: Option<String>,
}

impl Summary {
    /// Why the recording lists no programs. Absent when it does.
    pub fn not_traced(&self, complete: bool) -> Option<&str> {
        match (self.has_start, complete) {
            (true, _) => self.untraced.as_deref(),
            (false, true) => Some(TOO_OLD),
            (false, false) => Some(LOST),
        }
    }

    pub fn add(&mut self, event: &Trace) {
        match event {
            Trace::Start { untraced, .. } => (self.has_start, self.untraced) = (true, untraced.clone()),
            Trace::Command { .. } => self.tally.add_command(),
            Trace::Finished { .. } => {}
            Trace::Program(program) => {
                self.tally.add_runs(is_a_path(&program.path).then(|| program.name()), 1);
                self.tally.add_line(program.line());
            }
            Trace::Omitted { path, count, .. } => {
                self.tally.add_runs(path.as_deref().filter(|path| is_a_path(path)).map(program_name), *count)
            }
        }
    }
}

/// A shell tries to run any word with a `/` in it, also a secret that was pasted at its prompt. So the audit log names
/// only what starts as a path does. `…` starts a path that was cut.
fn is_a_path(path: &str) -> bool {
    ["/", "./", "../", "…"].iter().any(|start| path.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_the_shell_took_for_a_path_has_no_name() {
        let paths = ["/usr/bin/psql", "./fix.sh", "../bin/run", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY"];
        assert_eq!(paths.map(is_a_path), [true, true, true, false]);
    }
}
