//! Tower's signing keys, and the log that it anchors their signatures in.

use anyhow::{Context, anyhow, ensure};
use p256::ecdsa::signature::RandomizedSigner;
use p256::ecdsa::{Signature, SigningKey};
use p256::pkcs8::DecodePrivateKey;
use tokio::sync::Notify;
use tower_connectors::rekor::Rekor;
use tower_shared::evidence::{Bundle, Digest, SignerKey, Trust, TrustedRoot};

use super::Error;
use crate::config::{EvidenceConfig, TransparencyLogConfig, read_text};

pub struct Signer {
    key: SigningKey,
    /// The current key first.
    public_keys: Vec<SignerKey>,
    pub(super) log: Option<TransparencyLog>,
}

pub(super) struct TransparencyLog {
    pub rekor: Rekor,
    /// Told of each new record, so that its anchor does not wait for the next look.
    pub work: Notify,
    trusted_root: String,
}

impl Signer {
    pub fn new(config: &EvidenceConfig) -> anyhow::Result<Self> {
        let key = SigningKey::from_pkcs8_pem(config.signing_key.expose().trim()).map_err(|_| {
            anyhow!(
                "signing_key: not a P-256 key in unencrypted PKCS#8 PEM; make one with \
                 `openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256`"
            )
        })?;
        let mut public_keys = vec![SignerKey::from(*key.verifying_key())];
        for file in &config.retired_keys {
            let read = || anyhow::Ok(SignerKey::from_pem(&read_text(file)?)?);
            public_keys.push(read().with_context(|| format!("retired_keys: {}", file.display()))?);
        }
        Ok(Self { key, public_keys, log: config.log.as_ref().map(TransparencyLog::new).transpose()? })
    }

    /// What a verifier needs in order to check all that this installation has signed.
    pub fn trust(&self) -> Trust {
        Trust {
            approvers: Vec::new(),
            signer_keys: self.public_keys.iter().map(SignerKey::to_pem).collect(),
            trusted_root: self.log.as_ref().map(|log| log.trusted_root.clone()),
        }
    }

    /// Each call gives another signature, which is what gets a record into a v2 log after a lost reply.
    pub(super) fn sign(&self, record: &str) -> Result<Bundle, Error> {
        let signature: Signature =
            self.key.try_sign_with_rng(&mut rand::rngs::SysRng, record.as_bytes()).map_err(|_| Error::Sign)?;
        let key = self.current_key().to_der();
        Ok(Bundle::signed(Digest::of(record.as_bytes()), signature.to_der().as_bytes().to_vec(), &key))
    }

    pub(super) fn current_key(&self) -> &SignerKey {
        &self.public_keys[0]
    }

    /// The current or retired key that made the bundle's signature of `record`.
    pub(super) fn key_that_signed(&self, record: &str, bundle: &Bundle) -> Option<&SignerKey> {
        self.public_keys.iter().find(|key| key.signed(record.as_bytes(), bundle.signature()))
    }
}

impl TransparencyLog {
    fn new(config: &TransparencyLogConfig) -> anyhow::Result<Self> {
        ensure!(matches!(config.url.scheme(), "http" | "https"), "log.url: must be an http(s) URL");
        let read = || {
            let text = read_text(&config.trusted_root)?;
            TrustedRoot::parse(text.as_bytes())?;
            anyhow::Ok(text)
        };
        let trusted_root = read().with_context(|| format!("log.trusted_root: {}", config.trusted_root.display()))?;
        let roots = config.ca_file.as_deref().map(read_text).transpose().context("log.ca_file")?;
        let rekor = Rekor::trusting(config.url.clone(), config.version, roots.as_deref().map(str::as_bytes));
        Ok(Self { rekor: rekor.context("log")?, work: Notify::new(), trusted_root })
    }
}
