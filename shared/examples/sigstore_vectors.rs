//! Checks Tower's verifier against bundles that the public Rekor logs issued.
//!
//! `TOWER_VECTORS` names a folder whose `sigstore/` holds `a.txt` and these cases from
//! sigstore-conformance's `test/assets/bundle-verify`, each with its `trusted_root.json`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use tower_shared::evidence::log::{self, LogError};
use tower_shared::evidence::{Bundle, CheckKind, Evidence, Trust, TrustedRoot, verify};

/// The other cases are signed with certificates, so only their log entries are Tower's to check.
const WITH_BARE_KEY: [&str; 2] = ["managed-key-and-trusted-root", "managed-key-happy-path"];
const WITH_CERTIFICATE: [&str; 3] =
    ["rekor2-happy-path", "rekor2-checkpoint-cosigned", "rekor2-checkpoint-origin-not-first"];

fn main() -> Result<(), Box<dyn Error>> {
    let vectors = PathBuf::from(env::var_os("TOWER_VECTORS").ok_or("TOWER_VECTORS is not set")?).join("sigstore");
    let artifact = read(&vectors.join("a.txt"))?;
    for name in WITH_BARE_KEY.into_iter().chain(WITH_CERTIFICATE) {
        let case = vectors.join(name);
        check_entry(&case).map_err(|error| format!("{name}: {error}"))?;
        if WITH_BARE_KEY.contains(&name) {
            check_whole(&case, &artifact).map_err(|error| format!("{name}: {error}"))?;
        }
        println!("ok {name}");
    }
    Ok(())
}

fn read(path: &Path) -> Result<String, String> {
    fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))
}

fn check_entry(case: &Path) -> Result<(), Box<dyn Error>> {
    let bundle = Bundle::parse(read(&case.join("bundle.sigstore.json"))?.as_bytes())?;
    let root = TrustedRoot::parse(read(&case.join("trusted_root.json"))?.as_bytes())?;
    let entry = bundle.entry().ok_or("no log entry")?;
    log::check_inclusion(entry)?;
    log::check_checkpoint(entry, &root)?;

    let mut changed = entry.clone();
    changed.canonicalized_body.0.push(b' ');
    changed.inclusion_proof.checkpoint.envelope.insert(0, 'x');
    assert_eq!(log::check_inclusion(&changed), Err(LogError::BrokenPath));
    assert_eq!(log::check_checkpoint(&changed, &root).err(), Some(LogError::UnsignedCheckpoint));
    Ok(())
}

fn check_whole(case: &Path, artifact: &str) -> Result<(), Box<dyn Error>> {
    let bundle = read(&case.join("bundle.sigstore.json"))?;
    let signer_keys = vec![read(&case.join("key.pub"))?];
    let trust = Trust { signer_keys, trusted_root: Some(read(&case.join("trusted_root.json"))?), ..Trust::default() };
    let evidence =
        Evidence { cast_sha256: None, record: artifact.as_bytes(), bundle: bundle.as_bytes(), session: None };
    // The artifact is no record, so it names no recording.
    let checks = verify(&evidence, &trust);
    match checks.into_iter().find(|check| check.kind != CheckKind::RecordingHash && !check.passed()) {
        Some(check) => Err(check.detail.into()),
        None => Ok(()),
    }
}
