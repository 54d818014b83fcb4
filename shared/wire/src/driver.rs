//! What the gateway wants of one supervisor, carried across any number of attaches.
//!
//! The caller states wishes, and the driver tells each new link whatever that link has not been told. Time is counted
//! in ticks, so a gateway that was itself frozen does not blame the supervisor for the silence.

use std::collections::VecDeque;
use std::time::Duration;

use super::{
    Command, EventKind, GATEWAY_TIMEOUT_SECONDS, GatewayEnd, INPUT_WINDOW, MAX_INPUT_CHUNK, PrivateKey, Report, Resume,
    WireError,
};
use crate::{MAX_WAITING_INPUT, Size};

const TICKS_PER_SECOND: u32 = 10;
const PING_AFTER: u32 = 5 * TICKS_PER_SECOND;
const REATTACH_AFTER: u32 = 5 * TICKS_PER_SECOND;
const SILENT_AFTER: u32 = 3 * REATTACH_AFTER;
/// More allowance than this is worth a command, even while the supervisor has plenty left.
const ALLOW_STEP: u64 = 96 * 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DesiredState {
    pub size: Option<Size>,
    pub start: bool,
    /// The last event that is stored.
    pub stored: u64,
    /// Kill the shell, and report this much more of its output.
    pub stop: Option<u64>,
    pub release: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Fine,
    /// This attach has stopped answering. The fault may lie anywhere on the way, so try another.
    Stalled,
    /// One attach after another opened, and the supervisor answered none.
    Silent,
    /// There has been no link for so long that the supervisor has given up.
    Abandoned,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("More than 8 MiB of input is waiting for a shell that does not read it.")]
pub struct TooMuchInput;

pub struct Driver {
    pub wishes: DesiredState,
    key: PrivateKey,
    resume: Resume,
    link: Option<Link>,
    /// What the shell has not taken yet.
    input: VecDeque<u8>,
    /// How much it took before that. Unknown until the first report.
    typed: Option<u64>,
    ticks_unlinked: u32,
    ticks_unanswered: u32,
}

struct Link {
    end: GatewayEnd,
    told: DesiredState,
    input_sent: usize,
    output_allowed: u64,
    output_reported: u64,
    ticks_since_command: u32,
    /// Since the supervisor last confirmed anything, while there is something to confirm.
    ticks_waiting: u32,
}

impl Driver {
    pub const TICK: Duration = Duration::from_millis(1000 / TICKS_PER_SECOND as u64);

    pub fn new(key: PrivateKey, resume: Resume) -> Self {
        let wishes = DesiredState { stored: resume.last_event, ..DesiredState::default() };
        let input = VecDeque::new();
        Self { wishes, key, resume, link: None, input, typed: None, ticks_unlinked: 0, ticks_unanswered: 0 }
    }

    pub fn attached(&mut self) {
        self.link = Some(Link {
            end: GatewayEnd::new(self.key.clone(), self.resume),
            told: DesiredState::default(),
            input_sent: 0,
            output_allowed: 0,
            output_reported: 0,
            ticks_since_command: 0,
            ticks_waiting: 0,
        });
    }

    /// The attach failed or was closed, which says nothing about the supervisor.
    pub fn detached(&mut self) {
        self.link = None;
        self.ticks_unanswered = 0;
    }

    pub fn is_linked(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.end.is_linked())
    }

    pub fn type_in(&mut self, bytes: &[u8]) -> Result<(), TooMuchInput> {
        if self.input.len() + bytes.len() > MAX_WAITING_INPUT {
            return Err(TooMuchInput);
        }
        self.input.extend(bytes);
        Ok(())
    }

    /// Takes bytes from the container's stdout. After an error the attach is of no more use.
    pub fn receive(&mut self, bytes: &[u8]) -> Result<Vec<Report>, WireError> {
        let link = self.link.as_mut().ok_or(WireError::NotLinked)?;
        let confirmed = (link.end.is_linked(), link.end.confirmed());
        let reports = link.end.receive(bytes)?;
        if confirmed != (link.end.is_linked(), link.end.confirmed()) {
            link.ticks_waiting = 0;
        }
        for report in &reports {
            let taken = report.typed.saturating_sub(self.typed.replace(report.typed).unwrap_or(report.typed));
            let taken = usize::try_from(taken).unwrap_or(usize::MAX).min(self.input.len());
            self.input.drain(..taken);
            link.input_sent = link.input_sent.saturating_sub(taken);
            for event in &report.events {
                if let EventKind::Output(bytes) = &event.kind {
                    link.output_reported += bytes.len() as u64;
                }
            }
            self.resume.last_event = report.after + report.events.len() as u64;
            (self.ticks_unlinked, self.ticks_unanswered) = (0, 0);
        }
        if self.input.is_empty() {
            self.input.shrink_to(MAX_INPUT_CHUNK);
        }
        Ok(reports)
    }

    /// To be called once every [`Self::TICK`].
    pub fn tick(&mut self) -> Health {
        self.ticks_unlinked += u32::from(!self.is_linked());
        if self.ticks_unlinked > GATEWAY_TIMEOUT_SECONDS * TICKS_PER_SECOND {
            return Health::Abandoned;
        }
        let Some(link) = &mut self.link else { return Health::Fine };
        self.ticks_unanswered += u32::from(!link.end.is_linked());
        link.ticks_since_command += 1;
        link.ticks_waiting += u32::from(!link.end.is_linked() || link.end.unconfirmed() > 0);
        if link.ticks_waiting > 1 && link.ticks_waiting.is_power_of_two() {
            link.end.repeat();
        }
        if self.ticks_unanswered >= SILENT_AFTER {
            Health::Silent
        } else if link.ticks_waiting >= REATTACH_AFTER {
            self.link = None;
            Health::Stalled
        } else {
            Health::Fine
        }
    }

    /// The lines to write to the container's stdin, given `room` for that many more bytes of output.
    pub fn take_outgoing(&mut self, room: u64) -> Result<Vec<Vec<u8>>, WireError> {
        let Some(link) = &mut self.link else { return Ok(Vec::new()) };
        if link.end.is_linked() {
            for command in link.commands(self.wishes, &self.input, room) {
                link.end.send(&command)?;
                link.ticks_since_command = 0;
            }
        }
        Ok(link.end.take_outgoing())
    }
}

impl Link {
    fn commands(&mut self, wishes: DesiredState, input: &VecDeque<u8>, room: u64) -> Vec<Command> {
        let told = std::mem::replace(&mut self.told, wishes);
        let news = [
            wishes.size.filter(|_| wishes.size != told.size).map(Command::Resize),
            (wishes.start && !told.start).then_some(Command::Start),
            self.allow(room),
            (wishes.stored > told.stored).then_some(Command::Stored(wishes.stored)),
            wishes.stop.filter(|_| told.stop.is_none()).map(|drain| Command::Stop { drain }),
            (wishes.release && !told.release).then_some(Command::Release),
        ];
        let mut commands: Vec<_> = news.into_iter().flatten().collect();
        while let chunk @ 1.. = (input.len().min(INPUT_WINDOW) - self.input_sent).min(MAX_INPUT_CHUNK) {
            commands.push(Command::Input(input.range(self.input_sent..self.input_sent + chunk).copied().collect()));
            self.input_sent += chunk;
        }
        if commands.is_empty() && self.ticks_since_command >= PING_AFTER {
            commands.push(Command::Ping);
        }
        commands
    }

    fn allow(&mut self, room: u64) -> Option<Command> {
        let wanted = self.output_reported + room;
        let more = wanted.saturating_sub(self.output_allowed);
        let left = self.output_allowed.saturating_sub(self.output_reported);
        (room > 0 && more > left.min(ALLOW_STEP)).then(|| {
            self.output_allowed = wanted;
            Command::Allow(wanted)
        })
    }
}

#[cfg(test)]
mod tests;
