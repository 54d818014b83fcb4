//! A statement with its signature, as a session's record and the supervisor's command line carry it.

use serde::{Deserialize, Serialize};

use crate::{
    Statement,
    arguments::{ParseError, Reader, argument},
};

/// The supervisor exits with this code when it refuses a signed command line. Its termination message says why.
pub const REFUSED_EXIT_CODE: u8 = 77;

/// The public half of a passkey.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Passkey {
    /// A P-256 key as a SubjectPublicKeyInfo, in base64url without padding.
    pub public_key: String,
    /// The origin of the Tower that it was made in, such as `https://tower.example`. Its host is the relying party.
    pub origin: String,
}

impl Passkey {
    /// The relying party's id: the origin without its scheme and port.
    pub fn relying_party(&self) -> &str {
        let address = self.origin.split_once("://").map_or("", |(_, address)| address);
        address.split_once(':').map_or(address, |(host, _)| host)
    }
}

/// What `navigator.credentials.get` answers, each part in base64url without padding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Assertion {
    pub authenticator_data: String,
    pub client_data: String,
    pub signature: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct SignedStatement {
    pub statement: Statement,
    pub passkey: Passkey,
    pub assertion: Assertion,
}

impl SignedStatement {
    /// Whether a command line claims to start with a statement, of any version.
    pub fn starts(args: &[String]) -> bool {
        args.first().is_some_and(|first| first.starts_with("--statement="))
    }

    /// The statement, then who signed it and their signature.
    pub fn to_args(&self) -> Vec<String> {
        let mut args = self.statement.to_args();
        args.extend([
            argument("signer-key", &self.passkey.public_key),
            argument("signer-origin", &self.passkey.origin),
            argument("authenticator-data", &self.assertion.authenticator_data),
            argument("client-data", &self.assertion.client_data),
            argument("signature", &self.assertion.signature),
        ]);
        args
    }

    /// Reads exactly what [`Self::to_args`] writes, and returns it with the arguments that follow.
    pub fn from_args(args: &[String]) -> Result<(Self, Vec<String>), ParseError> {
        let mut args = Reader::new(args);
        let signed = Self {
            statement: Statement::read(&mut args)?,
            passkey: Passkey { public_key: args.one("signer-key")?, origin: args.one("signer-origin")? },
            assertion: Assertion {
                authenticator_data: args.one("authenticator-data")?,
                client_data: args.one("client-data")?,
                signature: args.one("signature")?,
            },
        };
        Ok((signed, args.rest()))
    }
}
