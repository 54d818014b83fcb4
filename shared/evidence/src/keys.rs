use p256::PublicKey;
use p256::ecdsa::signature::Verifier;
use p256::ecdsa::{Signature, VerifyingKey};
use p256::pkcs8::{DecodePublicKey, EncodePublicKey, LineEnding};

use super::Digest;

#[derive(Debug, thiserror::Error)]
#[error("not a P-256 public key in PEM (\"BEGIN PUBLIC KEY\")")]
pub struct KeyError;

/// The public half of a key that signs records.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SignerKey(VerifyingKey);

impl SignerKey {
    pub fn from_pem(pem: &str) -> Result<Self, KeyError> {
        VerifyingKey::from_public_key_pem(pem.trim()).map(Self).map_err(|_| KeyError)
    }

    pub(super) fn from_der(der: &[u8]) -> Result<Self, KeyError> {
        VerifyingKey::from_public_key_der(der).map(Self).map_err(|_| KeyError)
    }

    pub fn to_pem(&self) -> String {
        PublicKey::from(&self.0).to_public_key_pem(LineEnding::LF).expect("a curve point can be encoded")
    }

    /// The SubjectPublicKeyInfo.
    pub fn to_der(&self) -> Vec<u8> {
        PublicKey::from(&self.0).to_public_key_der().expect("a curve point can be encoded").into_vec()
    }

    pub fn fingerprint(&self) -> Digest {
        Digest::of(&self.to_der())
    }

    /// Whether `signature` is this key's, over the SHA-256 of `message`, in ASN.1 DER.
    pub fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_der(signature).is_ok_and(|signature| self.0.verify(message, &signature).is_ok())
    }
}

impl From<VerifyingKey> for SignerKey {
    fn from(key: VerifyingKey) -> Self {
        Self(key)
    }
}

/// The two kinds of key that Rekor signs with.
pub(super) enum LogKey {
    P256(SignerKey),
    Ed25519(ed25519_dalek::VerifyingKey),
}

impl LogKey {
    pub(super) fn from_der(der: &[u8]) -> Option<Self> {
        let ed25519 = || ed25519_dalek::VerifyingKey::from_public_key_der(der).ok().map(Self::Ed25519);
        SignerKey::from_der(der).ok().map(Self::P256).or_else(ed25519)
    }

    pub(super) fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        match self {
            Self::P256(key) => key.signed(message, signature),
            Self::Ed25519(key) => ed25519_dalek::Signature::from_slice(signature)
                .is_ok_and(|signature| key.verify_strict(message, &signature).is_ok()),
        }
    }
}
