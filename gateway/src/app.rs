//! Everything that a running gateway holds.

use std::{
    collections::HashMap,
    ops::Deref,
    sync::{Arc, Mutex},
};

use anyhow::Context;
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;
use tower_shared::{api::Environment, health::Report, live::Subject};

use crate::{
    app_index::AppIndex,
    auth::{OpenSignIns, People, Provider},
    cache::TtlCache,
    catalog::Catalog,
    clock::Clock,
    config::Config,
    db::Db,
    kube::Clusters,
    metrics::Metrics,
    notify::Notifier,
    rate_limit::RateLimit,
    recording::Recordings,
    terminal::Terminals,
};

/// How many commits a page's socket may fall behind, before the page has to fetch everything.
const CHANGES_QUEUED: usize = 256;

/// Cheap to clone.
#[derive(Clone)]
pub struct App(Arc<Parts>);

pub struct Parts {
    pub config: Config,
    pub clock: Clock,
    pub db: Db,
    pub people: Arc<People>,
    pub shutdown: CancellationToken,
    pub(crate) clusters: Clusters,
    /// Absent until it has first been built.
    pub(crate) apps: watch::Sender<Option<Arc<AppIndex>>>,
    pub(crate) changes: broadcast::Sender<Arc<[Subject]>>,
    pub(crate) recordings: Arc<Recordings>,
    pub(crate) terminals: Terminals,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) notifier: Arc<Notifier>,
    pub(crate) provider: Provider,
    pub(crate) open_sign_ins: Arc<OpenSignIns>,
    /// By cluster and namespace.
    pub(crate) followed_owners: Mutex<HashMap<(String, String), FollowedOwners>>,
    /// What the clusters and the bucket last told the doctor. All readers share it.
    pub(crate) health_cache: TtlCache<Report, 30>,
    pub(crate) rate_limit: RateLimit,
    pub(crate) metrics: Metrics,
}

/// An environment as it was when this replica last gave its sessions their owners.
#[derive(Clone)]
pub(crate) struct FollowedOwners {
    pub environment: Environment,
    /// The list of namespaces has shown the same. If not, a request has read it first.
    pub is_listed: bool,
}

impl App {
    /// Opens the database and brings its tables up to date. Any other service may be down, and is tried when it is used.
    pub async fn new(config: Config, clock: Clock) -> anyhow::Result<Self> {
        let db = Db::open(&config.database_url(), clock).await.with_context(|| config.place_of("database"))?;
        Self::with_database(config, db).await
    }

    pub(crate) async fn with_database(config: Config, db: Db) -> anyhow::Result<Self> {
        let installation = db.installation().await.with_context(|| config.place_of("database"))?;
        let clusters = Clusters::new(&config.clusters, &config.labels, &installation).await;
        let clusters = clusters.with_context(|| config.place_of("clusters"))?;
        let recordings = Arc::new(Recordings::new(&config, db.clone()).await?);
        let catalog = Catalog::new(&config.catalog, db.clone()).await.with_context(|| config.place_of("catalog"))?;
        let catalog = Arc::new(catalog);
        let people = Arc::new(People::new(&config, db.clone(), catalog.clone()));
        let notifier = Notifier::new(&config, db.clone(), people.clone(), catalog.clone());
        Ok(Self(Arc::new(Parts {
            notifier: Arc::new(notifier.with_context(|| config.place_of("notifications"))?),
            provider: Provider::new(&config.oidc, &config.public_url).with_context(|| config.place_of("oidc"))?,
            terminals: Terminals::default(),
            open_sign_ins: Arc::new(OpenSignIns::new(db.clone())),
            followed_owners: Mutex::default(),
            apps: watch::Sender::default(),
            changes: broadcast::Sender::new(CHANGES_QUEUED),
            health_cache: TtlCache::default(),
            rate_limit: RateLimit::new(config.limits.requests_per_second),
            metrics: Metrics::default(),
            shutdown: CancellationToken::new(),
            clock: db.clock().clone(),
            clusters,
            recordings,
            catalog,
            people,
            db,
            config,
        })))
    }
}

impl Deref for App {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}
