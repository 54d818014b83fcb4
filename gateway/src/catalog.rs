//! Owners and teams from Backstage's catalog. It is held in memory, so no request ever waits for Backstage.

mod backstage;
mod files;

use std::{
    sync::{Arc, PoisonError, RwLock},
    time::Duration,
};

use anyhow::Context;
use backstage::Api;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tower_shared::{
    catalog::{Directory, Entity, EntityRef},
    health::{Diagnosis, Finding, some_of},
    ownership::Cataloged,
    person::Person,
    time::Time,
};

use crate::{
    blocking,
    config::{CatalogConfig, FilePath},
    db::Db,
};

const AREA: &str = "Catalog";
/// Stands in for an identity provider, for someone whom only the catalog knows.
const ISSUER: &str = "catalog";
const RETRY_SECONDS: u32 = 15;

/// What one source gave.
#[derive(Clone)]
struct Reading {
    at: Time,
    entities: Vec<Entity>,
    /// A sentence for each entity that was left out.
    skipped: Vec<String>,
}

/// A source's last good reading holds until it has another, since an incident may take the source down too.
#[derive(Clone, Default)]
struct Source {
    reading: Option<Reading>,
    problem: Option<String>,
}

impl Source {
    fn after(&self, read: anyhow::Result<Reading>) -> Self {
        match read {
            Ok(reading) => Self { reading: Some(reading), problem: None },
            Err(error) => {
                tracing::warn!(error = format!("{error:#}"), "could not read the catalog");
                Self { reading: self.reading.clone(), problem: Some(format!("{error:#}")) }
            }
        }
    }

    fn diagnose(&self, key: &str) -> Diagnosis {
        let fix = format!("Check catalog.{key} and what it points to.");
        match (&self.problem, &self.reading) {
            (Some(problem), Some(reading)) => {
                Diagnosis::warning(format!("{problem}. What was read at {} still counts.", reading.at), fix)
            }
            (problem, None) => Diagnosis::warning(
                format!("{}. It has never been read, so it names no owner.", problem.as_deref().unwrap_or_default()),
                fix,
            ),
            (None, Some(Reading { at, entities, skipped })) if skipped.is_empty() => {
                Diagnosis::ok(format!("Components, groups and users: {}, read at {at}.", entities.len()))
            }
            (None, Some(Reading { skipped, .. })) => {
                Diagnosis::warning(format!("Left out: {}.", some_of(skipped)), "Correct these entities.")
            }
        }
    }
}

struct State {
    files: Option<Source>,
    backstage: Option<Source>,
    directory: Directory,
}

impl State {
    fn new(files: Option<Source>, backstage: Option<Source>) -> Arc<Self> {
        let readings = files.iter().chain(&backstage).filter_map(|source| source.reading.as_ref());
        let directory = readings.flat_map(|reading| reading.entities.iter().cloned()).collect();
        Arc::new(Self { files, backstage, directory })
    }
}

pub struct Catalog {
    db: Db,
    files: Vec<FilePath>,
    api: Option<Api>,
    refresh_seconds: u32,
    state: RwLock<Arc<State>>,
    version: watch::Sender<u64>,
}

impl Catalog {
    /// A bad file is an error. A Backstage that is down is not.
    pub async fn new(config: &CatalogConfig, db: Db) -> anyhow::Result<Self> {
        let api = config.backstage.as_ref().map(Api::new).transpose().context("backstage")?;
        let files = match config.files.as_slice() {
            [] => None,
            paths => {
                Some(Source { reading: Some(files::read(paths, db.now()).await.context("files")?), problem: None })
            }
        };
        let backstage = match &api {
            Some(api) => Some(api.read_at_start(&db).await?),
            None => None,
        };
        let state = RwLock::new(State::new(files, backstage));
        Ok(Self {
            db,
            files: config.files.clone(),
            api,
            refresh_seconds: config.refresh_seconds.get(),
            state,
            version: watch::Sender::new(0),
        })
    }

    fn state(&self) -> Arc<State> {
        self.state.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn owner_of(&self, app: &str, namespace: &str) -> Cataloged {
        self.state().directory.lookup(app, namespace)
    }

    /// A number that grows whenever an owner or a team's member changes.
    pub fn versions(&self) -> watch::Receiver<u64> {
        self.version.subscribe()
    }

    pub fn teams_of(&self, person: &Person) -> Vec<String> {
        person.email_key().map(|email| self.state().directory.teams_of(&email)).unwrap_or_default()
    }

    /// Only those with an address, since nobody else could be recognised at sign-in.
    pub fn members_of(&self, team: &str) -> Vec<Person> {
        let state = self.state();
        let members = state.directory.members_of(team).into_iter().filter(|user| user.email.is_some());
        members
            .map(|user| Person {
                issuer: ISSUER.into(),
                subject: user.reference.to_string(),
                name: user.name.clone(),
                email: user.email.clone(),
            })
            .collect()
    }

    /// The catalog's users with this person's address.
    pub fn users_of(&self, person: &Person) -> Vec<EntityRef> {
        let users = |email: String| self.state().directory.users_with(&email).cloned().collect();
        person.email_key().map(users).unwrap_or_default()
    }

    /// Empty when no catalog is configured.
    pub fn findings(&self) -> Vec<Finding> {
        let state = self.state();
        let conflicts = state.directory.conflicts();
        let conflicts = (!conflicts.is_empty()).then(|| {
            let detail = format!("The catalog names no owner where {}.", some_of(&conflicts));
            Diagnosis::warning(detail, "Give them one owner, or set the app's under [apps].").of(AREA, "Owners")
        });
        let files = state.files.as_ref().map(|source| source.diagnose("files").of(AREA, "Files"));
        let backstage = state.backstage.as_ref().map(|source| source.diagnose("backstage").of(AREA, "Backstage"));
        [files, backstage, conflicts].into_iter().flatten().collect()
    }

    /// Reads every source again at intervals.
    pub async fn refresh_until(self: Arc<Self>, shutdown: CancellationToken) {
        let refresh_seconds = self.refresh_seconds;
        let refreshing = async {
            loop {
                let state = self.state();
                let failing = state.files.iter().chain(&state.backstage).any(|source| source.problem.is_some());
                let wait = if failing { refresh_seconds.min(RETRY_SECONDS) } else { refresh_seconds };
                tokio::time::sleep(Duration::from_secs(wait.into())).await;
                let fresh = self.refreshed(&state).await;
                *self.state.write().unwrap_or_else(PoisonError::into_inner) = fresh.clone();
                if blocking::run(move || fresh.directory != state.directory).await {
                    self.version.send_modify(|version| *version += 1);
                }
            }
        };
        shutdown.run_until_cancelled(refreshing).await;
    }

    async fn refreshed(&self, state: &State) -> Arc<State> {
        let files = match &state.files {
            Some(source) => Some(source.after(files::read(&self.files, self.db.now()).await)),
            None => None,
        };
        let backstage = match state.backstage.as_ref().zip(self.api.as_ref()) {
            Some((source, api)) => Some(source.after(api.read(&self.db).await)),
            None => None,
        };
        blocking::run(move || State::new(files, backstage)).await
    }
}
