//! What the gateway wants of one supervisor, carried across any number of attaches.
//!
//! The caller sets the desired state, and the driver tells each new link whatever that link has not been told. Time is counted
//! in ticks, so a gateway that was itself frozen does not blame the supervisor for the silence.

mod download;

use std::collections::VecDeque;
use std::time::Duration;

use self::download::Downloads;
use super::{
    Command, DownloadError, DownloadEvent, EventKind, Feature, Features, GATEWAY_TIMEOUT_SECONDS, GatewayEnd,
    INPUT_WINDOW, Leftovers, MAX_INPUT_CHUNK, PrivateKey, Report, Resume, WireError,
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
    /// Kill the shell, and report at most this much more of its output.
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
    /// The supervisor's. Unknown until the first link.
    features: Option<Features>,
    downloads: Downloads,
    foreground: Option<u64>,
    claims_user: bool,
    leftovers: Option<Leftovers>,
}

struct Link {
    end: GatewayEnd,
    told: DesiredState,
    claimed_user: bool,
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
        Self {
            wishes,
            key,
            resume,
            link: None,
            input,
            typed: None,
            ticks_unlinked: 0,
            ticks_unanswered: 0,
            features: None,
            downloads: Downloads::default(),
            foreground: None,
            claims_user: false,
            leftovers: None,
        }
    }

    pub fn attached(&mut self) {
        self.drop_link();
        self.link = Some(Link {
            end: GatewayEnd::new(self.key.clone(), self.resume),
            told: DesiredState::default(),
            claimed_user: false,
            input_sent: 0,
            output_allowed: 0,
            output_reported: 0,
            ticks_since_command: 0,
            ticks_waiting: 0,
        });
    }

    /// The attach failed or was closed, which says nothing about the supervisor.
    pub fn detached(&mut self) {
        self.drop_link();
        self.ticks_unanswered = 0;
    }

    pub fn is_linked(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.end.is_linked())
    }

    /// Whether the supervisor has a feature. Unknown until the first link.
    pub fn supports(&self, feature: Feature) -> Option<bool> {
        self.features.map(|features| features.has(feature))
    }

    /// Identifies the command line that is running, also across links. Absent at the prompt.
    pub fn foreground(&self) -> Option<u64> {
        self.foreground
    }

    /// Says that nothing else which shares the pod's `/dev/shm` runs as the session's user. At the end the supervisor
    /// then removes that user's new files there. Otherwise it only names them.
    pub fn claim_user(&mut self) {
        self.claims_user = true;
    }

    /// Known once the exit is reported, if the supervisor has [`Feature::Scratch`].
    pub fn leftovers(&self) -> Option<&Leftovers> {
        self.leftovers.as_ref()
    }

    /// Asks for a file of at most `limit` bytes. A relative path starts at the shell's directory.
    ///
    /// The download lasts no longer than the link. Follow it with [`Self::take_download_events`].
    pub fn start_download(&mut self, path: &str, limit: u64) -> Result<(), DownloadError> {
        match self.supports(Feature::Download) {
            Some(false) => Err(DownloadError::Unsupported),
            _ if !self.is_linked() => Err(DownloadError::LinkLost),
            _ => self.downloads.start(path, limit),
        }
    }

    /// Lets `total` bytes of the file arrive in all. A download starts with [`crate::DOWNLOAD_WINDOW`].
    pub fn allow_download(&mut self, total: u64) {
        self.downloads.allow(total);
    }

    /// Stops the download, and drops its events that have not been taken.
    pub fn cancel_download(&mut self) {
        self.downloads.cancel();
    }

    /// True until the download is cancelled or its last event has been taken.
    pub fn is_downloading(&self) -> bool {
        self.downloads.is_busy()
    }

    pub fn take_download_events(&mut self) -> Vec<DownloadEvent> {
        self.downloads.take_events()
    }

    pub fn type_in(&mut self, bytes: &[u8]) -> Result<(), TooMuchInput> {
        if self.input.len() + bytes.len() > MAX_WAITING_INPUT {
            return Err(TooMuchInput);
        }
        self.input.extend(bytes);
        Ok(())
    }

    /// How many bytes of input have been accepted since the shell started, and how many of them it has taken.
    /// Unknown until the first report.
    pub fn input_counts(&self) -> Option<(u64, u64)> {
        self.typed.map(|typed| (typed + self.input.len() as u64, typed))
    }

    /// Takes bytes from the container's stdout. After an error the attach is of no more use.
    pub fn receive(&mut self, bytes: &[u8]) -> Result<Vec<Report>, WireError> {
        let link = self.link.as_mut().ok_or(WireError::NotLinked)?;
        let before = (link.end.is_linked(), link.end.unconfirmed());
        let mut reports = link.end.receive(bytes)?;
        if before != (link.end.is_linked(), link.end.unconfirmed()) {
            link.ticks_waiting = 0;
        }
        self.features = link.end.features().or(self.features);
        link.end.take_refused().iter().for_each(|command| self.downloads.refused(command));
        for report in &mut reports {
            report.download.drain(..).for_each(|(id, event)| self.downloads.receive(id, event));
            self.foreground = report.foreground;
            if report.exit.is_some() {
                self.leftovers.clone_from(&report.leftovers);
                self.downloads.fail(DownloadError::ShellEnded);
            }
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
            self.drop_link();
            Health::Stalled
        } else {
            Health::Fine
        }
    }

    /// The lines to write to the container's stdin, given `room` for that many more bytes of output.
    pub fn take_outgoing(&mut self, room: u64) -> Result<Vec<Vec<u8>>, WireError> {
        let Some(link) = &mut self.link else { return Ok(Vec::new()) };
        if link.end.is_linked() {
            // The claim goes first, since it must arrive before a Stop.
            let claim = link.claim_user(self.claims_user);
            let commands = link.commands(self.wishes, &self.input, room);
            for command in claim.into_iter().chain(commands).chain(self.downloads.take_commands()) {
                link.end.send(&command)?;
                link.ticks_since_command = 0;
            }
        }
        Ok(link.end.take_outgoing())
    }

    fn drop_link(&mut self) {
        self.link = None;
        self.downloads.link_lost();
    }
}

impl Link {
    fn claim_user(&mut self, wanted: bool) -> Option<Command> {
        let is_due = wanted && !self.claimed_user && self.end.features()?.has(Feature::Scratch);
        self.claimed_user |= is_due;
        is_due.then_some(Command::ClaimUser)
    }

    fn commands(&mut self, wishes: DesiredState, input: &VecDeque<u8>, room: u64) -> Vec<Command> {
        let told = std::mem::replace(&mut self.told, wishes);
        let changes = [
            wishes.size.filter(|_| wishes.size != told.size).map(Command::Resize),
            (wishes.start && !told.start).then_some(Command::Start),
            self.allow(if wishes.stop.is_some() { 0 } else { room }),
            (wishes.stored > told.stored).then_some(Command::Stored(wishes.stored)),
            wishes.stop.filter(|_| told.stop.is_none()).map(|room| self.stop(room)),
            (wishes.release && !told.release).then_some(Command::Release),
        ];
        let mut commands: Vec<_> = changes.into_iter().flatten().collect();
        while let chunk @ 1.. = (input.len().min(INPUT_WINDOW) - self.input_sent).min(MAX_INPUT_CHUNK) {
            commands.push(Command::Input(input.range(self.input_sent..self.input_sent + chunk).copied().collect()));
            self.input_sent += chunk;
        }
        if commands.is_empty() && self.ticks_since_command >= PING_AFTER {
            commands.push(Command::Ping);
        }
        commands
    }

    /// Output that is allowed and not yet reported may be on its way, and takes its part of the room first.
    fn stop(&self, room: u64) -> Command {
        let on_its_way = self.output_allowed.saturating_sub(self.output_reported);
        Command::Stop { drain: room.saturating_sub(on_its_way).min(crate::MAX_DRAIN) }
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
