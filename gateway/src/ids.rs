//! Random names and tokens.

use tower_shared::evidence::Digest;

/// 60 random bits that are valid in any Kubernetes name.
pub fn new_id() -> String {
    const ALPHABET: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    rand::random::<[u8; 12]>().into_iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
}

/// 256 random bits, for a cookie or a ticket.
pub fn new_token() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

/// What the database keeps of a token, so that a copy of the database lets nobody in.
pub fn token_hash(token: &str) -> String {
    Digest::of(token.as_bytes()).to_string()
}
