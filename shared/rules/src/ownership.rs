//! Which teams own an app, and the workloads in a namespace that several teams share.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{api::Environment, pod::PodFacts, refusal::Refusal, session::Session, tier::Tier};

/// The most teams that own one app or workload.
pub const MAX_OWNERS: usize = 20;

/// What a right is over: a session, or the pods of an environment that have the same owners.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource<'a> {
    pub app: &'a str,
    pub tier: Tier,
    pub teams: Vec<&'a str>,
}

/// One `[apps.NAME]` table of the config.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AppOwners {
    pub owner: String,
    #[serde(default)]
    pub co_owners: Vec<String>,
    /// By a workload's name, the teams that own it in place of the app's.
    #[serde(default)]
    pub workloads: BTreeMap<String, Vec<String>>,
}

impl AppOwners {
    pub fn validate(&self) -> Result<(), Refusal> {
        let named = |teams: &[String]| teams.iter().all(|team| !team.trim().is_empty());
        if self.co_owners.len() >= MAX_OWNERS || !named(&self.co_owners) {
            return Err(Refusal::invalid("co_owners", format!("must be at most {} teams' names", MAX_OWNERS - 1)));
        }
        match self.workloads.iter().find(|(_, teams)| !(1..=MAX_OWNERS).contains(&teams.len()) || !named(teams)) {
            Some((name, _)) => {
                Err(Refusal::invalid("workloads", format!("`{name}` needs 1 to {MAX_OWNERS} teams' names")))
            }
            None => Ok(()),
        }
    }
}

/// What the catalog says about an app's owner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cataloged {
    Unlisted,
    Owner(String),
    /// Its components name different owners.
    Conflict,
}

/// The first source that speaks of the app decides all of its owners: the config, the catalog, the namespace's labels.
///
/// A conflict in the catalog means no owner. Otherwise adding a component would hand the app to whoever sets the label.
pub fn resolve(labelled: Environment, configured: Option<&AppOwners>, cataloged: Cataloged) -> Environment {
    let (teams, workload_owners) = match (configured, &cataloged) {
        (Some(app), _) => (listed(Some(&app.owner), &app.co_owners), app.workloads.clone()),
        (None, Cataloged::Owner(team)) => (vec![team.as_str()], BTreeMap::new()),
        (None, Cataloged::Conflict) => Default::default(),
        (None, Cataloged::Unlisted) => return labelled,
    };
    let (team, co_owners) = split(&teams);
    Environment { team, co_owners, workload_owners, ..labelled }
}

/// The keys of the namespace labels that name owners.
#[derive(Clone, Copy, Debug)]
pub struct OwnerLabels<'a> {
    pub owner: &'a str,
    /// Also with `-` and any suffix, since a label holds one value.
    pub co_owner: &'a str,
    /// The part before `/` and a workload's name.
    pub workload_prefix: &'a str,
}

impl Environment {
    /// Takes its owners from its namespace's labels.
    pub fn with_labelled_owners(self, labels: &BTreeMap<String, String>, keys: OwnerLabels<'_>) -> Self {
        let set = || labels.iter().filter(|(_, team)| !team.is_empty());
        let is_co_owner =
            |key: &str| key.strip_prefix(keys.co_owner).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'));
        let teams = set().filter(|(key, _)| *key == keys.owner).chain(set().filter(|(key, _)| is_co_owner(key)));
        let (team, co_owners) = split(&teams.map(|(_, team)| team.as_str()).take(MAX_OWNERS).collect::<Vec<_>>());
        let workloads = set().filter_map(|(key, team)| {
            Some((key.strip_prefix(keys.workload_prefix)?.strip_prefix('/')?.to_owned(), vec![team.clone()]))
        });
        Self { team, co_owners, workload_owners: workloads.collect(), ..self }
    }

    /// The teams that own every workload that has no owner of its own.
    pub fn teams(&self) -> Vec<&str> {
        listed(self.team.as_ref(), &self.co_owners)
    }

    pub fn resource(&self) -> Resource<'_> {
        Resource { app: &self.app, tier: self.tier, teams: self.teams() }
    }

    pub fn resource_of(&self, workload: &str) -> Resource<'_> {
        match self.workload_owners.get(workload) {
            Some(teams) => Resource { app: &self.app, tier: self.tier, teams: listed(None, teams) },
            None => self.resource(),
        }
    }

    /// A pod that has not been read yet counts as the namespace's.
    pub fn resource_of_pod(&self, pod: &PodFacts) -> Resource<'_> {
        if pod.uid.is_empty() { self.resource() } else { self.resource_of(pod.workload().1) }
    }

    /// The namespace's, and that of each workload with an owner of its own.
    pub fn resources(&self) -> impl Iterator<Item = Resource<'_>> {
        [self.resource()].into_iter().chain(self.workload_owners.keys().map(|name| self.resource_of(name)))
    }

    /// All of its owners, such as `shop-team, payments; cache: storage`.
    pub fn owners_in_words(&self) -> String {
        let workloads = self.workload_owners.iter().map(|(name, teams)| format!("; {name}: {}", teams.join(", ")));
        [in_words(&self.teams())].into_iter().chain(workloads).collect()
    }
}

impl Session {
    /// The teams that own it.
    pub fn teams(&self) -> Vec<&str> {
        listed(self.team.as_ref(), &self.co_owners)
    }

    pub fn set_teams(&mut self, teams: &[&str]) {
        (self.team, self.co_owners) = split(teams);
    }

    pub fn resource(&self) -> Resource<'_> {
        Resource { app: &self.app, tier: self.tier, teams: self.teams() }
    }
}

pub fn in_words(teams: &[&str]) -> String {
    if teams.is_empty() { "no team".into() } else { teams.join(", ") }
}

fn listed<'a>(first: Option<&'a String>, others: &'a [String]) -> Vec<&'a str> {
    first.into_iter().chain(others).map(String::as_str).collect()
}

/// The first team, and each other one once.
pub(crate) fn split(teams: &[&str]) -> (Option<String>, Vec<String>) {
    let distinct = teams.iter().enumerate().filter(|(at, team)| !teams[..*at].contains(team));
    let mut names = distinct.map(|(_, team)| (*team).to_owned());
    (names.next(), names.collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::pod;

    fn labelled(labels: &[(&str, &str)]) -> Environment {
        let labels = labels.iter().map(|(key, team)| (key.to_string(), team.to_string())).collect();
        let keys = OwnerLabels { owner: "t/owner", co_owner: "t/co-owner", workload_prefix: "owner.t" };
        Environment::unread("prod", "shop").with_labelled_owners(&labels, keys)
    }

    #[test]
    fn labels_name_the_owner_co_owners_and_workloads_owners() {
        let owners = |labels: &[(&str, &str)]| labelled(labels).owners_in_words();
        assert_eq!(
            owners(&[("t/co-owner-2", "c"), ("t/co-owner", "b"), ("t/owner", "a"), ("t/co-owner-3", "a")]),
            "a, b, c"
        );
        assert_eq!(owners(&[("t/owner", ""), ("t/co-owner", "b"), ("owner.t/cache", "c")]), "b; cache: c");
        assert_eq!(owners(&[("t/co-owners", "a"), ("t/owner-2", "b"), ("owner.tx/cache", "c")]), "no team");
    }

    #[test]
    fn the_first_source_decides_every_owner_and_a_conflict_leaves_none() {
        let label = || labelled(&[("t/owner", "label"), ("t/co-owner", "second"), ("owner.t/cache", "third")]);
        let config = AppOwners { owner: "config".into(), co_owners: vec!["more".into()], workloads: BTreeMap::new() };
        let owners = |configured, cataloged| resolve(label(), configured, cataloged).owners_in_words();
        assert_eq!(owners(Some(&config), Cataloged::Owner("catalog".into())), "config, more");
        assert_eq!(owners(Some(&config), Cataloged::Conflict), "config, more");
        assert_eq!(owners(None, Cataloged::Owner("catalog".into())), "catalog");
        assert_eq!(owners(None, Cataloged::Conflict), "no team");
        assert_eq!(owners(None, Cataloged::Unlisted), "label, second; cache: third");
    }

    #[test]
    fn a_workloads_own_owner_takes_the_place_of_the_namespaces() {
        let shared = labelled(&[("t/owner", "platform"), ("owner.t/api-7d", "shop")]);
        assert_eq!(shared.resource_of_pod(&pod("api-1")).teams, ["shop"]);
        assert_eq!(shared.resource_of("cache").teams, ["platform"]);
        assert_eq!(shared.resource_of_pod(&PodFacts::unread("api-7d")).teams, ["platform"]);
    }
}
