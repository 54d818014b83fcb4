//! The database, SQLite or PostgreSQL, and its one kind of write transaction.

use std::time::Duration;

use anyhow::Context;
use sqlx::{Any, AnyConnection, AnyPool, Transaction, any::AnyPoolOptions};
use tokio::sync::{Mutex, MutexGuard, watch};

use crate::app::new_id;

const CONNECTIONS: u32 = 8;
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Db {
    pool: AnyPool,
    shared_by_replicas: bool,
    /// Writers queue here, fairly, and not in the database, where each would hold a connection.
    writer: Mutex<()>,
    revision: watch::Sender<i64>,
}

impl Db {
    /// Connects, and brings the tables up to date.
    pub async fn open(url: &str) -> anyhow::Result<Self> {
        sqlx::any::install_default_drivers();
        let postgres = url.starts_with("postgres");
        let set_up = if postgres {
            // A replica that freezes in a transaction must not keep the others from writing.
            "SET idle_in_transaction_session_timeout = '10s'; SET lock_timeout = '15s'"
        } else {
            "PRAGMA journal_mode = WAL"
        };
        let pool = AnyPoolOptions::new()
            .max_connections(CONNECTIONS)
            .acquire_timeout(PATIENCE)
            .test_before_acquire(postgres)
            .after_connect(move |conn, _| Box::pin(async move { sqlx::raw_sql(set_up).execute(conn).await.map(drop) }))
            .connect(url)
            .await
            .context("could not connect")?;
        sqlx::migrate!().run(&pool).await.context("could not bring the tables up to date")?;
        sqlx::query("INSERT INTO installation (one, id, revision) VALUES (1, $1, 0) ON CONFLICT DO NOTHING")
            .bind(new_id())
            .execute(&pool)
            .await?;
        Ok(Self { pool, shared_by_replicas: postgres, writer: Mutex::new(()), revision: watch::Sender::new(0) })
    }

    pub fn pool(&self) -> &AnyPool {
        &self.pool
    }

    pub fn is_shared_by_replicas(&self) -> bool {
        self.shared_by_replicas
    }

    /// Names this database, so that two installations on one cluster leave each other's objects alone.
    pub async fn installation(&self) -> sqlx::Result<String> {
        sqlx::query_scalar("SELECT id FROM installation").fetch_one(&self.pool).await
    }

    /// Begins a transaction that no other write, on any replica, runs beside. Call no other service inside it.
    pub async fn write(&self) -> sqlx::Result<Tx<'_>> {
        let turn =
            tokio::time::timeout(PATIENCE * 4, self.writer.lock()).await.map_err(|_| sqlx::Error::PoolTimedOut)?;
        let mut inner = self.pool.begin().await?;
        sqlx::query("UPDATE installation SET revision = revision").execute(&mut *inner).await?;
        Ok(Tx { db: self, inner, after_commit: Vec::new(), _turn: turn })
    }

    /// A number that grows whenever something that a screen shows may have changed.
    pub fn changes(&self) -> watch::Receiver<i64> {
        self.revision.subscribe()
    }

    /// Hears of the commits that other replicas have made.
    pub async fn look_for_changes(&self) -> sqlx::Result<()> {
        self.announce(sqlx::query_scalar("SELECT revision FROM installation").fetch_one(&self.pool).await?);
        Ok(())
    }

    fn announce(&self, revision: i64) {
        self.revision.send_if_modified(|known| {
            let newer = revision > *known;
            *known = revision.max(*known);
            newer
        });
    }
}

/// Connects without making a file or changing a table, so it also works for an account that may only read.
pub async fn open_to_read(url: &str) -> anyhow::Result<AnyPool> {
    sqlx::any::install_default_drivers();
    let url = url.replace("?mode=rwc", "?mode=ro");
    AnyPoolOptions::new().acquire_timeout(PATIENCE).connect(&url).await.context("could not connect")
}

/// Rolls back when dropped.
pub struct Tx<'a> {
    db: &'a Db,
    inner: Transaction<'static, Any>,
    after_commit: Vec<Box<dyn FnOnce() + Send>>,
    _turn: MutexGuard<'a, ()>,
}

impl Tx<'_> {
    pub fn conn(&mut self) -> &mut AnyConnection {
        &mut self.inner
    }

    pub fn after_commit(&mut self, action: impl FnOnce() + Send + 'static) {
        self.after_commit.push(Box::new(action));
    }

    /// Commits, and wakes every open page.
    pub async fn commit(mut self) -> sqlx::Result<()> {
        let revision = sqlx::query_scalar("UPDATE installation SET revision = revision + 1 RETURNING revision")
            .fetch_one(self.conn())
            .await?;
        let db = self.db;
        self.commit_quietly().await?;
        db.announce(revision);
        Ok(())
    }

    /// Commits what no screen shows.
    pub async fn commit_quietly(self) -> sqlx::Result<()> {
        self.inner.commit().await?;
        self.after_commit.into_iter().for_each(|action| action());
        Ok(())
    }
}

/// Reads a JSON column. A value that does not parse is a fault of the database, like any other.
pub fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> sqlx::Result<T> {
    serde_json::from_str(text).map_err(|error| sqlx::Error::Decode(error.into()))
}

pub fn to_json(value: &impl serde::Serialize) -> sqlx::Result<String> {
    serde_json::to_string(value).map_err(|error| sqlx::Error::Encode(error.into()))
}
