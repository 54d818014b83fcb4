//! Noise NK, with the supervisor as initiator.
//!
//! The supervisor knows the gateway's public key and keeps one offer open. Only the holder of the private key can
//! answer it, and a wrong answer leaves it open, so a stranger has no handshake to displace. A right answer spends
//! the offer, so an answer cannot be replayed.

use snow::{Builder, HandshakeState, TransportState};

use super::{Features, Resume, WireError};

const PROTOCOL: &str = "Noise_NK_25519_AESGCM_SHA256";
const PROLOGUE: &[u8] = b"tower-shell/1";
const KEY_LENGTH: usize = 32;
const TAG_LENGTH: usize = 16;

/// The gateway's public key for one session. It is in the container's spec, for anyone to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PublicKey([u8; KEY_LENGTH]);

/// The gateway's private key for one session.
#[derive(Clone)]
pub struct PrivateKey([u8; KEY_LENGTH]);

pub fn generate_keys() -> Result<(PrivateKey, PublicKey), WireError> {
    let pair = builder()?.generate_keypair()?;
    let array = |key: Vec<u8>| key.try_into().map_err(|_| WireError::Key);
    Ok((PrivateKey(array(pair.private)?), PublicKey(array(pair.public)?)))
}

impl PublicKey {
    pub fn from_hex(text: &str) -> Result<Self, WireError> {
        key_from_hex(text).map(Self)
    }

    pub fn to_hex(&self) -> String {
        hex::encode(self.0)
    }
}

impl PrivateKey {
    pub fn from_hex(text: &str) -> Result<Self, WireError> {
        key_from_hex(text).map(Self)
    }

    pub fn to_hex(&self) -> String {
        hex::encode(self.0)
    }

    /// Answers an offer. Returns the answer, the channel that it opens, and the supervisor's features.
    pub(super) fn answer(&self, offer: &[u8], resume: Resume) -> Result<(Vec<u8>, Channel, Features), WireError> {
        let mut handshake = builder()?.local_private_key(&self.0)?.build_responder()?;
        let mut offered = vec![0; offer.len()];
        let length = handshake.read_message(offer, &mut offered)?;
        let supervisor = Features::decode(&offered[..length])?;
        // Release 0.1.0 offers no features, and ignores an answer that has any.
        let own = if supervisor == Features::NONE { Features::NONE } else { Features::ALL };
        let answer = write_handshake(&mut handshake, &[resume.encode(), own.encode()].concat())?;
        Ok((answer, Channel(handshake.into_transport_mode()?), supervisor))
    }
}

/// The supervisor's open half of a handshake.
pub(super) struct Offer {
    handshake: HandshakeState,
    pub message: Vec<u8>,
}

impl Offer {
    pub fn new(gateway: &PublicKey, features: Features) -> Result<Self, WireError> {
        let mut handshake = builder()?.remote_public_key(&gateway.0)?.build_initiator()?;
        let message = write_handshake(&mut handshake, &features.encode())?;
        Ok(Self { handshake, message })
    }

    /// The payload of a genuine answer, after which the offer is spent.
    pub fn accept(&mut self, answer: &[u8]) -> Option<Vec<u8>> {
        let mut payload = vec![0; answer.len()];
        let length = self.handshake.read_message(answer, &mut payload).ok()?;
        payload.truncate(length);
        Some(payload)
    }

    pub fn into_channel(self) -> Result<Channel, WireError> {
        Ok(Channel(self.handshake.into_transport_mode()?))
    }
}

/// Decrypts only the very next message: anything replayed, reordered or forged fails and changes nothing.
pub(super) struct Channel(TransportState);

impl Channel {
    pub fn encrypt(&mut self, plain: &[u8]) -> Result<Vec<u8>, WireError> {
        let mut encrypted = vec![0; plain.len() + TAG_LENGTH];
        self.0.write_message(plain, &mut encrypted)?;
        Ok(encrypted)
    }

    pub fn decrypt(&mut self, encrypted: &[u8]) -> Option<Vec<u8>> {
        let mut plain = vec![0; encrypted.len().checked_sub(TAG_LENGTH)?];
        self.0.read_message(encrypted, &mut plain).ok()?;
        Some(plain)
    }

    /// How many messages it has decrypted.
    pub fn decrypted_count(&self) -> u64 {
        self.0.receiving_nonce()
    }
}

fn builder() -> Result<Builder<'static>, WireError> {
    Ok(Builder::new(PROTOCOL.parse()?).prologue(PROLOGUE)?)
}

fn write_handshake(handshake: &mut HandshakeState, payload: &[u8]) -> Result<Vec<u8>, WireError> {
    let mut message = vec![0; KEY_LENGTH + payload.len() + TAG_LENGTH];
    let length = handshake.write_message(payload, &mut message)?;
    message.truncate(length);
    Ok(message)
}

fn key_from_hex(text: &str) -> Result<[u8; KEY_LENGTH], WireError> {
    let mut key = [0; KEY_LENGTH];
    hex::decode_to_slice(text, &mut key).map_err(|_| WireError::Key)?;
    Ok(key)
}
