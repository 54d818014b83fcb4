//! The old name of an enum variant. Rust lets only the enum's own crate alias one; every other alias is in
//! `shared/src/deprecated.rs`.

#![allow(non_upper_case_globals)]

impl crate::Line {
    #[deprecated = "renamed to `HandshakeRequest`"]
    pub const Knock: Self = Self::HandshakeRequest;
}

#[cfg(feature = "encryption")]
impl crate::Incoming {
    #[deprecated = "renamed to `HandshakeRequest`"]
    pub const Knock: Self = Self::HandshakeRequest;
}
