//! The people whom Tower knows, filed so that finding those who could act on a session passes over nobody else.

use std::collections::{BTreeSet, HashMap};

use crate::{person::Actor, rights::Right, session::Session};

#[derive(PartialEq, Eq, Hash)]
enum Group {
    Team(String),
    /// Those with a right to approve or review this app's sessions.
    App(String),
    /// Those who may approve or review any app's.
    AllApps,
}

#[derive(Default)]
pub struct Roster {
    /// By [`crate::person::Person::key`].
    people: HashMap<String, Actor>,
    members: HashMap<Group, BTreeSet<String>>,
}

impl FromIterator<Actor> for Roster {
    fn from_iter<I: IntoIterator<Item = Actor>>(people: I) -> Self {
        let mut roster = Self::default();
        people.into_iter().for_each(|actor| roster.insert(actor));
        roster
    }
}

impl Roster {
    /// Replaces what was known of this account.
    pub fn insert(&mut self, actor: Actor) {
        let key = actor.person.key();
        self.remove(&key);
        for group in groups_of(&actor) {
            self.members.entry(group).or_default().insert(key.clone());
        }
        self.people.insert(key, actor);
    }

    pub fn remove(&mut self, key: &str) {
        for group in self.people.remove(key).iter().flat_map(groups_of) {
            self.members.entry(group).or_default().remove(key);
        }
    }

    pub fn get(&self, key: &str) -> Option<&Actor> {
        self.people.get(key)
    }

    pub fn everyone(&self) -> impl Iterator<Item = &Actor> {
        self.people.values()
    }

    /// Everyone who could approve or review the session, or be invited to it, and few others.
    pub fn around(&self, session: &Session) -> impl Iterator<Item = &Actor> + use<'_> {
        let teams = session.teams().into_iter().map(|team| Group::Team(team.into()));
        let groups = teams.chain([Group::App(session.app.clone()), Group::AllApps]);
        let keys: BTreeSet<&String> = groups.filter_map(|group| self.members.get(&group)).flatten().collect();
        keys.into_iter().filter_map(|key| self.people.get(key))
    }
}

fn groups_of(actor: &Actor) -> Vec<Group> {
    let rights = actor.rights.iter().filter(|held| matches!(held.right, Right::Approve | Right::Review));
    let apps =
        rights.flat_map(|held| held.each_app()).map(|app| app.map_or(Group::AllApps, |app| Group::App(app.into())));
    let role = (actor.admin || actor.fallback_reviewer).then_some(Group::AllApps);
    actor.teams.iter().cloned().map(Group::Team).chain(apps).chain(role).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{collection, option, prelude::*, sample::select};

    use super::*;
    use crate::{
        access::{self, Action},
        fixtures::{actor, request, seeded, session},
        request::Request,
        rights::GroupRight,
        tier::Tier,
    };

    fn any_actor() -> impl Strategy<Value = Actor> {
        let names = |names: &'static [&str]| collection::vec(select(names).prop_map(String::from), 0..3);
        let right = (select(&Right::ALL[..]), option::of(names(&["shop", "ledger"])))
            .prop_map(|(right, apps)| GroupRight { group: "on-call".into(), right, apps, tier: None });
        let name = select(&["admin", "reviewer", "auditor", "outsider", "contractor"][..]);
        (name, names(&["shop-team", "co-owners", "books"]), collection::vec(right, 0..2))
            .prop_map(|(name, teams, rights)| Actor { teams, rights, ..actor(name) })
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_finds_everyone_who_could_act_as_they_last_signed_in(sign_ins in collection::vec(any_actor(), 0..8)) {
            let roster = Roster::from_iter(sign_ins);
            let mut session = session("admin", Tier::Flight, Request { glass_broken: true, ..request() });
            session.co_owners = vec!["co-owners".into()];
            for actor in roster.everyone() {
                let could_act = [Action::Approve, Action::Review].iter().any(|&step| access::may(actor, &session, step).is_ok())
                    || access::may_be_invited(actor, &session).is_ok();
                prop_assert!(!could_act || roster.around(&session).any(|found| found == actor));
            }
        }
    }

    #[test]
    fn among_two_thousand_people_it_gives_the_team_and_the_roles_and_forgets_one_who_has_moved() {
        let others = (0..2000).map(|n| Actor { teams: vec![format!("team-{}", n % 400)], ..actor(&format!("p{n}")) });
        let mut roster: Roster = others.chain(["owner", "teammate", "admin", "auditor"].map(actor)).collect();
        roster.insert(Actor { teams: vec!["books".into()], ..actor("teammate") });
        let found: Vec<_> =
            roster.around(&session("owner", Tier::Flight, request())).map(|one| &one.person.name).collect();
        assert_eq!(found, ["admin", "owner"]);
    }
}
