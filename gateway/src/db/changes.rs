//! What each commit changed, so that every replica can tell the pages that it concerns, and no others.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Db, Result, Tx, from_json, to_json};

const FORMAT: u32 = 1;
/// How many revisions are kept. A reader that is further behind learns only that anything may have changed.
pub(super) const KEPT_REVISIONS: i64 = 1000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Session(String),
    /// With the id of the session that it is about.
    AuditEntry(Option<String>),
    Notice(i64),
    /// What the notices of the session with this id show.
    NoticesOf(String),
    /// The person with this key has read a notice.
    Inbox(String),
    /// The person with this key has signed in or out.
    Person(String),
    Everything,
}

#[derive(Serialize, Deserialize)]
struct StoredChanges {
    format: u32,
    changes: BTreeSet<Change>,
}

impl Tx<'_> {
    /// Says what this transaction changes. One that says nothing counts as having changed everything.
    pub fn note(&mut self, change: Change) {
        self.changes.insert(change);
    }

    /// Raises the revision, files what has been noted under it, and gives it.
    pub(super) async fn add_revision(&mut self) -> Result<i64> {
        let raise = sqlx::query_scalar("UPDATE installation SET revision = revision + 1 RETURNING revision");
        let revision: i64 = raise.fetch_one(self.conn()).await?;
        if !self.changes.is_empty() {
            let body = to_json(&StoredChanges { format: FORMAT, changes: std::mem::take(&mut self.changes) })?;
            let insert = sqlx::query("INSERT INTO changes (revision, body) VALUES ($1, $2)");
            insert.bind(revision).bind(body).execute(self.conn()).await?;
        }
        Ok(revision)
    }
}

impl Db {
    /// What the revisions after `after` and up to `through` changed. A revision whose row is missing or unreadable, as
    /// when a replica of another release wrote it, counts as [`Change::Everything`].
    pub async fn changes_between(&self, after: i64, through: i64) -> Result<BTreeSet<Change>> {
        if after == through {
            return Ok(BTreeSet::new());
        }
        let query = sqlx::query_scalar("SELECT body FROM changes WHERE revision > $1 AND revision <= $2");
        let bodies: Vec<String> = query.bind(after).bind(through).fetch_all(&self.pool).await?;
        let read = |body: &String| from_json::<StoredChanges>(body).ok().filter(|stored| stored.format == FORMAT);
        let rows: Vec<_> = bodies.iter().filter_map(read).collect();
        let unknown = (rows.len() as i64 != through - after).then_some(Change::Everything);
        Ok(rows.into_iter().flat_map(|row| row.changes).chain(unknown).collect())
    }
}
