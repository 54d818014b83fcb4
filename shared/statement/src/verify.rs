//! Checks a WebAuthn assertion over a statement.
//!
//! Whether the passkey belongs to someone who may sign is for the caller to judge, from the cluster's list.
//!
//! The authenticator's data is read at its fixed offsets. The crates that parse it need OpenSSL or a source of random
//! numbers, or turn on serde_json's `preserve_order`, which would reorder JSON that is hashed.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use p256::{
    ecdsa::{Signature, VerifyingKey, signature::Verifier},
    pkcs8::DecodePublicKey,
};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{MAX_SECONDS_TO_START, Passkey, SignedStatement, Statement, VERSION};

/// For each part of an assertion, in characters. A browser's are a few hundred long.
const MAX_PART: usize = 4096;
/// The authenticator's flags for a person who was present, and was verified by a PIN or biometrics.
pub(crate) const PRESENT_AND_VERIFIED: u8 = 0b101;

/// None of these quotes its input: the supervisor's refusal is shown to whoever can read the pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerifyError {
    #[error("the statement's version is not known")]
    Version,
    #[error("the passkey's public key is not a P-256 key")]
    Key,
    #[error("the {0} is malformed")]
    Malformed(&'static str),
    #[error("the signature was not made with this passkey")]
    Signature,
    #[error("the signature is not a WebAuthn assertion")]
    Type,
    #[error("the signature is for another statement")]
    Challenge,
    #[error("the signature was made on another site")]
    Origin,
    #[error("the signature was made for another relying party")]
    RelyingParty,
    #[error("the passkey did not verify its user by a PIN or biometrics")]
    UserNotVerified,
    #[error("the signature's time to start has passed")]
    Expired,
    #[error("the signature's time to start is too far ahead, or a clock is wrong")]
    TooEarly,
}

/// The members of WebAuthn's `CollectedClientData` that are checked. A browser may add others.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientData {
    #[serde(rename = "type")]
    kind: String,
    challenge: String,
    origin: String,
    #[serde(default)]
    cross_origin: bool,
}

fn decode(what: &'static str, text: &str) -> Result<Vec<u8>, VerifyError> {
    require(text.len() <= MAX_PART, VerifyError::Malformed(what))?;
    URL_SAFE_NO_PAD.decode(text).map_err(|_| VerifyError::Malformed(what))
}

fn require(holds: bool, otherwise: VerifyError) -> Result<(), VerifyError> {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Passkey {
    /// Whether its public key is a P-256 key.
    pub fn check_key(&self) -> Result<(), VerifyError> {
        self.verifying_key().map(drop)
    }

    fn verifying_key(&self) -> Result<VerifyingKey, VerifyError> {
        let der = decode("public key", &self.public_key).map_err(|_| VerifyError::Key)?;
        VerifyingKey::from_public_key_der(&der).map_err(|_| VerifyError::Key)
    }
}

impl Statement {
    /// Whether a shell may start at `now`, in seconds since 1970.
    pub fn check_time(&self, now: i64) -> Result<(), VerifyError> {
        require(now <= self.start_by, VerifyError::Expired)?;
        require(self.start_by.saturating_sub(now) <= MAX_SECONDS_TO_START, VerifyError::TooEarly)
    }
}

impl SignedStatement {
    /// Whether the passkey signed this statement, and a shell may start at `now`, in seconds since 1970.
    pub fn verify(&self, now: i64) -> Result<(), VerifyError> {
        self.verify_signature()?;
        self.statement.check_time(now)
    }

    /// Whether the passkey signed this statement, on its own origin, for a verified user.
    pub fn verify_signature(&self) -> Result<(), VerifyError> {
        let Self { statement, passkey, assertion } = self;
        require(statement.version == VERSION, VerifyError::Version)?;
        let key = passkey.verifying_key()?;
        let authenticator = decode("authenticator data", &assertion.authenticator_data)?;
        let client = decode("client data", &assertion.client_data)?;
        let signature = Signature::from_der(&decode("signature", &assertion.signature)?)
            .map_err(|_| VerifyError::Malformed("signature"))?;
        let message = [&authenticator[..], &Sha256::digest(&client)[..]].concat();
        key.verify(&message, &signature).map_err(|_| VerifyError::Signature)?;

        let client: ClientData = serde_json::from_slice(&client).map_err(|_| VerifyError::Malformed("client data"))?;
        require(client.kind == "webauthn.get", VerifyError::Type)?;
        require(client.challenge == URL_SAFE_NO_PAD.encode(statement.challenge()), VerifyError::Challenge)?;
        require(client.origin == passkey.origin && !client.cross_origin, VerifyError::Origin)?;

        // The hash of the relying party's id, the flags, and a counter that synced passkeys leave at 0.
        let Some((party, [flags, _, _, _, _, ..])) = authenticator.split_first_chunk::<32>() else {
            return Err(VerifyError::Malformed("authenticator data"));
        };
        require(party[..] == Sha256::digest(passkey.relying_party())[..], VerifyError::RelyingParty)?;
        require(flags & PRESENT_AND_VERIFIED == PRESENT_AND_VERIFIED, VerifyError::UserNotVerified)
    }
}
