//! A log's checkpoint: a signed note that states the size and the root of its tree.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Digest;
use super::keys::LogKey;

/// Bounds the signatures that one note can make a verifier check.
const MAX_SIGNATURES: usize = 100;
const HINT_BYTES: usize = 4;

pub(super) struct Checkpoint<'a> {
    pub origin: &'a str,
    pub size: u64,
    pub root: Digest,
    signed_text: &'a str,
    /// Each is a key hint and then the signature.
    signatures: Vec<Vec<u8>>,
}

impl<'a> Checkpoint<'a> {
    pub fn parse(note: &'a str) -> Option<Self> {
        let blank_line = note.rfind("\n\n")?;
        let (signed_text, signature_lines) = (&note[..=blank_line], note[blank_line + 2..].strip_suffix('\n')?);
        let mut lines = signed_text.split('\n');
        let origin = lines.next().filter(|origin| !origin.is_empty())?;
        let size = lines.next()?.parse().ok()?;
        let root = Digest::from_slice(&BASE64_STANDARD.decode(lines.next()?).ok()?)?;
        let signatures: Vec<_> = signature_lines.split('\n').map(parse_signature).collect::<Option<_>>()?;
        (signatures.len() <= MAX_SIGNATURES).then_some(Self { origin, size, root, signed_text, signatures })
    }

    /// Other lines, such as a witness's, are passed over.
    pub fn is_signed_by(&self, key: &LogKey, log_id: &[u8]) -> bool {
        let Some(hint) = log_id.get(..HINT_BYTES) else { return false };
        let mut candidates = self.signatures.iter().filter_map(|line| line.strip_prefix(hint));
        candidates.any(|signature| key.signed(self.signed_text.as_bytes(), signature))
    }
}

fn parse_signature(line: &str) -> Option<Vec<u8>> {
    let (_name, signature) = line.strip_prefix("\u{2014} ")?.split_once(' ')?;
    BASE64_STANDARD.decode(signature).ok()
}
