//! Sign-ins, and the people whom Tower knows from them and from the catalog.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, PoisonError, RwLock, RwLockReadGuard},
};

use tokio::sync::Mutex;
use tower_shared::{
    api::Environment,
    person::{Actor, Person, RoleGroups},
    rights::{self, Explanation, Memberships},
    roster::Roster,
    session::Session,
    time::Time,
};

use crate::{
    blocking,
    catalog::Catalog,
    config::Config,
    db::{self, Change, Db, KnownPerson},
    ids::new_token,
};

/// Someone who has been away for longer is no longer named as an approver or counted as a reviewer.
const REMEMBERED_MILLIS: i64 = 90 * 24 * 3600 * 1000;

/// The roster is read afresh this often, which drops those who have been away for too long.
const REREAD_MILLIS: i64 = 3600 * 1000;

pub struct People {
    db: Db,
    catalog: Arc<Catalog>,
    roles: RoleGroups,
    rights: Vec<rights::Rule>,
    teams: BTreeMap<String, Vec<String>>,
    roster: RwLock<Roster>,
    /// The addresses of the revoked, whom the catalog may still list. Read with the whole roster.
    revoked: RwLock<HashSet<String>>,
    /// Absent until the roster has been read.
    roster_as_of: Mutex<Option<AsOf>>,
}

#[derive(Clone, Copy)]
struct AsOf {
    revision: i64,
    catalog: u64,
    read_at: Time,
}

impl People {
    pub(crate) fn new(config: &Config, db: Db, catalog: Arc<Catalog>) -> Self {
        Self {
            db,
            catalog,
            roles: config.roles.clone(),
            rights: config.rights.clone(),
            teams: config.teams.clone(),
            roster: RwLock::default(),
            revoked: RwLock::default(),
            roster_as_of: Mutex::default(),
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

    /// Brings the roster up to date. It reads only those who have signed in or out since the last time.
    pub async fn refresh(self: &Arc<Self>) -> db::Result<()> {
        let mut as_of = self.roster_as_of.lock().await;
        let now = AsOf {
            revision: *self.db.changes().borrow(),
            catalog: *self.catalog.versions().borrow(),
            read_at: self.db.now(),
        };
        let since = Time::from_millis(now.read_at.millis() - REMEMBERED_MILLIS);
        let holds =
            |last: &AsOf| last.catalog == now.catalog && now.read_at.millis() - last.read_at.millis() < REREAD_MILLIS;
        if let Some(last) = as_of.filter(holds)
            && self.apply_changes(last.revision, now.revision, since).await?
        {
            *as_of = Some(AsOf { revision: now.revision, ..last });
            return Ok(());
        }
        let (people, everyone) = (self.clone(), self.db.people_signed_in_after(since).await?);
        let roster = blocking::run(move || everyone.iter().map(|known| people.actor(known)).collect()).await;
        let revoked = self.db.revoked_emails().await?.into_iter().collect();
        *self.revoked.write().unwrap_or_else(PoisonError::into_inner) = revoked;
        *self.roster.write().unwrap_or_else(PoisonError::into_inner) = roster;
        *as_of = Some(now);
        Ok(())
    }

    /// False when the database can't say who has changed.
    async fn apply_changes(&self, after: i64, through: i64, since: Time) -> db::Result<bool> {
        for change in self.db.changes_between(after, through).await? {
            match change {
                Change::Everything => return Ok(false),
                Change::Person(key) => {
                    let actor = self.db.person_signed_in_after(&key, since).await?.map(|known| self.actor(&known));
                    let mut roster = self.roster.write().unwrap_or_else(PoisonError::into_inner);
                    match actor {
                        Some(actor) => roster.insert(actor),
                        None => roster.remove(&key),
                    }
                }
                _ => {}
            }
        }
        Ok(true)
    }

    fn roster(&self) -> RwLockReadGuard<'_, Roster> {
        self.roster.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Everyone who has signed in lately. A request that is about one session uses [`Self::around`].
    pub async fn known(self: &Arc<Self>) -> db::Result<Vec<Actor>> {
        self.refresh().await?;
        Ok(self.roster().everyone().cloned().collect())
    }

    /// The one of [`Self::known`] who has this [`Person::key`].
    pub async fn find(self: &Arc<Self>, key: &str) -> db::Result<Option<Actor>> {
        self.refresh().await?;
        Ok(self.roster().get(key).cloned())
    }

    /// Those of [`Self::known`] who might act on the session, as of the last [`Self::refresh`].
    pub fn around(&self, session: &Session) -> Vec<Actor> {
        self.roster().around(session).cloned().collect()
    }

    /// Those whom the catalog lists in a team, but for the revoked. They may never have signed in, so they have no role.
    pub fn catalog_members(&self, team: &str) -> Vec<Actor> {
        let member = |person| Actor { teams: vec![team.into()], ..Actor::without_roles(person) };
        let revoked = self.revoked.read().unwrap_or_else(PoisonError::into_inner);
        let is_in = |person: &Person| person.email_key().is_none_or(|email| !revoked.contains(&email));
        self.catalog.members_of(team).into_iter().filter(is_in).map(member).collect()
    }

    /// Roles are worked out at each use, so a change to the config or the catalog needs no new sign-in.
    fn actor(&self, known: &KnownPerson) -> Actor {
        let mut actor = self.roles.actor(known.person.clone(), &known.groups, &self.teams);
        actor.teams.extend(self.catalog.teams_of(&known.person));
        actor.rights = self.rights.iter().flat_map(|rule| rule.held_by(&known.groups)).collect();
        actor
    }
}
