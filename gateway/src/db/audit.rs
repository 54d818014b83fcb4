//! The audit log. Tower only ever adds to it.

use futures::{Stream, TryStreamExt};
use sqlx::AnyConnection;
use tower_shared::{
    access::Scope,
    audit::{Activity, Draft, Entry, Head, Timeline},
    permit::{AppPermit, AuditPermit, Permit, Play, See},
    programs::{self, Programs},
};

use super::{Change, Db, Result, Tx, from_json, reach::within, sessions::decode_all, sql::Sql, to_json, unwritable};
use crate::acting_client;

const ACTIVITY_ENTRIES: i64 = 50;
/// How many plays, downloads and refusals a timeline shows.
const TIMELINE_ACCESSES: usize = 100;

/// An entry as it is stored, with the columns that queries find it by.
pub struct AuditRow {
    pub body: String,
    columns: (i64, Option<String>, Option<String>, i64),
}

impl AuditRow {
    /// Whether the columns match the entry. A change to them alone would hide it from a timeline or an export.
    pub fn files_correctly(&self, entry: &Entry) -> bool {
        self.columns == (entry.seq, entry.session.clone(), entry.app.clone(), entry.is_step().into())
    }
}

impl Tx<'_> {
    /// Adds an entry that stands or falls with the transaction. Writes take turns, so the chain never forks.
    pub async fn audit(&mut self, draft: Draft) -> Result<()> {
        let draft = draft.via(acting_client::current());
        let entry = head(self.conn()).await?.link(draft, self.db.now()).map_err(unwritable)?;
        let body = to_json(&entry)?;
        sqlx::query("INSERT INTO audit (seq, session_id, app, is_step, body) VALUES ($1, $2, $3, $4, $5)")
            .bind(entry.seq)
            .bind(&entry.session)
            .bind(&entry.app)
            .bind(i64::from(entry.is_step()))
            .bind(&body)
            .execute(self.conn())
            .await?;
        self.note(Change::AuditEntry(entry.session.clone()));
        self.audit_entries.push((entry.seq, body));
        Ok(())
    }
}

impl Db {
    /// Adds an entry that goes with no other change.
    pub async fn audit(&self, draft: Draft) -> Result<()> {
        // Otherwise a page that is refused would be woken by its own refusal, and ask again.
        let wakes_pages = !draft.is_refusal();
        let mut tx = self.write().await?;
        tx.audit(draft).await?;
        if wakes_pages { tx.commit().await } else { tx.commit_quietly().await }
    }

    pub async fn audit_head(&self) -> Result<Head> {
        head(&mut *self.pool.acquire().await?).await
    }

    /// The entries after number `after` and up to `through`, oldest first.
    pub async fn audit_entries(&self, _: &AuditPermit, after: i64, through: i64, limit: i64) -> Result<Vec<Entry>> {
        let query = sqlx::query_scalar("SELECT body FROM audit WHERE seq > $1 AND seq <= $2 ORDER BY seq LIMIT $3");
        decode(query.bind(after).bind(through).bind(limit).fetch_all(&self.pool).await?)
    }

    pub fn all_audit_rows(&self) -> impl Stream<Item = Result<AuditRow>> {
        let query = sqlx::query_as("SELECT seq, session_id, app, is_step, body FROM audit ORDER BY seq");
        let row = |(seq, session, app, is_step, body)| AuditRow { body, columns: (seq, session, app, is_step) };
        query.fetch(&self.pool).map_ok(row).err_into()
    }

    /// The programs that the seal of a session noted.
    pub async fn programs(&self, permit: &Permit<Play>) -> Result<Programs> {
        let query = sqlx::query_scalar("SELECT body FROM audit WHERE session_id = $1 AND is_step = 0 AND body LIKE $2");
        let query = query.bind(&permit.session().id).bind(action_pattern(programs::RAN));
        Ok(Programs::from_audit(&decode(query.fetch_all(&self.pool).await?)?))
    }

    /// Every step of a session, and the latest of its other entries, but for those that need the right to play.
    pub async fn timeline(&self, permit: &Permit<See>) -> Result<Timeline> {
        let latest = |is_step: bool, limit: i64| {
            sqlx::query_scalar(
                "SELECT body FROM audit WHERE session_id = $1 AND is_step = $2 AND body NOT LIKE $4 \
                 ORDER BY seq DESC LIMIT $3",
            )
            .bind(&permit.session().id)
            .bind(i64::from(is_step))
            .bind(limit)
            .bind(action_pattern(programs::AUDIT_AREA))
            .fetch_all(&self.pool)
        };
        let mut entries = decode(latest(false, TIMELINE_ACCESSES as i64 + 1).await?)?;
        let shortened = entries.len() > TIMELINE_ACCESSES;
        entries.truncate(TIMELINE_ACCESSES);
        entries.extend(decode(latest(true, i64::MAX).await?)?);
        entries.sort_by_key(|entry| entry.seq);
        Ok(Timeline { entries, shortened })
    }

    /// The latest steps of an app's sessions, newest first.
    pub async fn activity(&self, permit: &AppPermit) -> Result<Activity> {
        let mut sql = Sql::new(self);
        let (app, seen) = (sql.text(permit.app()), within(&mut sql, &Scope::of(permit.actor()).see));
        let query = format!(
            "SELECT body, (SELECT body FROM sessions WHERE id = session_id) FROM audit WHERE app = {app} AND is_step = 1 \
               AND (session_id IS NULL OR EXISTS (SELECT 1 FROM sessions WHERE id = audit.session_id AND {seen})) \
             ORDER BY seq DESC LIMIT {ACTIVITY_ENTRIES}"
        );
        let rows: Vec<(String, Option<String>)> = sql.fetch(query).await?;
        let mut visible = Activity::default();
        for (entry, session) in rows {
            // An entry of no session is a change of owners, and anyone may see who owns an app.
            let session = decode_all(Vec::from_iter(session))?.pop();
            if session.as_ref().is_none_or(|session| permit.covers(session)) {
                visible.push(from_json(&entry)?, session.as_ref());
            }
        }
        Ok(visible)
    }
}

/// Matches the entries whose action starts so. No text in an entry can match, since its quotes are escaped.
fn action_pattern(start: &str) -> String {
    format!(r#"%"action":"{start}%"#)
}

fn decode(bodies: Vec<String>) -> Result<Vec<Entry>> {
    bodies.iter().map(|body| from_json(body)).collect()
}

/// An entry that can't be read gives a blank hash. That breaks the chain for `tower verify` to find, where an error
/// would stop every session from ending.
async fn head(conn: &mut AnyConnection) -> Result<Head> {
    let row: Option<(i64, String)> =
        sqlx::query_as("SELECT seq, body FROM audit ORDER BY seq DESC LIMIT 1").fetch_optional(conn).await?;
    Ok(row.map_or_else(Head::default, |(seq, body)| match from_json::<Entry>(&body) {
        Ok(entry) => Head { seq, hash: entry.hash },
        Err(error) => {
            tracing::error!(%error, seq, "the newest audit entry can't be read");
            Head { seq, ..Head::default() }
        }
    }))
}
