use super::bundle::{LogEntry, SHA2_256};
use super::{BUNDLE_FILE, Bundle, Check, CheckKind, Digest, Outcome, RECORD_FILE, Record, SignerKey};
use super::{Trust, TrustedRoot, log, signed_by};

/// The three files of a session. The cast is given by its hash, so that a caller can stream it.
#[derive(Debug, Clone, Copy)]
pub struct Evidence<'a> {
    /// `None` while the cast is still being read, or when it is not at hand.
    pub cast_sha256: Option<Digest>,
    pub record: &'a [u8],
    pub bundle: &'a [u8],
    /// The session that was asked for, if one was: another session's evidence verifies just as well.
    pub session: Option<&'a str>,
}

/// Gives one result for each of: recording hash, signature, inclusion proof, checkpoint. The record of a signed
/// approval gets a fifth, for the approver's signature.
///
/// Each check judges only its own link, so the evidence holds only if all pass. In particular,
/// what the record says is worth nothing unless the signature passed.
pub fn verify(evidence: &Evidence<'_>, trust: &Trust) -> Vec<Check> {
    let bundle = Bundle::parse(evidence.bundle);
    let bundle = || bundle.as_ref().map_err(failed);
    let unanchored = || (Outcome::Missing, "the record is not anchored in a log".to_owned());
    let entry = || bundle()?.entry().ok_or_else(unanchored);
    let signer = bundle().ok().and_then(|bundle| trusted_signer(evidence, bundle, trust));
    let signer = signer.as_ref();
    let results = [
        (CheckKind::RecordingHash, check_recording(evidence)),
        (CheckKind::Signature, bundle().and_then(|bundle| check_signature(evidence, bundle, signer))),
        (CheckKind::InclusionProof, bundle().and_then(|bundle| check_inclusion(evidence, bundle, entry()?, signer))),
        (CheckKind::Checkpoint, entry().and_then(|entry| check_checkpoint(entry, trust))),
    ];
    let to_check = |(kind, result): (CheckKind, Finding)| match result {
        Ok(detail) => Check { kind, outcome: Outcome::Passed, detail },
        Err((outcome, detail)) => Check { kind, outcome, detail },
    };
    let signed_by = Record::parse(evidence.record).ok().and_then(|record| signed_by::check(&record, &trust.approvers));
    results.map(to_check).into_iter().chain(signed_by).collect()
}

type Finding = Result<String, (Outcome, String)>;

fn failed(why: impl ToString) -> (Outcome, String) {
    (Outcome::Failed, why.to_string())
}

fn check_recording(evidence: &Evidence<'_>) -> Finding {
    let stated = Record::parse(evidence.record).map_err(failed)?.recording.sha256;
    match evidence.cast_sha256 {
        None => Err((Outcome::Missing, "the recording has not been read".into())),
        Some(actual) if actual == stated => Ok(format!("SHA-256 {actual}, as the record states")),
        Some(actual) => Err(failed(format!("the recording's SHA-256 is {actual}, but the record states {stated}"))),
    }
}

fn trusted_signer(evidence: &Evidence<'_>, bundle: &Bundle, trust: &Trust) -> Option<SignerKey> {
    let mut keys = trust.signer_keys.iter().filter_map(|pem| SignerKey::from_pem(pem).ok());
    keys.find(|key| key.signed(evidence.record, bundle.signature()))
}

fn check_signature(evidence: &Evidence<'_>, bundle: &Bundle, signer: Option<&SignerKey>) -> Finding {
    let stated = &bundle.message_signature.message_digest;
    if stated.algorithm != SHA2_256 || stated.digest != Digest::of(evidence.record).into() {
        return Err(failed(format!("{RECORD_FILE} is not the file that {BUNDLE_FILE} signs")));
    }
    let key = signer.ok_or_else(|| failed("the signature was not made over this record by any trusted key"))?;
    if let Some(wanted) = evidence.session {
        let signed = Record::parse(evidence.record).map_err(failed)?.session;
        if signed != wanted {
            return Err(failed(format!("this is the record of session {signed}, not of {wanted}")));
        }
    }
    Ok(format!("signed by the key {}", key.fingerprint()))
}

fn check_inclusion(evidence: &Evidence<'_>, bundle: &Bundle, entry: &LogEntry, signer: Option<&SignerKey>) -> Finding {
    log::check_body(entry, evidence.record, bundle.signature(), signer).map_err(failed)?;
    log::check_inclusion(entry).map_err(failed)?;
    let proof = &entry.inclusion_proof;
    Ok(format!("the signature is at index {} in a tree of {}", proof.log_index.0, proof.tree_size.0))
}

fn check_checkpoint(entry: &LogEntry, trust: &Trust) -> Finding {
    let unpinned = || (Outcome::Missing, "there is no trusted root to check the log's signature with".to_owned());
    let root = TrustedRoot::parse(trust.trusted_root.as_ref().ok_or_else(unpinned)?.as_bytes()).map_err(failed)?;
    let log = log::check_checkpoint(entry, &root).map_err(failed)?;
    let second = i64::try_from(entry.integrated_time.0).ok().filter(|&second| second != 0);
    Ok(match second.and_then(|second| jiff::Timestamp::from_second(second).ok()) {
        Some(time) => format!("signed by the log at {}, which dates the entry {time}", log.base_url),
        None => format!("signed by the log at {}", log.base_url),
    })
}
