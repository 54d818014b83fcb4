//! The supervisor's end of the stream. Anyone with attach rights can write to it.

use super::noise::{Channel, Offer};
use super::{Command, Features, Line, LineReader, MAX_COMMAND_LINE, PublicKey, Report, Resume, WireError};

/// The most refusals in one report.
const MAX_REFUSED: usize = 64;

#[derive(Debug, PartialEq, Eq)]
pub enum Incoming {
    /// Somebody, perhaps a stranger, asks for the offer.
    HandshakeRequest,
    /// A gateway opened a new link, which replaces the one before.
    Linked(Resume),
    /// [`Command::Unknown`] is reported as refused.
    Command(Command),
}

pub struct SupervisorEnd {
    gateway: PublicKey,
    lines: LineReader,
    offer: Offer,
    channel: Option<Channel>,
    epoch: u64,
    features: Features,
    gateway_features: Features,
    /// The positions of refused commands that have yet to be reported.
    refused: Vec<u64>,
}

impl SupervisorEnd {
    pub fn new(gateway: PublicKey) -> Result<Self, WireError> {
        Self::with_features(gateway, Features::ALL)
    }

    pub fn with_features(gateway: PublicKey, features: Features) -> Result<Self, WireError> {
        let offer = Offer::new(&gateway, features)?;
        Ok(Self {
            gateway,
            lines: LineReader::new(MAX_COMMAND_LINE),
            offer,
            channel: None,
            epoch: 0,
            features,
            gateway_features: Features::NONE,
            refused: Vec::new(),
        })
    }

    /// Takes bytes from stdin. No bytes can make it fail; only the system's random source can.
    pub fn receive(&mut self, bytes: &[u8]) -> Result<Vec<Incoming>, WireError> {
        let mut heard = Vec::new();
        for line in self.lines.feed(bytes) {
            heard.extend(match line {
                Line::HandshakeRequest => Some(Incoming::HandshakeRequest),
                Line::Answer(answer) => self.link(&answer)?.map(Incoming::Linked),
                Line::Data(encrypted) => self.decrypt(&encrypted).map(Incoming::Command),
                Line::Offer(_) => None,
            });
        }
        Ok(heard)
    }

    pub fn offer_line(&self) -> Vec<u8> {
        Line::Offer(self.offer.message.clone()).to_bytes()
    }

    pub fn is_linked(&self) -> bool {
        self.channel.is_some()
    }

    /// The value for [`Report::heard`]. It never passes a refusal that the next report has no room for.
    pub fn heard(&self) -> u64 {
        let arrived = self.channel.as_ref().map_or(0, Channel::decrypted_count);
        self.refused.get(MAX_REFUSED).map_or(arrived, |position| position - 1)
    }

    /// Whether a refusal still waits for a report.
    pub fn has_refusals(&self) -> bool {
        !self.refused.is_empty()
    }

    /// Adds the refusals that are due, and leaves out what the gateway cannot read.
    pub fn report_line(&mut self, report: &Report) -> Result<Vec<u8>, WireError> {
        let channel = self.channel.as_mut().ok_or(WireError::NotLinked)?;
        let due = self.refused.iter().take(MAX_REFUSED).take_while(|&&position| position <= report.heard).count();
        let plain = if due == 0 {
            report.encode_for(self.gateway_features)
        } else {
            Report { refused: self.refused.drain(..due).collect(), ..report.clone() }.encode_for(self.gateway_features)
        };
        Ok(Line::Data(channel.encrypt(&plain)?).to_bytes())
    }

    fn link(&mut self, answer: &[u8]) -> Result<Option<Resume>, WireError> {
        let Some(payload) = self.offer.accept(answer) else { return Ok(None) };
        let spent = std::mem::replace(&mut self.offer, Offer::new(&self.gateway, self.features)?);
        let answer = Resume::decode_with_features(&payload).ok();
        let Some((resume, features)) = answer.filter(|(resume, _)| resume.epoch >= self.epoch) else { return Ok(None) };
        (self.epoch, self.gateway_features) = (resume.epoch, features);
        self.channel = Some(spent.into_channel()?);
        self.refused.clear();
        Ok(Some(resume))
    }

    fn decrypt(&mut self, encrypted: &[u8]) -> Option<Command> {
        let channel = self.channel.as_mut()?;
        let command = Command::decode(&channel.decrypt(encrypted)?).unwrap_or(Command::Unknown(u64::MAX));
        if matches!(command, Command::Unknown(_)) {
            self.refused.push(channel.decrypted_count());
        }
        Some(command)
    }
}
