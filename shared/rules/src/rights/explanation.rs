//! Tells a person what they may do, and why.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{GroupRight, Right};
use crate::{
    api::Environment,
    person::{Actor, RoleGroups},
};

const SEE_PODS: &str = "see pods";
const SEE_SESSIONS: &str = "see sessions and play ordinary recordings";
const END_SESSIONS: &str = "end sessions";
const READ_AUDIT_LOG: &str = "read the audit log";
const EVERY_APP: &str = "Every app";
const OWNERS_RIGHTS: [Right; 3] = [Right::Request, Right::Approve, Right::Review];

/// `GET /api/v1/me/rights`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Explanation {
    /// What the identity provider sent at the latest sign-in.
    pub groups: Vec<String>,
    pub sources: Vec<Source>,
    /// The rights that no source gives, anywhere. Each completes "You may not".
    pub lacking: Vec<String>,
}

/// A role, a team or a rule of the config, and what it allows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = RightsSource))]
pub struct Source {
    pub title: String,
    /// Each completes "You may".
    pub may: Vec<String>,
    /// The apps, environments or workloads that it applies to.
    pub over: Vec<String>,
    pub because: String,
}

/// A person's groups, and the parts of the config that made an [`Actor`] of them.
#[derive(Clone, Copy)]
pub struct Memberships<'a> {
    pub groups: &'a [String],
    pub roles: &'a RoleGroups,
    pub teams: &'a BTreeMap<String, Vec<String>>,
}

impl Explanation {
    pub fn of(actor: &Actor, memberships: Memberships<'_>, environments: &[Environment]) -> Self {
        let teams: BTreeSet<&String> = actor.teams.iter().collect();
        let owned = teams.into_iter().filter_map(|team| memberships.team(team, environments));
        let same_rule = |a: &GroupRight, b: &GroupRight| (&a.group, &a.apps, a.tier) == (&b.group, &b.apps, b.tier);
        let given = actor.rights.chunk_by(same_rule).map(rule);
        let sources: Vec<Source> = memberships.roles().chain(owned).chain(given).collect();
        let is_given = |verb: &&str| sources.iter().flat_map(|source| &source.may).any(|may| may.starts_with(verb));
        let lacking =
            Right::ALL.map(Right::verb).into_iter().filter(|verb| !is_given(verb)).map(String::from).collect();
        Self { groups: memberships.groups.to_vec(), sources, lacking }
    }
}

impl<'a> Memberships<'a> {
    fn first_of(self, wanted: &'a [String]) -> Option<&'a String> {
        wanted.iter().find(|group| self.groups.contains(group))
    }

    fn roles(self) -> impl Iterator<Item = Source> {
        let mut admin = abilities(&Right::ALL);
        admin.extend(["watch any session", READ_AUDIT_LOG, "revoke people and make service tokens"]);
        let reviewer = vec!["review sessions that are due for review", "see those sessions"];
        let roles = [
            ("Admin", &self.roles.admin, admin),
            ("Fallback reviewer", &self.roles.fallback_reviewer, reviewer),
            ("Auditor", &self.roles.auditor, vec![SEE_PODS, SEE_SESSIONS, READ_AUDIT_LOG]),
        ];
        roles.into_iter().filter_map(move |(title, groups, may)| {
            let because = format!("Tower's config gives this role to your group {}.", self.first_of(groups)?);
            Some(source(title.into(), &may, vec![EVERY_APP.into()], because))
        })
    }

    /// `None` for a team that owns nothing. Every group counts as a team, so most are such.
    fn team(self, team: &String, environments: &[Environment]) -> Option<Source> {
        let over = owned_by(team, environments);
        let because = match self.teams.get(team).map(|groups| self.first_of(groups)) {
            Some(Some(group)) => format!("Tower's config puts your group {group} in this team, which is an owner."),
            None if self.groups.contains(team) => format!("You are in the group {team}, which is an owner."),
            _ => "The catalog lists your e-mail address in this team, which is an owner.".into(),
        };
        (!over.is_empty()).then(|| source(format!("Team {team}"), &abilities(&OWNERS_RIGHTS), over, because))
    }
}

fn owned_by(team: &str, environments: &[Environment]) -> Vec<String> {
    let mut owned = BTreeSet::new();
    for environment in environments {
        let place = format!("{} / {}", environment.app, environment.env);
        let workloads = |own: bool| {
            let listed = environment.workload_owners.iter();
            let names = listed.filter(|(_, teams)| teams.iter().any(|owner| owner == team) == own);
            names.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
        };
        owned.extend(match (environment.teams().contains(&team), workloads(true), workloads(false)) {
            (true, _, others) if others.is_empty() => Some(place),
            (true, _, others) => Some(format!("{place}, except {others}")),
            (false, own, _) => (!own.is_empty()).then(|| format!("{place}, only {own}")),
        });
    }
    owned.into_iter().collect()
}

/// `held` is not empty, and differs only in its rights.
fn rule(held: &[GroupRight]) -> Source {
    let (first, rights) = (&held[0], held.iter().map(|one| one.right).collect::<Vec<_>>());
    let tier = first.tier.map(|tier| format!(" on {}", tier.title())).unwrap_or_default();
    let over = first.each_app().into_iter().map(|app| format!("{}{tier}", app.unwrap_or(EVERY_APP))).collect();
    let because = format!("Tower's config gives these rights to your group {}.", first.group);
    source(format!("Group {}", first.group), &abilities(&rights), over, because)
}

/// The rights, and what comes with them.
fn abilities(rights: &[Right]) -> Vec<&'static str> {
    let implied = [
        (rights.contains(&Right::Approve), END_SESSIONS),
        (rights.iter().any(|right| right.shows_pods()), SEE_PODS),
        (rights.iter().any(|right| right.shows_sessions()), SEE_SESSIONS),
    ];
    let implied = implied.into_iter().filter_map(|(holds, words)| holds.then_some(words));
    rights.iter().map(|right| right.verb()).chain(implied).collect()
}

fn source(title: String, may: &[&str], over: Vec<String>, because: String) -> Source {
    Source { title, may: may.iter().copied().map(String::from).collect(), over, because }
}
