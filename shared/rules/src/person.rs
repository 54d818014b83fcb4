//! People, and what their groups make them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::rights::GroupRight;

/// Stands in for an identity provider, for a service token. A provider's issuer is a URL, so none has this name.
pub(crate) const SERVICE_ISSUER: &str = "service-token";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Person {
    pub issuer: String,
    pub subject: String,
    /// For display only.
    pub name: String,
    /// Present only when the identity provider has verified it.
    pub email: Option<String>,
}

impl Person {
    /// Names one account. An issuer's URL has no fragment, so the `#` is unambiguous.
    pub fn key(&self) -> String {
        format!("{}#{}", self.issuer, self.subject)
    }

    /// The verified address in the form that is compared.
    pub fn email_key(&self) -> Option<String> {
        self.email.as_deref().map(|email| email.trim().to_lowercase()).filter(|email| !email.is_empty())
    }

    /// Whether it is a program with a service token.
    pub fn is_service(&self) -> bool {
        self.issuer == SERVICE_ISSUER
    }

    /// The same account. Rules that give a right ask this.
    pub fn is(&self, other: &Person) -> bool {
        self.issuer == other.issuer && self.subject == other.subject
    }

    /// Another account with another address. Rules that need a second person ask this.
    pub fn is_someone_else_than(&self, other: &Person) -> bool {
        !self.is(other) && self.email_key().is_none_or(|email| Some(email) != other.email_key())
    }
}

/// A signed-in person with their teams and roles.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Actor {
    pub person: Person,
    pub teams: Vec<String>,
    pub admin: bool,
    pub fallback_reviewer: bool,
    pub auditor: bool,
    /// What the config's `[[rights]]` give their groups.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rights: Vec<GroupRight>,
}

impl Actor {
    pub fn without_roles(person: Person) -> Self {
        Self { person, teams: Vec::new(), admin: false, fallback_reviewer: false, auditor: false, rights: Vec::new() }
    }

    /// Whether they belong to one of the owning teams.
    pub fn owns_any(&self, teams: &[&str]) -> bool {
        teams.iter().any(|team| self.owns(Some(team)))
    }

    /// Whether they belong to the owning team. An app without a team has no owners.
    pub fn owns(&self, team: Option<&str>) -> bool {
        team.is_some_and(|team| self.teams.iter().any(|own| own == team))
    }
}

/// The identity provider's groups that hold each role.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RoleGroups {
    pub admin: Vec<String>,
    pub fallback_reviewer: Vec<String>,
    pub auditor: Vec<String>,
}

impl RoleGroups {
    /// `teams` lists the groups of each team; a team that it leaves out is the group of the same name.
    pub fn actor(&self, person: Person, groups: &[String], teams: &BTreeMap<String, Vec<String>>) -> Actor {
        let in_any = |wanted: &[String]| wanted.iter().any(|group| groups.contains(group));
        let listed = teams.iter().filter(|(_, members)| in_any(members)).map(|(team, _)| team);
        let by_name = groups.iter().filter(|group| !teams.contains_key(*group));
        Actor {
            person,
            teams: listed.chain(by_name).cloned().collect(),
            admin: in_any(&self.admin),
            fallback_reviewer: in_any(&self.fallback_reviewer),
            auditor: in_any(&self.auditor),
            rights: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::person;

    #[test]
    fn a_second_account_with_the_same_address_is_not_someone_else() {
        let twin = Person { email: Some(" OWNER@Example.Test".into()), ..person("twin") };
        assert!(!twin.is(&person("owner")));
        assert!(!twin.is_someone_else_than(&person("owner")));
    }

    #[test]
    fn accounts_without_addresses_are_different_people() {
        let anonymous = |name| Person { email: None, ..person(name) };
        assert!(anonymous("one").is_someone_else_than(&anonymous("two")));
        assert!(!anonymous("one").is_someone_else_than(&anonymous("one")));
    }

    #[test]
    fn a_listed_team_is_no_longer_the_group_of_its_name() {
        let teams = BTreeMap::from([("shop".to_owned(), vec!["/eng/shop".to_owned()])]);
        let roles = RoleGroups { admin: vec!["sre".into()], ..RoleGroups::default() };
        let member = roles.actor(person("a"), &["/eng/shop".into(), "sre".into()], &teams);
        assert!(member.owns(Some("shop")) && member.owns(Some("sre")) && member.admin && !member.auditor);
        let namesake = roles.actor(person("b"), &["shop".into()], &teams);
        assert!(!namesake.owns(Some("shop")) && !namesake.owns(None) && !namesake.admin);
    }
}
