//! Sign-ins, and the people whom Tower knows from them and from the catalog.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use tokio::sync::Mutex;
use tower_shared::{
    api::Environment,
    person::{Actor, Person, RoleGroups},
    rights::{self, Explanation, Memberships},
    session::Session,
    time::Time,
};

use crate::{
    catalog::Catalog,
    config::Config,
    db::{self, Db, KnownPerson},
    ids::new_token,
};

/// Someone who has been away for longer is no longer named as an approver or counted as a reviewer.
const REMEMBERED_MILLIS: i64 = 90 * 24 * 3600 * 1000;

pub struct People {
    db: Db,
    catalog: Arc<Catalog>,
    roles: RoleGroups,
    rights: Vec<rights::Rule>,
    teams: BTreeMap<String, Vec<String>>,
    /// Everyone who has signed in, as of a revision of the database.
    cache: Mutex<Option<(i64, Arc<Vec<KnownPerson>>)>>,
}

impl People {
    pub(crate) fn new(config: &Config, db: Db, catalog: Arc<Catalog>) -> Self {
        Self {
            db,
            catalog,
            roles: config.roles.clone(),
            rights: config.rights.clone(),
            teams: config.teams.clone(),
            cache: Mutex::default(),
        }
    }

    /// Gives the token for the cookie.
    pub async fn sign_in(&self, person: Person, groups: Vec<String>, minutes: u32) -> db::Result<String> {
        let token = new_token();
        self.db.add_sign_in(&token, person, groups, self.db.now().plus_seconds(minutes * 60)).await?;
        Ok(token)
    }

    pub async fn sign_out(&self, token: &str) -> db::Result<()> {
        self.db.remove_sign_in(token).await
    }

    pub async fn signed_in_with(&self, token: &str) -> db::Result<Option<Actor>> {
        Ok(self.db.person_signed_in_with(token).await?.map(|known| self.actor(&known)))
    }

    pub async fn explain(&self, actor: &Actor, environments: &[Environment]) -> db::Result<Explanation> {
        let groups = self.db.person(&actor.person.key()).await?.map(|known| known.groups).unwrap_or_default();
        Ok(Explanation::of(
            actor,
            Memberships { groups: &groups, roles: &self.roles, teams: &self.teams },
            environments,
        ))
    }

    /// Everyone who has signed in lately. The table is read again only when the database has changed.
    pub async fn known(&self) -> db::Result<Vec<Actor>> {
        let revision = *self.db.changes().borrow();
        let mut cache = self.cache.lock().await;
        let people = match &*cache {
            Some((read_at, people)) if *read_at == revision => people.clone(),
            _ => {
                let since = Time::from_millis(self.db.now().millis() - REMEMBERED_MILLIS);
                cache.insert((revision, Arc::new(self.db.people_signed_in_after(since).await?))).1.clone()
            }
        };
        drop(cache);
        Ok(people.iter().map(|known| self.actor(known)).collect())
    }

    /// The one of [`Self::known`] who has this [`Person::key`].
    pub async fn find(&self, key: &str) -> db::Result<Option<Actor>> {
        Ok(self.known().await?.into_iter().find(|known| known.person.key() == key))
    }

    /// [`Self::known`], and those whom the catalog lists in these sessions' teams.
    pub async fn known_around(&self, sessions: &[Session]) -> db::Result<Vec<Actor>> {
        let mut known = self.known().await?;
        let teams: BTreeSet<&str> = sessions.iter().flat_map(Session::teams).collect();
        let listed: Vec<Actor> = teams.into_iter().flat_map(|team| self.catalog_members(team)).collect();
        let revoked = if listed.is_empty() { Vec::new() } else { self.db.revoked_emails().await? };
        known.extend(
            listed.into_iter().filter(|one| one.person.email_key().is_none_or(|email| !revoked.contains(&email))),
        );
        Ok(known)
    }

    /// Those whom the catalog lists in a team. They may never have signed in, so they have no role.
    pub fn catalog_members(&self, team: &str) -> Vec<Actor> {
        let member = |person| Actor { teams: vec![team.into()], ..Actor::without_roles(person) };
        self.catalog.members_of(team).into_iter().map(member).collect()
    }

    /// Roles are worked out at each use, so a change to the config or the catalog needs no new sign-in.
    fn actor(&self, known: &KnownPerson) -> Actor {
        let mut actor = self.roles.actor(known.person.clone(), &known.groups, &self.teams);
        actor.teams.extend(self.catalog.teams_of(&known.person));
        actor.rights = self.rights.iter().flat_map(|rule| rule.held_by(&known.groups)).collect();
        actor
    }
}
