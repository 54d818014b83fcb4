//! Everything that a running gateway holds.

use std::{ops::Deref, sync::Arc, time::SystemTime};

use anyhow::Context;
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;
use tower_shared::time::Time;

use crate::{
    auth::{People, Provider},
    catalog::Catalog,
    cluster::Clusters,
    config::Config,
    db::Db,
    doctor::LastExam,
    http::RateLimit,
    metrics::Metrics,
    notify::Channels,
    recording::{Signer, Store},
    stream::Streams,
};

#[derive(Clone)]
pub struct App(Arc<Parts>);

pub struct Parts {
    pub config: Config,
    pub db: Db,
    pub clusters: Clusters,
    pub store: Store,
    pub evidence: Signer,
    pub catalog: Catalog,
    pub channels: Channels,
    pub streams: Streams,
    pub provider: Provider,
    pub people: People,
    pub last_exam: LastExam,
    pub rate_limit: RateLimit,
    pub metrics: Metrics,
    pub shutdown: CancellationToken,
    /// Names this process.
    pub replica: String,
}

impl App {
    /// Needs the database. Any other service may be down, and is tried again when it is used.
    pub async fn new(config: Config) -> anyhow::Result<Self> {
        let wrong = |key: &str| format!("{}: {key}", config.path.display());
        let db = Db::open(&config.database_url()).await.with_context(|| wrong("database"))?;
        let installation = db.installation().await.with_context(|| wrong("database"))?;
        Ok(Self(Arc::new(Parts {
            clusters: Clusters::new(&config.clusters, &config.labels, &installation)
                .await
                .with_context(|| wrong("clusters"))?,
            store: Store::new(&config.store).await.with_context(|| wrong("store"))?,
            evidence: Signer::new(&config.evidence).with_context(|| wrong("evidence"))?,
            catalog: Catalog::new(&config.catalog, &db).await.with_context(|| wrong("catalog"))?,
            channels: Channels::new(&config.notifications).with_context(|| wrong("notifications"))?,
            provider: Provider::new(&config.oidc, &config.public_url).with_context(|| wrong("oidc"))?,
            streams: Streams::default(),
            people: People::default(),
            last_exam: LastExam::default(),
            rate_limit: RateLimit::new(config.limits.requests_per_second),
            metrics: Metrics::default(),
            shutdown: CancellationToken::new(),
            replica: new_id(),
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

pub fn now() -> Time {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Time::from_millis(i64::try_from(since_epoch.as_millis()).unwrap_or(i64::MAX))
}

/// 60 random bits that are valid in any Kubernetes name.
pub fn new_id() -> String {
    const ALPHABET: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    rand::random::<[u8; 12]>().into_iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
}

/// 256 random bits, for a cookie or a ticket.
pub fn new_token() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

/// What the database keeps of a token, so that a copy of it lets nobody in.
pub fn token_hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}
