//! The database, SQLite or PostgreSQL. All of Tower's SQL is in this module, in one file for each group of tables.
//!
//! Reads are methods of [`Db`]. Writes are methods of [`Tx`], the one kind of write transaction.

mod audit;
mod audit_search;
mod catalog;
mod changes;
mod cli_logins;
mod commands;
mod environments;
mod evidence;
mod history;
mod leases;
mod notices;
mod outbox;
mod owners;
mod people;
mod prune;
mod queue;
mod reach;
mod recycled_pods;
mod reservations;
mod revocations;
mod segments;
mod service_tokens;
mod sessions;
mod sign_ins;
mod sql;
mod streams;
mod tickets;

use std::{
    collections::BTreeSet,
    path::Path,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::Context;
pub use changes::Change;
pub use leases::{Lease, LeaseHolder};
pub use notices::StoredNotice;
pub use outbox::{ChannelState, Delivery};
pub use people::KnownPerson;
pub use segments::{Position, Segment};
pub use sign_ins::SignInId;
use sqlx::{
    Any, AnyConnection, AnyPool, Transaction, any::AnyPoolOptions, migrate::Migrator, sqlite::SqliteConnectOptions,
};
pub use streams::StreamKeys;
pub use tickets::Bearer;
use tokio::sync::{Mutex, MutexGuard, watch};
use tower_shared::time::Time;

use crate::{clock::Clock, ids::new_id};

const CONNECTIONS: u32 = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const WRITER_TIMEOUT: Duration = Duration::from_secs(20);

static MIGRATIONS: Migrator = sqlx::migrate!();

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}")]
    Failed(sqlx::Error),
    #[error("there is no such session")]
    NoSuchSession,
    /// This replica must stop working on the session, and not try again.
    #[error("another replica has taken the session over")]
    LeaseLost,
    #[error("{}", tower_shared::revocation::REVOKED)]
    Revoked,
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Failed(error)
    }
}

pub type Result<T> = std::result::Result<T, Error>;

type AuditListener = Box<dyn Fn(i64, &str) + Send + Sync>;

/// Cheap to clone.
#[derive(Clone)]
pub struct Db {
    pool: AnyPool,
    postgres: bool,
    clock: Clock,
    shared: Arc<Shared>,
}

struct Shared {
    /// Names this process among the replicas.
    replica: String,
    /// Writers queue here, fairly, and not in the database, where each would hold a connection.
    writer: Mutex<()>,
    revision: watch::Sender<i64>,
    audit_listener: OnceLock<AuditListener>,
}

impl Db {
    /// Connects, and brings the tables up to date.
    pub async fn open(url: &str, clock: Clock) -> anyhow::Result<Self> {
        let set_up = if is_postgres(url) {
            // A replica that freezes in a transaction must not keep the others from writing.
            "SET idle_in_transaction_session_timeout = '10s'; SET lock_timeout = '15s'"
        } else {
            "PRAGMA journal_mode = WAL"
        };
        Self::connect(url, CONNECTIONS, set_up, clock).await?.migrated().await
    }

    /// Connects without making a file or changing a table, so it also works for an account that may only read.
    pub async fn open_read_only(url: &str, clock: Clock) -> anyhow::Result<Self> {
        let set_up = if is_postgres(url) { "SET default_transaction_read_only = on" } else { "PRAGMA query_only = on" };
        Self::connect(&url.replace("?mode=rwc", "?mode=ro"), CONNECTIONS, set_up, clock).await
    }

    /// An empty database that lasts as long as the process.
    pub async fn in_memory(clock: Clock) -> anyhow::Result<Self> {
        Self::connect("sqlite::memory:", 1, "PRAGMA foreign_keys = on", clock).await?.migrated().await
    }

    async fn connect(url: &str, connections: u32, set_up: &'static str, clock: Clock) -> anyhow::Result<Self> {
        sqlx::any::install_default_drivers();
        let postgres = is_postgres(url);
        let pool = AnyPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(CONNECT_TIMEOUT)
            .test_before_acquire(postgres)
            .after_connect(move |conn, _| Box::pin(async move { sqlx::raw_sql(set_up).execute(conn).await.map(drop) }))
            .connect(url)
            .await
            .context("could not connect")?;
        let (writer, revision) = (Mutex::new(()), watch::Sender::new(0));
        let shared = Arc::new(Shared { replica: new_id(), writer, revision, audit_listener: OnceLock::new() });
        Ok(Self { pool, postgres, clock, shared })
    }

    async fn migrated(self) -> anyhow::Result<Self> {
        MIGRATIONS.run(&self.pool).await.context("could not bring the tables up to date")?;
        sqlx::query("INSERT INTO installation (one, id, revision) VALUES (1, $1, 0) ON CONFLICT DO NOTHING")
            .bind(new_id())
            .execute(&self.pool)
            .await?;
        self.create_text_index().await.context("could not make the text index")?;
        self.read_revision().await?;
        Ok(self)
    }

    /// Like [`Self::open_read_only`]. `None` when the SQLite file or some of this release's tables have yet to be made.
    pub async fn open_if_migrated(url: &str, clock: Clock) -> anyhow::Result<Option<Self>> {
        if !is_postgres(url) {
            let file = url.parse::<SqliteConnectOptions>()?.get_filename().to_owned();
            if !file.exists() && file.parent().is_some_and(Path::is_dir) {
                return Ok(None);
            }
        }
        let db = Self::open_read_only(url, clock).await?;
        Ok(db.is_migrated().await?.then_some(db))
    }

    async fn is_migrated(&self) -> Result<bool> {
        let listed = if self.postgres {
            "SELECT COUNT(to_regclass('_sqlx_migrations'))"
        } else {
            "SELECT COUNT(*) FROM sqlite_master WHERE name = '_sqlx_migrations'"
        };
        if sqlx::query_scalar::<_, i64>(listed).fetch_one(&self.pool).await? == 0 {
            return Ok(false);
        }
        let applied: i64 = sqlx::query_scalar("SELECT COUNT(*) FROM _sqlx_migrations").fetch_one(&self.pool).await?;
        Ok(applied >= MIGRATIONS.iter().count() as i64)
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// SQLite serves one gateway, and PostgreSQL any number.
    pub fn is_shared_by_replicas(&self) -> bool {
        self.postgres
    }

    /// Names this database, so that two installations on one cluster leave each other's objects alone.
    pub async fn installation(&self) -> Result<String> {
        Ok(sqlx::query_scalar("SELECT id FROM installation").fetch_one(&self.pool).await?)
    }

    /// Resolves once the database has answered, and the writes that were waiting have had their turn.
    pub async fn ping(&self) -> Result<()> {
        self.installation().await?;
        drop(self.shared.writer.lock().await);
        Ok(())
    }

    /// Begins a transaction that no other write, on any replica, runs beside. Do nothing slow inside it.
    pub async fn write(&self) -> Result<Tx<'_>> {
        let turn = tokio::time::timeout(WRITER_TIMEOUT, self.shared.writer.lock()).await;
        let turn = turn.map_err(|_| sqlx::Error::PoolTimedOut)?;
        let mut inner = self.pool.begin().await?;
        sqlx::query("UPDATE installation SET revision = revision").execute(&mut *inner).await?;
        Ok(Tx { db: self, inner, audit_entries: Vec::new(), changes: BTreeSet::new(), _turn: turn })
    }

    /// Passes each committed audit entry to `listener`, in order, with its number. It must never block.
    pub fn on_audit_entry(&self, listener: impl Fn(i64, &str) + Send + Sync + 'static) {
        self.shared.audit_listener.get_or_init(|| Box::new(listener));
    }

    /// A number that grows whenever something that a screen shows may have changed.
    pub fn changes(&self) -> watch::Receiver<i64> {
        self.shared.revision.subscribe()
    }

    /// Tells [`Self::changes`] of the commits that other replicas have made.
    pub async fn poll_changes(&self) -> Result<()> {
        if self.postgres { self.read_revision().await } else { Ok(()) }
    }

    async fn read_revision(&self) -> Result<()> {
        self.announce(sqlx::query_scalar("SELECT revision FROM installation").fetch_one(&self.pool).await?);
        Ok(())
    }

    fn announce(&self, revision: i64) {
        self.shared.revision.send_if_modified(|known| {
            let newer = revision > *known;
            *known = revision.max(*known);
            newer
        });
    }
}

fn is_postgres(url: &str) -> bool {
    url.starts_with("postgres")
}

/// Rolls back when dropped.
pub struct Tx<'a> {
    db: &'a Db,
    inner: Transaction<'static, Any>,
    audit_entries: Vec<(i64, String)>,
    changes: BTreeSet<Change>,
    _turn: MutexGuard<'a, ()>,
}

impl Tx<'_> {
    fn conn(&mut self) -> &mut AnyConnection {
        &mut self.inner
    }

    /// Commits, and wakes the open pages that its changes concern.
    pub async fn commit(mut self) -> Result<()> {
        let revision = self.add_revision().await?;
        let db = self.db;
        self.commit_quietly().await?;
        db.announce(revision);
        Ok(())
    }

    /// Commits what no screen shows.
    pub async fn commit_quietly(self) -> Result<()> {
        self.inner.commit().await?;
        if let Some(listener) = self.db.shared.audit_listener.get() {
            self.audit_entries.iter().for_each(|(seq, json)| listener(*seq, json));
        }
        Ok(())
    }
}

/// A value that does not parse is a fault of the database, like any other.
fn unreadable(cause: impl ToString) -> Error {
    sqlx::Error::Decode(cause.to_string().into()).into()
}

fn unwritable(cause: impl ToString) -> Error {
    sqlx::Error::Encode(cause.to_string().into()).into()
}

fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(unreadable)
}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(unwritable)
}
