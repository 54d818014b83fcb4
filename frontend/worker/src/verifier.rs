//! Runs the shared verifier whenever it has something new: the signed documents, or the cast's hash.

use tower_shared::evidence::{self, Check, CheckKind, Digest, Evidence, Outcome, Proof, Record, Report, Trust};
use tower_shared::playback::message::Reply;
use tower_shared::time::Time;

use crate::page;

#[derive(Default)]
pub struct Verifier {
    documents: Option<Documents>,
    cast_sha256: Option<Digest>,
}

struct Documents {
    record: Vec<u8>,
    bundle: Vec<u8>,
    trust: Trust,
    session: Option<String>,
    lock: Option<Check>,
}

impl Verifier {
    /// Takes what the gateway holds for a session.
    pub fn prove(&mut self, session: String, proof: &str, trust: &str, now: Time) {
        match serde_json::from_str(proof) {
            Ok(Proof { record, bundle, lock }) => {
                self.set_documents(record.into(), bundle.into(), trust, Some(session), Some(lock.check(now)));
            }
            Err(error) => page::send(&Reply::Unchecked(format!("The gateway's proof cannot be read: {error}."))),
        }
    }

    /// Takes the documents of an evidence file.
    pub fn open(&mut self, record: Vec<u8>, bundle: Vec<u8>, trust: &str) {
        self.set_documents(record, bundle, trust, None, None);
    }

    fn set_documents(
        &mut self,
        record: Vec<u8>,
        bundle: Vec<u8>,
        trust: &str,
        session: Option<String>,
        lock: Option<Check>,
    ) {
        match serde_json::from_str(trust) {
            Ok(trust) => self.documents = Some(Documents { record, bundle, trust, session, lock }),
            Err(error) => page::send(&Reply::Unchecked(format!("The gateway's keys cannot be read: {error}."))),
        }
        self.report();
    }

    pub fn hashed(&mut self, cast_sha256: Digest) {
        self.cast_sha256 = Some(cast_sha256);
        self.report();
    }

    fn report(&self) {
        let Some(Documents { record, bundle, trust, session, lock }) = &self.documents else { return };
        let evidence = Evidence { cast_sha256: self.cast_sha256, record, bundle, session: session.as_deref() };
        let mut checks = evidence::verify(&evidence, trust);
        checks.retain(|check| (check.kind, check.outcome) != (CheckKind::RecordingHash, Outcome::Missing));
        checks.extend(lock.clone());
        let is_signed = checks.iter().any(|check| check.kind == CheckKind::Signature && check.passed());
        let signed = Record::parse(record).ok().filter(|_| is_signed).map(Into::into);
        page::send(&Reply::Report(Report { checks, signed }));
    }
}
