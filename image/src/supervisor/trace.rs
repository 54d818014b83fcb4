//! Puts what the session runs into the journal. A program that cannot be recorded does not run.

use std::time::Instant;

use tower_wire::{Event, EventKind, Exit, MAX_ARGUMENT_BYTES, MAX_PROGRAM_PATH, Trace};

use super::{REPORT_DELAY, Ready, Supervisor};
use crate::trace::Tracer;

/// More than a program's event can weigh.
const PROGRAM_ROOM: usize = MAX_PROGRAM_PATH + MAX_ARGUMENT_BYTES + 1024;

impl Supervisor {
    /// Absent while the journal is full, which makes programs wait as it makes output wait.
    pub(super) fn open_tracer(&self) -> Option<&Tracer> {
        self.tracer.as_ref().filter(|_| self.journal.has_room_for_output())
    }

    pub(super) fn trace(&mut self, ready: &Ready) {
        let Some(tracer) = &mut self.tracer else { return };
        if ready.command || ready.program {
            tracer.read_commands();
        }
        if self.journal.has_room_for_output() && tracer.next_count().is_some_and(|due| due <= Instant::now()) {
            tracer.count_omitted();
        }
        if !self.record_trace() || (ready.program && self.log_room() < PROGRAM_ROOM) {
            return self.end(Exit::LogFull, 0);
        }
        if let Some(tracer) = self.tracer.as_mut().filter(|_| ready.program) {
            tracer.admit_program();
            self.record_trace();
        }
    }

    /// Records the last command, which may be `exit`, and the last counts.
    pub(super) fn finish_trace(&mut self) {
        if let Some(tracer) = &mut self.tracer {
            tracer.read_commands();
            tracer.count_omitted();
        }
        self.record_trace();
        self.tracer = None;
    }

    /// False if the log had no room for a command. The few and small events of other kinds may use its reserve.
    fn record_trace(&mut self) -> bool {
        let mut fits = true;
        for trace in self.tracer.as_mut().map(Tracer::take_events).unwrap_or_default() {
            let is_command = matches!(trace, Trace::Command { .. } | Trace::Finished { .. });
            let event = Event { micros: 0, kind: EventKind::Trace(trace) };
            fits &= !is_command || event.weight() <= self.log_room();
            if fits || !is_command {
                self.journal.push(event.kind);
                self.report_within(REPORT_DELAY);
            }
        }
        fits
    }
}
