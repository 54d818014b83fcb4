//! What a session ran: the command lines that its shells report, and the programs that the kernel reports.
//!
//! The same values travel in reports and, as JSON, in the recording. `docs/formats.md` describes them.

use serde::{Deserialize, Serialize};

use crate::WireError;
use crate::codec::{Reader, Writer};

pub const TRACE_VERSION: u32 = 1;
/// The most bytes that are kept of a command line.
pub const MAX_COMMAND_TEXT: usize = 16 * 1024;
/// The most bytes that are kept of a program's arguments.
pub const MAX_ARGUMENT_BYTES: usize = 4 * 1024;
/// The most arguments that are kept.
pub const MAX_ARGUMENTS: usize = 256;
/// The most bytes that are kept of a program's path.
pub const MAX_PROGRAM_PATH: usize = 1024;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Trace {
    /// Comes before the others. A recording without it says nothing about what ran.
    Start {
        version: u32,
        /// Why programs are not traced. Absent when they are.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        untraced: Option<String>,
    },
    /// A shell accepted a command line, and is about to run it.
    Command {
        /// Counts from 1, across all of the session's shells.
        id: u32,
        /// The shell's process id, which tells tmux panes apart.
        shell: u32,
        /// May have several lines.
        text: String,
        /// The text was longer than [`MAX_COMMAND_TEXT`].
        #[serde(default, skip_serializing_if = "is_false")]
        cut: bool,
    },
    /// The shell is back at its prompt. A command that ends its shell, or that the session's end cuts off, has none.
    Finished {
        command: u32,
        status: u8,
    },
    Program(Program),
    /// Programs that ran too fast to be listed one by one.
    Omitted {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        command: Option<u32>,
        /// Absent for the sum of those whose paths were too many to list.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        path: Option<String>,
        count: u64,
    },
}

/// A process asked the kernel to run a program. Bytes that are not UTF-8 are written as `\xNN`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// The command that it descends from, which may have finished. Absent if none is known, as under a daemon.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<u32>,
    pub pid: u32,
    /// The file, as the caller named it, or the one behind `/proc/self/exe` or a descriptor. Empty if the caller could not be read.
    pub path: String,
    /// With the name that the program is given first.
    pub args: Vec<String>,
    /// The path or the arguments were longer than what is kept, or could not be read to their end.
    #[serde(default, skip_serializing_if = "is_false")]
    pub cut: bool,
}

/// What stands for the name of a program whose caller could not be read.
pub const UNREADABLE_PROGRAM: &str = "(unreadable)";

/// The last part of a program's path.
pub fn program_name(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(UNREADABLE_PROGRAM)
}

impl Program {
    /// The file's name. BusyBox is many programs in one file, and its first argument chooses which.
    pub fn name(&self) -> &str {
        match (program_name(&self.path), self.args.first()) {
            ("busybox", Some(applet)) if !applet.is_empty() => program_name(applet),
            (name, _) => name,
        }
    }

    /// The name and the arguments on one line, for people and for search. The name comes from the path, since the
    /// caller can put anything into the first argument.
    pub fn line(&self) -> String {
        let is_plain = |c: char| c.is_alphanumeric() || "%+,-./:=@_".contains(c);
        let mut line = self.name().to_owned();
        for arg in self.args.iter().skip(1) {
            line.push(' ');
            if !arg.is_empty() && arg.chars().all(is_plain) {
                line.push_str(arg);
            } else {
                line.push_str(&format!("'{}'", arg.replace('\'', r"'\''")));
            }
        }
        line
    }
}

fn is_false(value: &bool) -> bool {
    !value
}

impl Trace {
    /// An absent command is 0, and absent text is empty.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let command_number = |command: &Option<u32>| u64::from(command.unwrap_or(0));
        let mut out = Writer::default();
        match self {
            Self::Start { version, untraced } => {
                out.number(0).number((*version).into()).bytes(untraced.as_deref().unwrap_or("").as_bytes());
            }
            Self::Command { id, shell, text, cut } => {
                out.number(1).number((*id).into()).number((*shell).into()).bytes(text.as_bytes()).number((*cut).into());
            }
            Self::Finished { command, status } => {
                out.number(2).number((*command).into()).number((*status).into());
            }
            Self::Program(Program { command, pid, path, args, cut }) => {
                out.number(3).number(command_number(command)).number((*pid).into()).bytes(path.as_bytes());
                out.number((*cut).into()).number(args.len() as u64);
                for arg in args {
                    out.bytes(arg.as_bytes());
                }
            }
            Self::Omitted { command, path, count } => {
                out.number(4).number(command_number(command)).number(*count).number(path.is_some().into());
                out.bytes(path.as_deref().unwrap_or("").as_bytes());
            }
        }
        out.0
    }

    /// `None` for a kind of a later release.
    pub(crate) fn decode(mut from: Reader) -> Result<Option<Self>, WireError> {
        let command = |from: &mut Reader| from.narrow().map(|id: u32| (id > 0).then_some(id));
        Ok(Some(match from.number()? {
            0 => Self::Start { version: from.narrow()?, untraced: Some(from.text()?).filter(|why| !why.is_empty()) },
            1 => {
                Self::Command { id: from.narrow()?, shell: from.narrow()?, text: from.text()?, cut: from.number()? > 0 }
            }
            2 => Self::Finished { command: from.narrow()?, status: from.narrow()? },
            3 => Self::Program(Program {
                command: command(&mut from)?,
                pid: from.narrow()?,
                path: from.text()?,
                cut: from.number()? > 0,
                args: (0..from.number()?).map(|_| from.text()).collect::<Result<_, _>>()?,
            }),
            4 => {
                let (command, count, has_path) = (command(&mut from)?, from.number()?, from.number()? > 0);
                Self::Omitted { command, count, path: has_path.then_some(from.text()?) }
            }
            _ => return Ok(None),
        }))
    }
}
