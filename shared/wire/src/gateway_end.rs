//! The gateway's end of one attach.
//!
//! The supervisor's stdin is shared with whoever else attaches, and their bytes can land in the middle of a line. So
//! every line is kept until a report confirms it, and [`GatewayEnd::repeat`] sends it again.

use std::collections::VecDeque;

use super::noise::Channel;
use super::{Command, Features, Line, LineReader, MAX_REPORT_LINE, PrivateKey, Report, Resume, WireError};

pub struct GatewayEnd {
    key: PrivateKey,
    resume: Resume,
    lines: LineReader,
    stage: Stage,
    outgoing: Vec<Vec<u8>>,
    unconfirmed: VecDeque<(Command, Vec<u8>)>,
    /// How many commands were confirmed or refused.
    arrived: u64,
    confirmed: u64,
    refused: Vec<Command>,
    supervisor_features: Features,
}

enum Stage {
    Requesting,
    Answered { offer: Vec<u8>, answer: Vec<u8>, channel: Channel },
    Linked(Channel),
}

impl GatewayEnd {
    pub fn new(key: PrivateKey, resume: Resume) -> Self {
        Self {
            key,
            resume,
            lines: LineReader::new(MAX_REPORT_LINE),
            stage: Stage::Requesting,
            outgoing: vec![on_a_fresh_line(&Line::HandshakeRequest)],
            unconfirmed: VecDeque::new(),
            arrived: 0,
            confirmed: 0,
            refused: Vec::new(),
            supervisor_features: Features::NONE,
        }
    }

    /// Takes bytes from the container's stdout. After an error the attach is of no more use.
    pub fn receive(&mut self, bytes: &[u8]) -> Result<Vec<Report>, WireError> {
        let mut reports = Vec::new();
        for line in self.lines.feed(bytes) {
            match line {
                Line::Offer(offer) => self.answer(offer),
                Line::Data(encrypted) => reports.extend(self.decrypt(&encrypted)?),
                Line::HandshakeRequest | Line::Answer(_) => {}
            }
        }
        Ok(reports)
    }

    /// True from the first report on.
    pub fn is_linked(&self) -> bool {
        matches!(self.stage, Stage::Linked(_))
    }

    /// What the supervisor can do, once it is linked.
    pub fn features(&self) -> Option<Features> {
        self.is_linked().then_some(self.supervisor_features)
    }

    /// The commands that the supervisor has refused since the last call, because it did not understand them.
    pub fn take_refused(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.refused)
    }

    /// How many commands the supervisor has confirmed. A refused one does not count.
    pub fn confirmed(&self) -> u64 {
        self.confirmed
    }

    /// How many it has yet to confirm or refuse.
    pub fn unconfirmed(&self) -> usize {
        self.unconfirmed.len()
    }

    /// Fails for a command that needs a feature which the supervisor lacks.
    pub fn send(&mut self, command: &Command) -> Result<(), WireError> {
        let Stage::Linked(channel) = &mut self.stage else { return Err(WireError::NotLinked) };
        if let Some(missing) = command.feature().filter(|&feature| !self.supervisor_features.has(feature)) {
            return Err(WireError::Unsupported(missing));
        }
        let line = on_a_fresh_line(&Line::Data(channel.encrypt(&command.encode())?));
        self.unconfirmed.push_back((command.clone(), line.clone()));
        self.outgoing.push(line);
        Ok(())
    }

    /// Queues again whatever has had no reply. The supervisor ignores what it has already heard.
    pub fn repeat(&mut self) {
        self.outgoing = match &self.stage {
            Stage::Requesting => vec![on_a_fresh_line(&Line::HandshakeRequest)],
            Stage::Answered { answer, .. } => vec![answer.clone(), on_a_fresh_line(&Line::HandshakeRequest)],
            Stage::Linked(_) => self.unconfirmed.iter().map(|(_, line)| line.clone()).collect(),
        };
    }

    /// The lines to write to the container's stdin, each best written in one piece.
    pub fn take_outgoing(&mut self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.outgoing)
    }

    fn answer(&mut self, offer: Vec<u8>) {
        let is_new = match &self.stage {
            Stage::Requesting => true,
            Stage::Answered { offer: answered, .. } => *answered != offer,
            Stage::Linked(_) => false,
        };
        if is_new && let Ok((answer, channel, features)) = self.key.answer(&offer, self.resume) {
            self.supervisor_features = features;
            let answer = on_a_fresh_line(&Line::Answer(answer));
            self.outgoing.push(answer.clone());
            self.stage = Stage::Answered { offer, answer, channel };
        }
    }

    fn decrypt(&mut self, encrypted: &[u8]) -> Result<Option<Report>, WireError> {
        let plain = match &mut self.stage {
            Stage::Requesting => None,
            // Reports for the link before this one may still be on their way.
            Stage::Answered { channel, .. } => channel.decrypt(encrypted),
            Stage::Linked(channel) => Some(channel.decrypt(encrypted).ok_or(WireError::Broken)?),
        };
        let Some(plain) = plain else { return Ok(None) };
        self.stage = match std::mem::replace(&mut self.stage, Stage::Requesting) {
            Stage::Answered { channel, .. } => Stage::Linked(channel),
            stage => stage,
        };
        let report = Report::decode(&plain)?;
        while self.arrived < report.heard
            && let Some((command, _)) = self.unconfirmed.pop_front()
        {
            self.arrived += 1;
            if report.refused.contains(&self.arrived) {
                self.refused.push(command);
            } else {
                self.confirmed += 1;
            }
        }
        Ok(Some(report))
    }
}

/// The leading newline ends whatever a stranger, or a connection that broke, left unfinished.
fn on_a_fresh_line(line: &Line) -> Vec<u8> {
    [b"\n", &line.to_bytes()[..]].concat()
}
