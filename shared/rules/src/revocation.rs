//! Shutting a person out of Tower, and letting them back in.

use serde::{Deserialize, Serialize};

use crate::{
    audit::{Draft, Severity},
    lifecycle,
    limits::Times,
    person::{Actor, Person},
    refusal::Refusal,
    request,
    session::{Approval, Session, State},
    time::Time,
};

pub const REVOKED: &str = "Your access to Tower has been revoked. An admin can restore it.";
/// The query with which the sign-in page says [`REVOKED`].
pub const REVOKED_QUERY: &str = "?revoked";
pub const APPROVER_REVOKED: &str = "The approver's access to Tower was revoked. Request again.";
/// The most accounts that one search lists.
pub const MAX_LISTED: usize = 50;
const MAX_SEARCH_CHARS: usize = 320;

/// The body of `POST /api/v1/people/revoke` and `/restore`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct PersonBody {
    /// A verified e-mail address in any letter case, or an issuer and a subject joined by `#`.
    pub person: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Revocation {
    pub by: Person,
    pub at: Time,
    pub reason: String,
}

/// An account that has signed in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Account {
    pub person: Person,
    pub signed_in_at: Time,
    pub revocation: Option<Revocation>,
}

/// `GET /api/v1/people`: those who have access, latest sign-in first, and those who are revoked, latest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Accounts {
    pub active: Vec<Account>,
    pub revoked: Vec<Account>,
    /// A list was cut at 50.
    pub more: bool,
}

/// What a revocation ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Revoked {
    pub accounts: Vec<Person>,
    /// The ids of their requests and sessions, and of the requests that they had approved and that had not started.
    pub sessions: Vec<String>,
    /// The names of the service tokens that they had made.
    pub tokens: Vec<String>,
}

impl Accounts {
    /// `search` is part of a name, an address or a subject, in any letter case.
    pub fn matching(mut all: Vec<Account>, search: &str) -> Result<Self, Refusal> {
        if search.chars().count() > MAX_SEARCH_CHARS {
            return Err(Refusal::invalid("search", format!("must be at most {MAX_SEARCH_CHARS} characters")));
        }
        let search = search.trim().to_lowercase();
        all.retain(|Account { person, .. }| {
            [&person.name, &person.subject]
                .into_iter()
                .chain(&person.email)
                .any(|text| text.to_lowercase().contains(&search))
        });
        all.sort_by_key(|one| {
            std::cmp::Reverse(one.revocation.as_ref().map_or(one.signed_in_at, |revocation| revocation.at))
        });
        let (mut revoked, mut active): (Vec<_>, Vec<_>) = all.into_iter().partition(|one| one.revocation.is_some());
        let more = active.len().max(revoked.len()) > MAX_LISTED;
        active.truncate(MAX_LISTED);
        revoked.truncate(MAX_LISTED);
        Ok(Self { active, revoked, more })
    }
}

/// A checked wish to revoke or restore one person.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Every account with their verified address, since those are one person. Never empty.
    pub accounts: Vec<Person>,
    pub by: Person,
    pub reason: String,
}

impl Change {
    pub fn revoke(body: &PersonBody, by: &Person, all: &[Account]) -> Result<Self, Refusal> {
        let change = Self::of(body, by, all, true)?;
        // So some admin is always left to restore the others.
        if change.covers(by) {
            return Err(Refusal::conflict("You can't revoke yourself. Ask another admin."));
        }
        Ok(change)
    }

    pub fn restore(body: &PersonBody, by: &Person, all: &[Account]) -> Result<Self, Refusal> {
        Self::of(body, by, all, false)
    }

    fn of(body: &PersonBody, by: &Person, all: &[Account], revoking: bool) -> Result<Self, Refusal> {
        let reason =
            request::text("reason", Some(&body.reason))?.ok_or_else(|| Refusal::invalid("reason", "say why"))?;
        let (key, email) = (body.person.trim(), Some(body.person.trim().to_lowercase()));
        let named = all.iter().find(|one| one.person.key() == key || one.person.email_key() == email);
        let unknown =
            || Refusal::invalid("person", "nobody who has signed in has this address, or this issuer and subject");
        let named = &named.ok_or_else(unknown)?.person;
        let theirs = all.iter().filter(|one| !one.person.is_someone_else_than(named));
        let accounts: Vec<_> =
            theirs.filter(|one| one.revocation.is_none() == revoking).map(|one| one.person.clone()).collect();
        if accounts.is_empty() {
            let state = if revoking { "revoked already" } else { "not revoked" };
            return Err(Refusal::conflict(format!("{} is {state}.", named.name)));
        }
        Ok(Self { accounts, by: by.clone(), reason })
    }

    pub fn covers(&self, person: &Person) -> bool {
        self.accounts.iter().any(|account| !account.is_someone_else_than(person))
    }

    /// The note with which revoking them ends this session, if it does. The admin's reason stays in the audit log.
    ///
    /// Someone else's session that has started goes on: its approval was good when it was used.
    pub fn ends(&self, session: &Session) -> Option<String> {
        if session.state != State::Ended && self.covers(&session.requester) {
            return Some("The requester's access to Tower was revoked.".into());
        }
        let unused =
            session.state == State::Approved && session.approver().is_some_and(|approver| self.covers(approver));
        unused.then(|| APPROVER_REVOKED.into())
    }

    /// Whether the session is a failed start of theirs, or under their approval, that could still be tried again.
    pub fn takes_approval_back(&self, admin: &Actor, session: &Session, times: &Times, now: Time) -> bool {
        let is_theirs = |approval: &Approval| {
            now < approval.at.plus_seconds(times.approval_expiry)
                && (self.covers(&session.requester) || self.covers(&approval.by))
        };
        lifecycle::cancels_retry(admin, session) && session.approval.as_ref().is_some_and(is_theirs)
    }

    pub fn revoked(&self, ended: &Revoked) -> Draft {
        let draft = self.entry("person.revoked", Severity::Warning, "revoked");
        draft.detail("sessions_ended", ended.sessions.len()).detail("tokens_revoked", ended.tokens.len())
    }

    pub fn restored(&self) -> Draft {
        self.entry("person.restored", Severity::Warning, "restored")
    }

    fn entry(&self, action: &str, severity: Severity, did: &str) -> Draft {
        let person = &self.accounts[0];
        let keys: Vec<_> = self.accounts.iter().map(Person::key).collect();
        let draft = Draft::new(action, severity, format!("{} {did} the access of {}", self.by.name, person.name));
        let draft = draft.by(&self.by).note(Some(&self.reason)).detail("accounts", keys.join(" "));
        person.email.iter().fold(draft, |draft, email| draft.detail("email", email))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        fixtures::{at, person, request, session},
        tier::Tier,
    };

    fn accounts() -> Vec<Account> {
        let twin = Person { email: Some("OWNER@example.test".into()), ..person("twin") };
        let anonymous = |name| Person { email: None, ..person(name) };
        let people = [person("owner"), twin, person("admin"), anonymous("one"), anonymous("two")];
        people
            .into_iter()
            .zip(0..)
            .map(|(person, n)| Account { person, signed_in_at: at(n), revocation: None })
            .collect()
    }

    fn revoke(name: &str) -> Result<Change, Refusal> {
        Change::revoke(&PersonBody { person: name.into(), reason: "Left".into() }, &person("admin"), &accounts())
    }

    #[test]
    fn a_person_is_every_account_with_their_address() {
        let names = |name| revoke(name).unwrap().accounts.into_iter().map(|one| one.name).collect::<Vec<_>>();
        assert_eq!(names(" Owner@Example.test "), ["owner", "twin"]);
        assert_eq!(names("https://id.example.test#twin"), ["owner", "twin"]);
        assert_eq!(names("https://id.example.test#one"), ["one"]);
        assert!(
            ["", "owner"].into_iter().all(|name| matches!(revoke(name), Err(Refusal::Invalid { field: "person", .. })))
        );
        assert!(matches!(revoke("admin@example.test"), Err(Refusal::Conflict(_))));
    }

    #[test]
    fn it_ends_all_of_their_own_and_only_unused_approvals() {
        let change = revoke("owner@example.test").unwrap();
        let own = session("owner", Tier::Flight, request());
        let approval = Some(Approval { by: person("owner"), at: at(1), note: None, keep_pod: false });
        let approved = Session { approval, ..session("teammate", Tier::Flight, request()) };
        let ended = |session: &Session| {
            let states = [State::Requested, State::Approved, State::Starting, State::Active, State::Ended];
            states.map(|state| change.ends(&Session { state, ..session.clone() }).is_some())
        };
        assert_eq!(ended(&own), [true, true, true, true, false]);
        assert_eq!(ended(&approved), [false, true, false, false, false]);
    }

    #[test]
    fn a_search_lists_the_latest_first_and_says_when_it_is_cut() {
        let found = Accounts::matching(accounts(), " oWn").unwrap();
        assert_eq!(found.active.iter().map(|one| &*one.person.name).collect::<Vec<_>>(), ["twin", "owner"]);
        let many = Accounts::matching(vec![accounts().remove(0); MAX_LISTED + 1], "").unwrap();
        assert_eq!((found.more, many.more, many.active.len()), (false, true, MAX_LISTED));
    }
}
