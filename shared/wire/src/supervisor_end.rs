//! The supervisor's end of the stream. Anyone with attach rights can write to it.

use super::noise::{Channel, Offer};
use super::{Command, Line, LineReader, MAX_COMMAND_LINE, PublicKey, Report, Resume, WireError};

#[derive(Debug, PartialEq, Eq)]
pub enum Incoming {
    /// Somebody, perhaps a stranger, asks for the offer.
    HandshakeRequest,
    /// A gateway opened a new link, which replaces the one before.
    Linked(Resume),
    Command(Command),
}

pub struct SupervisorEnd {
    gateway: PublicKey,
    lines: LineReader,
    offer: Offer,
    channel: Option<Channel>,
    epoch: u64,
}

impl SupervisorEnd {
    pub fn new(gateway: PublicKey) -> Result<Self, WireError> {
        let offer = Offer::new(&gateway)?;
        Ok(Self { gateway, lines: LineReader::new(MAX_COMMAND_LINE), offer, channel: None, epoch: 0 })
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

    /// The value for [`Report::heard`].
    pub fn heard(&self) -> u64 {
        self.channel.as_ref().map_or(0, Channel::decrypted_count)
    }

    pub fn report_line(&mut self, report: &Report) -> Result<Vec<u8>, WireError> {
        let channel = self.channel.as_mut().ok_or(WireError::NotLinked)?;
        Ok(Line::Data(channel.encrypt(&report.encode())?).to_bytes())
    }

    fn link(&mut self, answer: &[u8]) -> Result<Option<Resume>, WireError> {
        let Some(payload) = self.offer.accept(answer) else { return Ok(None) };
        let spent = std::mem::replace(&mut self.offer, Offer::new(&self.gateway)?);
        let Some(resume) = Resume::decode(&payload).ok().filter(|resume| resume.epoch >= self.epoch) else {
            return Ok(None);
        };
        self.epoch = resume.epoch;
        self.channel = Some(spent.into_channel()?);
        Ok(Some(resume))
    }

    fn decrypt(&mut self, encrypted: &[u8]) -> Option<Command> {
        Command::decode(&self.channel.as_mut()?.decrypt(encrypted)?).ok()
    }
}
