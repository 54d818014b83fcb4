//! The verifier against generated evidence: real keys, a real tree, and one change at a time.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey, VerifyingKey};
use p256::pkcs8::EncodePublicKey;
use serde_json::json;

use super::CheckKind::{Checkpoint, InclusionProof, RecordingHash, Signature as RecordSignature};
use super::bundle::{Base64, InclusionPromise, LogEntry, Uint64};
use super::record::Recording;
use super::*;
use tower_rules::audit::Head;
use tower_rules::download;
use tower_rules::fixtures::{at, request, session};
use tower_rules::session::{DebugTarget, EndReason};
use tower_rules::tier::Tier;

const CAST: &[u8] = b"{\"version\":2,\"width\":80,\"height\":24}\n";
const TREE_SIZE: usize = 7;

fn p256_key(seed: u8) -> SigningKey {
    SigningKey::from_slice(&[seed; 32]).unwrap()
}

fn public(key: &SigningKey) -> SignerKey {
    (*key.verifying_key()).into()
}

fn sign(key: &SigningKey, message: &[u8]) -> Vec<u8> {
    Signer::<Signature>::sign(key, message).to_der().as_bytes().to_vec()
}

fn record() -> Record {
    record_of(session("owner", Tier::Ground, request()))
}

pub fn record_of(mut session: tower_rules::session::Session) -> Record {
    session.debug = Some(DebugTarget { pod: "api-1".into(), container: "debug-abcdefghijkl".into() });
    (session.started_at, session.ended_at) = (Some(at(1)), Some(at(60)));
    session.end_reason = Some(EndReason::ShellExited);
    let recording = Recording {
        sha256: Digest::of(CAST),
        bytes: CAST.len() as u64,
        complete: true,
        version_id: "v1".into(),
        segments: 1,
        last_segment: Digest::of(b"segment"),
    };
    Record::of(&session, recording, Head { seq: 4, hash: "00".repeat(32) }).unwrap()
}

#[derive(Clone, Copy)]
enum Log {
    V1,
    V2,
}

impl Log {
    fn ed25519_key() -> ed25519_dalek::SigningKey {
        ed25519_dalek::SigningKey::from_bytes(&[3; 32])
    }

    fn key(self) -> Vec<u8> {
        match self {
            Log::V1 => public(&p256_key(2)).to_der(),
            Log::V2 => Self::ed25519_key().verifying_key().to_public_key_der().unwrap().into_vec(),
        }
    }

    fn sign(self, text: &str) -> Vec<u8> {
        match self {
            Log::V1 => sign(&p256_key(2), text.as_bytes()),
            Log::V2 => Self::ed25519_key().sign(text.as_bytes()).to_bytes().to_vec(),
        }
    }

    fn trusted_root(self) -> String {
        let key = json!({"rawBytes": Base64(self.key()), "validFor": {"start": "2020-01-01T00:00:00Z"}});
        let id = json!({"keyId": Base64::from(Digest::of(&self.key()))});
        json!({"tlogs": [{"baseUrl": "https://log.test:8443", "publicKey": key, "logId": id}]}).to_string()
    }

    fn entry(self, digest: Digest, signature: &[u8], key: &SignerKey, index: usize) -> LogEntry {
        let content = Base64(signature.to_vec());
        let (version, spec) = match self {
            Log::V1 => {
                let signature = json!({"content": content, "publicKey": {"content": Base64(key.to_pem().into())}});
                ("0.0.1", json!({"data": {"hash": {"algorithm": "sha256", "value": digest}}, "signature": signature}))
            }
            Log::V2 => {
                let signature =
                    json!({"content": content, "verifier": {"publicKey": {"rawBytes": Base64(key.to_der())}}});
                let data = json!({"algorithm": "SHA2_256", "digest": Base64::from(digest)});
                ("0.0.2", json!({"hashedRekordV002": {"data": data, "signature": signature}}))
            }
        };
        let body = json!({"apiVersion": version, "kind": "hashedrekord", "spec": spec}).to_string();
        let mut leaves: Vec<_> = (0..TREE_SIZE as u8).map(|n| merkle::leaf(&[n])).collect();
        leaves[index] = merkle::leaf(body.as_bytes());
        let root = merkle::tree::root(&leaves);
        let hashes: Vec<_> = merkle::tree::path(&leaves, index).into_iter().map(Base64::from).collect();

        let id = Digest::of(&self.key());
        let note = format!("log.test\n{TREE_SIZE}\n{}\n", BASE64_STANDARD.encode(root.0));
        let line = BASE64_STANDARD.encode([&id.0[..4], &self.sign(&note)].concat());
        let envelope = format!("{note}\n\u{2014} witness.test AAAAAAAA\n\u{2014} log.test {line}\n");
        let mut entry: LogEntry = serde_json::from_value(json!({
            "logIndex": index,
            "logId": {"keyId": Base64::from(id)},
            "kindVersion": {"kind": "hashedrekord", "version": version},
            "inclusionProof": {
                "logIndex": index.to_string(), "treeSize": TREE_SIZE, "rootHash": Base64::from(root),
                "hashes": hashes, "checkpoint": {"envelope": envelope},
            },
            "canonicalizedBody": Base64(body.into()),
        }))
        .unwrap();
        if let Log::V1 = self {
            (entry.log_index, entry.integrated_time) = (Uint64(1000), Uint64(1_900_000_000));
            let signed_entry_timestamp = Base64(self.sign(&log::promised_text(&entry)));
            entry.inclusion_promise = Some(InclusionPromise { signed_entry_timestamp });
        }
        entry
    }
}

#[derive(Clone)]
struct Case {
    cast: Option<Digest>,
    record: String,
    bundle: Bundle,
    trust: Trust,
    session: &'static str,
}

impl Case {
    fn new(log: Log, index: usize) -> Self {
        let (record, key) = (record().to_json(), p256_key(1));
        let (digest, signature) = (Digest::of(record.as_bytes()), sign(&key, record.as_bytes()));
        let entry = log.entry(digest, &signature, &public(&key), index);
        let bundle = Bundle::signed(digest, signature, &public(&key).to_der()).anchored(entry);
        // The record's key is a retired one.
        let signer_keys = vec![public(&p256_key(9)).to_pem(), public(&key).to_pem()];
        let trust = Trust { signer_keys, trusted_root: Some(log.trusted_root()), ..Trust::default() };
        Self { cast: Some(Digest::of(CAST)), record, bundle, trust, session: "abcdefghijkl" }
    }

    fn entry(&mut self) -> &mut LogEntry {
        &mut self.bundle.verification_material.tlog_entries[0]
    }

    fn edit_checkpoint(&mut self, from: &str, to: &str) {
        let note = &mut self.entry().inclusion_proof.checkpoint.envelope;
        *note = note.replacen(from, to, 1);
    }

    fn edit_trusted_root(&mut self, from: &str, to: &str) {
        self.trust.trusted_root = self.trust.trusted_root.as_ref().map(|root| root.replacen(from, to, 1));
    }

    fn checks_that(&self, outcome: Outcome) -> Vec<CheckKind> {
        let bundle = self.bundle.to_json();
        let (record, bundle) = (self.record.as_bytes(), bundle.as_bytes());
        let evidence = Evidence { cast_sha256: self.cast, record, bundle, session: Some(self.session) };
        verify(&evidence, &self.trust).into_iter().filter(|c| c.outcome == outcome).map(|c| c.kind).collect()
    }

    #[track_caller]
    fn assert_after(&self, change: impl FnOnce(&mut Self), outcome: Outcome, expected: &[CheckKind]) {
        let mut changed = self.clone();
        change(&mut changed);
        assert_eq!(changed.checks_that(outcome), expected);
    }

    #[track_caller]
    fn fails(&self, change: impl FnOnce(&mut Self), expected: &[CheckKind]) {
        self.assert_after(change, Outcome::Failed, expected);
    }
}

#[test]
fn sound_evidence_passes_from_any_place_in_either_log() {
    for (log, index) in [(Log::V1, 0), (Log::V1, 5), (Log::V2, 0), (Log::V2, 3), (Log::V2, 6)] {
        let passed = Case::new(log, index).checks_that(Outcome::Passed);
        assert_eq!(passed, [RecordingHash, RecordSignature, InclusionProof, Checkpoint]);
    }
}

#[test]
fn each_change_fails_the_checks_that_cover_it_and_no_others() {
    for case in [Case::new(Log::V1, 2), Case::new(Log::V2, 2)] {
        case.fails(|c| c.cast = Some(Digest::of(b"other")), &[RecordingHash]);
        case.fails(|c| c.record = c.record.replace("Checkout", "Nothing"), &[RecordSignature, InclusionProof]);
        case.fails(|c| c.bundle.message_signature.signature.0[9] ^= 1, &[RecordSignature, InclusionProof]);
        case.fails(|c| c.bundle.message_signature.message_digest.digest.0[0] ^= 1, &[RecordSignature]);
        case.fails(|c| c.trust.signer_keys.truncate(1), &[RecordSignature]);
        case.fails(|c| c.session = "anothersession", &[RecordSignature]);
        case.fails(|c| c.entry().inclusion_proof.hashes[1].0[0] ^= 1, &[InclusionProof]);
        case.fails(|c| c.entry().inclusion_proof.log_index.0 += 1, &[InclusionProof]);
        case.fails(|c| c.entry().inclusion_proof.tree_size.0 += 1, &[InclusionProof]);
        case.fails(|c| c.entry().inclusion_proof.root_hash.0[0] ^= 1, &[InclusionProof]);
        case.fails(|c| c.edit_checkpoint("log.test\n", "log.fake\n"), &[Checkpoint]);
        case.fails(|c| c.edit_checkpoint("\n7\n", "\n8\n"), &[InclusionProof, Checkpoint]);
        case.fails(|c| c.edit_checkpoint("\n\n", "\nextra\n\n"), &[Checkpoint]);
        case.fails(|c| c.entry().log_id.key_id.0[31] ^= 1, &[Checkpoint]);
        case.fails(|c| c.entry().integrated_time.0 += 1, &[Checkpoint]);
    }
}

#[test]
fn a_sound_entry_of_something_else_anchors_nothing() {
    let case = Case::new(Log::V2, 1);
    let (digest, signature) = (Digest::of(case.record.as_bytes()), case.bundle.signature().to_vec());
    let (key, stranger) = (public(&p256_key(1)), p256_key(8));
    let strangers = sign(&stranger, case.record.as_bytes());
    case.fails(|c| *c.entry() = Log::V2.entry(Digest::of(b"other"), &signature, &key, 1), &[InclusionProof]);
    case.fails(|c| *c.entry() = Log::V2.entry(digest, &strangers, &public(&stranger), 1), &[InclusionProof]);
    case.fails(|c| *c.entry() = Log::V2.entry(digest, &signature, &public(&stranger), 1), &[InclusionProof]);
}

#[test]
fn an_entry_under_the_other_key_that_fits_the_signature_anchors_nothing() {
    let case = Case::new(Log::V2, 1);
    let (record, der) = (case.record.as_bytes(), case.bundle.signature());
    let signature = Signature::from_der(der).unwrap();
    let recover = |id: u8| VerifyingKey::recover_from_msg(record, &signature, id.try_into().unwrap()).unwrap();
    let twin = [0, 1].map(recover).into_iter().find(|key| key != p256_key(1).verifying_key()).unwrap();
    let twin = SignerKey::from(twin);
    assert!(twin.signed(record, der));
    case.fails(|c| *c.entry() = Log::V2.entry(Digest::of(record), der, &twin, 1), &[InclusionProof]);
}

#[test]
fn the_pinned_log_must_match_in_host_and_period() {
    let (v1, v2) = (Case::new(Log::V1, 0), Case::new(Log::V2, 0));
    v2.fails(|c| c.edit_trusted_root("log.test", "other.test"), &[Checkpoint]);
    v2.fails(|c| c.trust.trusted_root = Some(Log::V1.trusted_root()), &[Checkpoint]);
    v1.fails(|c| c.edit_trusted_root("2020", "2040"), &[Checkpoint]);
    v1.fails(|c| c.edit_trusted_root("\"start\"", "\"end\":\"2021-01-01T00:00:00Z\",\"start\""), &[Checkpoint]);
    v1.fails(|c| c.entry().inclusion_promise = None, &[Checkpoint]);
}

#[test]
fn what_is_absent_never_passes() {
    let case = Case::new(Log::V2, 0);
    let unanchor = |c: &mut Case| c.bundle.verification_material.tlog_entries.clear();
    case.assert_after(unanchor, Outcome::Missing, &[InclusionProof, Checkpoint]);
    case.assert_after(|c| c.cast = None, Outcome::Missing, &[RecordingHash]);
    case.assert_after(|c| c.trust.trusted_root = None, Outcome::Missing, &[Checkpoint]);

    let garbage = Evidence { cast_sha256: case.cast, record: b"[", bundle: b"{}", session: None };
    assert!(verify(&garbage, &case.trust).iter().all(|check| check.outcome == Outcome::Failed));
}

#[test]
fn a_record_of_version_1_stays_readable_and_a_later_one_is_refused_by_name() {
    let stored = include_str!("record-v1.json");
    assert_eq!(Record::parse(stored.as_bytes()).unwrap().requester.subject, "owner");
    assert_eq!(Record::parse(record().to_json().as_bytes()), Ok(record()));
    let later = Record::parse(stored.replace("\"version\": 1", "\"version\": 2").as_bytes()).unwrap_err();
    assert_eq!(later.to_string(), "record.json has version 2, and this Tower reads version 1");
}

#[test]
fn a_record_that_uses_nothing_new_has_the_fields_of_the_first_release_in_their_order() {
    let stored = include_str!("record-v1.json");
    let compact = |text: &str| text.split_whitespace().collect::<String>();
    assert_eq!(compact(&Record::parse(stored.as_bytes()).unwrap().to_json()), compact(stored));
}

#[test]
fn downloads_and_an_apps_restart_are_signed_within_version_1() {
    let plain = record();
    let mut session = session("owner", Tier::Ground, request());
    session.debug = Some(DebugTarget { pod: "api-1".into(), container: "debug-abcdefghijkl".into() });
    (session.started_at, session.ended_at, session.end_reason) =
        (Some(at(1)), Some(at(60)), Some(EndReason::AppStopped));
    session.download_limit = Some(u64::MAX);
    // Each of these characters takes the most room that JSON gives one.
    let (path, problem) = ("\"".repeat(download::MAX_PATH_BYTES), "\u{1}".repeat(5000));
    while download::begin(&mut session, &path, at(2)).is_ok() {
        download::finish(&mut session, 7, "ab".repeat(32), Some(problem.clone()), at(3));
    }
    let text = Record::of(&session, plain.recording, plain.audit_head).unwrap().to_json();
    assert!(text.contains(r#""end_reason": "supervisor_lost""#));
    let signed = Signed::from(Record::parse(text.as_bytes()).unwrap());
    assert_eq!((signed.ending.as_str(), signed.downloads.len()), ("App stopped", download::MAX_PER_SESSION));
    assert_eq!((signed.downloads[0].bytes, signed.downloads[0].complete), (7, false));
}
