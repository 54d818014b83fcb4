//! The commands and programs that a recording's own events report.

use std::collections::HashMap;

use tower_evidence::cast::trace::{Trace, program_name};

use super::text::Text;
use crate::message::Hit;

const MAX_BYTES: usize = 96 << 20;
/// What an entry takes beside its text.
const ENTRY_BYTES: usize = 96;
/// Stands for the programs that were only counted, and not even by name.
const OTHERS: &str = "(other programs)";

pub struct Reported {
    /// The recording has such events at all.
    pub started: bool,
    /// Why it has no programs.
    pub untraced: Option<String>,
    pub commands: Vec<Command>,
    /// In the order of their positions.
    pub programs: Vec<Program>,
    /// How many events have been added.
    pub events: usize,
    by_id: HashMap<u32, usize>,
    /// Which of `programs` counts those that were left out.
    omitted: HashMap<(Parent, String), usize>,
    text: Text,
    bytes: usize,
}

pub struct Command {
    pub time: u32,
    pub position: u32,
    pub text: String,
    pub cut: bool,
    pub status: Option<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Parent {
    Command(usize),
    /// No known command, at a time when so many had been reported.
    Unknown(usize),
}

pub struct Program {
    pub time: u32,
    pub position: u32,
    pub parent: Parent,
    /// Its name, then its arguments.
    pub line: String,
    name_bytes: usize,
    pub cut: bool,
    /// If this is not 0, it stands for so many that were left out.
    pub omitted: u64,
}

impl Program {
    pub fn name(&self) -> &str {
        &self.line[..self.name_bytes]
    }

    pub fn count(&self) -> u64 {
        self.omitted.max(1)
    }
}

impl Default for Reported {
    fn default() -> Self {
        Self {
            started: false,
            untraced: None,
            commands: Vec::new(),
            programs: Vec::new(),
            events: 0,
            by_id: HashMap::new(),
            omitted: HashMap::new(),
            text: Text::new(2 * MAX_BYTES),
            bytes: 0,
        }
    }
}

impl Reported {
    /// Gives whether the event is a new entry, which has taken `position`.
    pub fn add(&mut self, time: u32, position: u32, event: Trace) -> bool {
        self.events += 1;
        match event {
            Trace::Start { untraced, .. } => (self.started, self.untraced) = (true, untraced.or(self.untraced.take())),
            Trace::Finished { command, status } => {
                if let Some(&number) = self.by_id.get(&command) {
                    self.commands[number].status = Some(status);
                }
            }
            _ if self.bytes >= MAX_BYTES => {}
            Trace::Command { id, text, cut, .. } => {
                self.bytes += ENTRY_BYTES + text.len();
                self.by_id.insert(id, self.commands.len());
                self.commands.push(Command { time, position, text, cut, status: None });
                return true;
            }
            Trace::Program(program) => {
                let (parent, line, name_bytes) = (self.parent(program.command), program.line(), program.name().len());
                self.add_program(Program { time, position, parent, line, name_bytes, cut: program.cut, omitted: 0 });
                return true;
            }
            Trace::Omitted { count: 0, .. } => {}
            Trace::Omitted { command, path, count } => {
                let (parent, line) = (self.parent(command), path.as_deref().map_or(OTHERS, program_name).to_owned());
                let number = *self.omitted.entry((parent, line.clone())).or_insert(self.programs.len());
                if let Some(earlier) = self.programs.get_mut(number) {
                    earlier.omitted = earlier.omitted.saturating_add(count);
                    return false;
                }
                let name_bytes = line.len();
                self.add_program(Program { time, position, parent, line, name_bytes, cut: false, omitted: count });
                return true;
            }
        }
        false
    }

    fn parent(&self, command: Option<u32>) -> Parent {
        let number = command.and_then(|id| self.by_id.get(&id));
        number.map_or(Parent::Unknown(self.commands.len()), |&number| Parent::Command(number))
    }

    fn add_program(&mut self, program: Program) {
        self.bytes += ENTRY_BYTES + program.line.len();
        self.text.push(&program.line, program.position, true);
        self.programs.push(program);
    }

    /// The hits have no time yet.
    pub fn search(&self, query: &str) -> impl Iterator<Item = Hit> {
        self.text.search(query).into_iter().map(|hit| Hit { program: true, ..hit })
    }

    pub fn limit(&self) -> Option<String> {
        let text =
            "The recording has more commands and programs than the player can hold. The later ones are left out.";
        (self.bytes >= MAX_BYTES).then(|| text.to_owned())
    }
}
