//! A statement, and a passkey in software that stands in for an authenticator and a browser.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use p256::{
    ecdsa::{Signature, SigningKey, signature::Signer},
    pkcs8::EncodePublicKey,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Assertion, Passkey, SignedStatement, Statement, StatementVolume, VERSION, verify::PRESENT_AND_VERIFIED};

pub const ORIGIN: &str = "https://tower.example";

pub fn statement(start_by: i64) -> Statement {
    Statement {
        version: VERSION,
        cluster: "prod".into(),
        namespace: "ledger-prod".into(),
        app: "ledger".into(),
        session: "abcdefghijkl".into(),
        requester: "https://idp.example#owner".into(),
        requester_email: "owner@example.test".into(),
        glass_broken: false,
        mode: "copy".into(),
        pod: "api-0".into(),
        pod_uid: "5f0c".into(),
        container: "app".into(),
        process_access: false,
        download: false,
        user: 65532,
        group: 65532,
        service_account: "api".into(),
        image: "debug@sha256:01".into(),
        minutes: 15,
        gateway_key: "ab".repeat(32),
        start_by,
        volumes: vec![StatementVolume { name: "db".into(), source: "secret:db".into() }],
        copy: vec!["name=api-0-debug-abcdefghijkl".into(), "dns-policy=ClusterFirst".into()],
    }
}

pub struct SoftPasskey {
    key: SigningKey,
    pub passkey: Passkey,
}

impl SoftPasskey {
    /// The same name always gives the same key.
    pub fn new(name: &str, origin: &str) -> Self {
        let key = SigningKey::from_slice(&Sha256::digest(name)).expect("nearly every hash is a valid scalar");
        let der = key.verifying_key().to_public_key_der().expect("a P-256 key can be encoded");
        Self { key, passkey: Passkey { public_key: URL_SAFE_NO_PAD.encode(der.as_bytes()), origin: origin.into() } }
    }

    pub fn sign(&self, statement: &Statement) -> SignedStatement {
        self.sign_with(statement, |_, _| {})
    }

    /// `change` may alter the client data and the authenticator data before they are signed.
    pub fn sign_with(&self, statement: &Statement, change: impl FnOnce(&mut Value, &mut Vec<u8>)) -> SignedStatement {
        let challenge = URL_SAFE_NO_PAD.encode(statement.challenge());
        let mut client = json!({ "type": "webauthn.get", "challenge": challenge, "origin": self.passkey.origin });
        let mut authenticator = Sha256::digest(self.passkey.relying_party()).to_vec();
        authenticator.extend([PRESENT_AND_VERIFIED, 0, 0, 0, 0]);
        change(&mut client, &mut authenticator);
        let client = client.to_string();
        let signature: Signature = self.key.sign(&[&authenticator[..], &Sha256::digest(&client)[..]].concat());
        let assertion = Assertion {
            authenticator_data: URL_SAFE_NO_PAD.encode(authenticator),
            client_data: URL_SAFE_NO_PAD.encode(client),
            signature: URL_SAFE_NO_PAD.encode(signature.to_der()),
        };
        SignedStatement { statement: statement.clone(), passkey: self.passkey.clone(), assertion }
    }
}
