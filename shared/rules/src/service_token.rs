//! Tokens with which a program reads the audit log or the history, so that it needs no person's cookie.

use serde::{Deserialize, Serialize};

use crate::{
    audit::{Draft, Severity},
    person::{Actor, Person, SERVICE_ISSUER},
    refusal::Refusal,
    time::Time,
};

/// Starts every secret. It tells this kind of bearer credential from others, and lets a scanner find a leaked one.
pub const PREFIX: &str = "tower_service_";
pub const MAX_DAYS: u32 = 366;
pub const MAX_TOKENS: usize = 100;
const MAX_NAME_CHARS: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum TokenScope {
    AuditLog,
    /// Sessions' records. Never a recording, nor a search of what ran.
    History,
}

impl TokenScope {
    pub fn title(self) -> &'static str {
        match self {
            Self::AuditLog => "audit log",
            Self::History => "history",
        }
    }
}

/// Everything about a token but its secret, of which Tower keeps only the hash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ServiceToken {
    pub id: String,
    pub name: String,
    pub scopes: Vec<TokenScope>,
    pub created_by: Person,
    pub created_at: Time,
    pub expires_at: Time,
    /// Exact to a minute.
    pub last_used_at: Option<Time>,
}

/// The body of `POST /api/v1/tokens`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// One line of at most 60 characters.
    pub name: String,
    pub scopes: Vec<TokenScope>,
    /// Until it expires: 1 to 366.
    pub days: u32,
}

/// The answer to `POST /api/v1/tokens`, and the only place where the secret ever is.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CreatedToken {
    pub token: ServiceToken,
    pub secret: String,
}

impl NewToken {
    pub fn checked(mut self, id: String, by: &Person, existing: usize, now: Time) -> Result<ServiceToken, Refusal> {
        let name = self.name.trim();
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || name.contains(char::is_control) {
            return Err(Refusal::invalid("name", format!("must be one line of 1 to {MAX_NAME_CHARS} characters")));
        }
        if self.scopes.is_empty() {
            return Err(Refusal::invalid("scopes", "choose the audit log, the history or both"));
        }
        if !(1..=MAX_DAYS).contains(&self.days) {
            return Err(Refusal::invalid("days", format!("must be 1 to {MAX_DAYS}")));
        }
        if existing >= MAX_TOKENS {
            return Err(Refusal::conflict(format!("There are {MAX_TOKENS} service tokens. Revoke one first.")));
        }
        self.scopes.sort();
        self.scopes.dedup();
        Ok(ServiceToken {
            id,
            name: name.to_owned(),
            scopes: self.scopes,
            created_by: by.clone(),
            created_at: now,
            expires_at: now.plus_seconds(self.days * 24 * 3600),
            last_used_at: None,
        })
    }
}

impl ServiceToken {
    /// It sees records as an auditor does. [`crate::access::may`] allows it nothing else.
    pub fn actor(&self) -> Actor {
        let name = format!("Service token {}", self.name);
        let person = Person { issuer: SERVICE_ISSUER.into(), subject: self.id.clone(), name, email: None };
        Actor { auditor: true, ..Actor::without_roles(person) }
    }

    /// `needed` is the scope that covers the call, if any does.
    pub fn may_read(&self, needed: Option<TokenScope>) -> Result<(), Refusal> {
        match needed {
            Some(scope) if self.scopes.contains(&scope) => Ok(()),
            Some(scope) => Err(Refusal::forbidden(format!("Only a token for the {} can read this.", scope.title()))),
            None => Err(Refusal::forbidden("Only a person can do this. A token reads the audit log or the history.")),
        }
    }

    pub fn scopes_in_words(&self) -> String {
        self.scopes.iter().map(|scope| scope.title()).collect::<Vec<_>>().join(" and ")
    }

    pub fn created(&self) -> Draft {
        self.entry("token.created", &self.created_by, "made")
    }

    pub fn revoked(&self, by: &Person) -> Draft {
        self.entry("token.revoked", by, "revoked")
    }

    fn entry(&self, action: &str, by: &Person, did: &str) -> Draft {
        let draft = Draft::new(action, Severity::Warning, format!("{} {did} the service token {}", by.name, self.name));
        draft
            .by(by)
            .detail("token", &self.id)
            .detail("scopes", self.scopes_in_words())
            .detail("expires_at", self.expires_at)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::fixtures::{at, person};

    fn new() -> NewToken {
        NewToken { name: " SIEM ".into(), scopes: vec![TokenScope::History, TokenScope::History], days: MAX_DAYS }
    }

    pub fn token() -> ServiceToken {
        new().checked("id".into(), &person("admin"), MAX_TOKENS - 1, at(0)).unwrap()
    }

    #[test]
    fn a_token_has_a_name_a_scope_and_an_end() {
        assert_eq!((&*token().name, &*token().scopes), ("SIEM", &[TokenScope::History][..]));
        assert_eq!(token().expires_at, at(MAX_DAYS * 86_400));
        for (asked, existing, refusal) in [
            (NewToken { name: " ".into(), ..new() }, 0, "name: "),
            (NewToken { name: "two\nlines".into(), ..new() }, 0, "name: "),
            (NewToken { name: "é".repeat(61), ..new() }, 0, "name: "),
            (NewToken { scopes: Vec::new(), ..new() }, 0, "scopes: "),
            (NewToken { days: 0, ..new() }, 0, "days: "),
            (NewToken { days: u32::MAX, ..new() }, 0, "days: "),
            (new(), MAX_TOKENS, "There are 100 service tokens."),
        ] {
            let found = asked.checked("id".into(), &person("admin"), existing, at(0)).unwrap_err().to_string();
            assert!(found.starts_with(refusal), "{found}");
        }
    }
}
