//! Signing in from a terminal, after the pattern of RFC 8628.
//!
//! The terminal gets a token that is worth nothing yet, a link and a short code. A person opens the link in a browser
//! that is signed in, and types the code. The link never holds the code, so following a stranger's link and pressing
//! the button gives nothing away.

use serde::{Deserialize, Serialize};

use crate::{
    audit::{ClientKind, Draft, Severity},
    person::Person,
    refusal::Refusal,
    request::is_control,
    time::Time,
};

/// Starts every token of `kubectl tower`, which also lets a secret scanner find one.
pub const TOKEN_PREFIX: &str = "tower_cli_";
pub const LIFETIME_SECONDS: u32 = 300;
pub const MAX_WRONG_CODES: u32 = 5;
pub const MAX_WAITING_PER_ADDRESS: i64 = 20;
pub const MAX_WAITING: i64 = 10_000;
const MAX_HOST_CHARS: usize = 253;
/// Consonants only: no word is spelled by chance, and no letter looks like a digit.
const CODE_LETTERS: &[u8; 20] = b"BCDFGHJKLMNPQRSTVWXZ";

/// The body of `POST /auth/cli`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct BeginLogin {
    /// The name of the terminal's machine. Nothing proves it.
    pub host: String,
}

/// The answer to `POST /auth/cli`.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BegunLogin {
    /// For `Authorization: Bearer`. It signs in once the login is confirmed.
    pub token: String,
    /// The page on which to confirm.
    pub url: String,
    /// What to type there.
    pub code: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum LoginState {
    Waiting,
    Confirmed,
    Denied,
}

/// What the confirmation page and the terminal are told of a login.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LoginView {
    pub state: LoginState,
    pub host: String,
    /// Where the terminal called from.
    pub address: String,
    /// The caller is at another address than the terminal.
    pub elsewhere: bool,
    /// When the sign-in ends: that of the browser which asks, or which has confirmed it.
    pub until: Option<Time>,
}

/// The body of `POST /api/v1/cli-logins/{login}/confirm`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ConfirmLogin {
    pub code: String,
}

/// A login as it is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    format: u32,
    pub state: LoginState,
    host: String,
    pub address: String,
    code_sha256: String,
    wrong_codes: u32,
    pub expires_at: Time,
    pub until: Option<Time>,
}

impl Login {
    pub fn new(asked: BeginLogin, address: String, code_sha256: String, now: Time) -> Result<Self, Refusal> {
        let host = asked.host.trim().to_owned();
        if host.chars().count() > MAX_HOST_CHARS || host.contains(|c: char| is_control(c) || c.is_whitespace()) {
            let problem = format!("must be at most {MAX_HOST_CHARS} characters, with no space or control character");
            return Err(Refusal::invalid("host", problem));
        }
        let (state, expires_at) = (LoginState::Waiting, now.plus_seconds(LIFETIME_SECONDS));
        Ok(Self { format: 1, state, host, address, code_sha256, wrong_codes: 0, expires_at, until: None })
    }

    pub fn has_expired(&self, now: Time) -> bool {
        self.state == LoginState::Waiting && now >= self.expires_at
    }

    pub fn view(self, caller_address: &str, caller_until: Option<Time>) -> LoginView {
        let Self { state, host, address, until, .. } = self;
        LoginView { state, host, elsewhere: address != caller_address, address, until: until.or(caller_until) }
    }

    /// Signs the terminal in as `by`, until their browser's sign-in ends. A wrong code is counted.
    pub fn confirm(&mut self, by: &Person, code_sha256: &str, until: Time) -> Result<Draft, Refusal> {
        self.check_waiting()?;
        if code_sha256 != self.code_sha256 {
            self.wrong_codes += 1;
            if self.wrong_codes < MAX_WRONG_CODES {
                return Err(Refusal::invalid("code", "this is not the one that the terminal shows"));
            }
            self.state = LoginState::Denied;
            return Err(Refusal::forbidden("That was too many wrong codes. Run kubectl tower login again."));
        }
        (self.state, self.until) = (LoginState::Confirmed, Some(until));
        let draft = Draft::new("person.signed_in", Severity::Info, format!("{} signed in from a terminal", by.name));
        Ok(self.describe(draft.by(by)).detail("until", until).via(Some(ClientKind::Cli)))
    }

    pub fn deny(&mut self, by: &Person) -> Result<Draft, Refusal> {
        self.check_waiting()?;
        self.state = LoginState::Denied;
        let summary = format!("{} denied a terminal's sign-in", by.name);
        Ok(self.describe(Draft::new("person.sign_in_denied", Severity::Warning, summary).by(by)))
    }

    /// Adds where the terminal is to an audit entry.
    pub fn describe(&self, draft: Draft) -> Draft {
        draft.detail("host", &self.host).detail("address", &self.address)
    }

    fn check_waiting(&self) -> Result<(), Refusal> {
        match self.state {
            LoginState::Waiting => Ok(()),
            LoginState::Confirmed => Err(Refusal::conflict("This sign-in has been confirmed already.")),
            LoginState::Denied => Err(Refusal::conflict("This sign-in has been denied.")),
        }
    }
}

/// A code such as `WDJB-MKHT`, from 64 random bits.
pub fn code(random: u64) -> String {
    let letter = |place| char::from(CODE_LETTERS[(random / 20u64.pow(place) % 20) as usize]);
    (0..4).map(letter).chain(['-']).chain((4..8).map(letter)).collect()
}

/// A code in the form that is hashed, whatever its letter case, spaces and dashes.
pub fn normalized(code: &str) -> String {
    code.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_uppercase()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_two_groups_of_consonants_and_may_be_typed_loosely() {
        assert_eq!([code(0), code(20 * 2 + 1), code(20u64.pow(8) - 1)], ["BBBB-BBBB", "CDBB-BBBB", "ZZZZ-ZZZZ"]);
        assert_eq!(normalized(" cdbb – bbbb\n"), normalized("CDBB-BBBB"));
    }
}
