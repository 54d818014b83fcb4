//! What a whole recording's trace comes to, for its record and for the audit log.

use tower_rules::programs::Tally;

use super::{Trace, program_name};

const TOO_OLD: &str = "the debug image, or the gateway that began the recording, needs an upgrade to trace them";

#[derive(Debug)]
pub struct Summary {
    pub tally: Tally,
    /// Why programs were not traced. Absent when they were.
    pub not_traced: Option<String>,
}

impl Default for Summary {
    fn default() -> Self {
        Self { tally: Tally::default(), not_traced: Some(TOO_OLD.into()) }
    }
}

impl Summary {
    pub fn add(&mut self, event: &Trace) {
        match event {
            Trace::Start { untraced, .. } => self.not_traced.clone_from(untraced),
            Trace::Command { .. } => self.tally.add_command(),
            Trace::Finished { .. } => {}
            Trace::Program(program) => {
                self.tally.add_runs(Some(program.name()), 1);
                self.tally.add_line(program.line());
            }
            Trace::Omitted { path, count, .. } => self.tally.add_runs(path.as_deref().map(program_name), *count),
        }
    }
}
