//! Reads the audit log backwards for the entries that a search matches. One call does a bounded amount of work.

use tower_shared::{
    audit::{AuditResults, AuditSearch, Entry, Severity},
    permit::AuditPermit,
    time::Time,
};

use super::{Db, Result, from_json, sql::Sql};

const PAGE_ENTRIES: usize = 100;
/// The most entries that one call has the database look at, and the most queries that it makes for them.
const WINDOW_ENTRIES: i64 = 100_000;
const MAX_QUERIES: usize = 50;

impl Db {
    pub async fn search_audit(&self, _: &AuditPermit, search: &AuditSearch) -> Result<AuditResults> {
        let mut before = search.before.min(self.audit_head().await?.seq + 1);
        if let Some(until) = search.until {
            before = self.first_entry_from(until, before).await?;
        }
        // One session's entries are few, and have an index.
        let oldest = if search.session.is_some() { 1 } else { (before - WINDOW_ENTRIES).max(1) };
        let mut entries = Vec::new();
        for _ in 0..MAX_QUERIES {
            let candidates = self.candidates(search, oldest, before).await?;
            let is_last = candidates.len() <= PAGE_ENTRIES;
            for (seq, body) in candidates {
                let entry: Entry = from_json(&body)?;
                if search.matches(&entry) {
                    if entries.len() == PAGE_ENTRIES {
                        return Ok(AuditResults { entries, next_cursor: Some(before) });
                    }
                    entries.push(entry);
                }
                before = seq;
            }
            if is_last {
                before = oldest;
                break;
            }
        }
        Ok(AuditResults { entries, next_cursor: (before > 1).then_some(before) })
    }

    /// One more than a page of the entries that may match. It spares reading those whose JSON lacks a needed text.
    async fn candidates(&self, search: &AuditSearch, oldest: i64, before: i64) -> Result<Vec<(i64, String)>> {
        let mut sql = Sql::new(self);
        let mut clauses = vec![format!("seq >= {} AND seq < {}", sql.number(oldest), sql.number(before))];
        clauses.extend(search.session.as_ref().map(|id| format!("session_id = {}", sql.text(id))));
        clauses.extend(search.app.as_ref().map(|app| format!("COALESCE(app, '') = {}", sql.text(app))));
        clauses.extend(search.action.as_ref().map(|start| sql.contains("body", &format!("\"action\":\"{start}"))));
        let severities: &[&str] = match search.severity {
            Severity::Info => &[],
            Severity::Warning => &["warning", "critical"],
            Severity::Critical => &["critical"],
        };
        let severities: Vec<_> =
            severities.iter().map(|name| sql.contains("body", &format!("\"severity\":\"{name}\""))).collect();
        clauses.extend((!severities.is_empty()).then(|| format!("({})", severities.join(" OR "))));
        // The databases agree with Rust on the lower case of these characters, and JSON does not escape them.
        let is_plain = |part: &&String| part.chars().all(|c| c.is_ascii_alphanumeric() || " .@-_".contains(c));
        clauses.extend(search.person.as_ref().filter(is_plain).map(|part| sql.contains("lower(body)", part)));
        let hint = if search.session.is_some() && !self.postgres { "INDEXED BY audit_by_session" } else { "" };
        let (clauses, limit) = (clauses.join(" AND "), PAGE_ENTRIES + 1);
        sql.fetch(format!("SELECT seq, body FROM audit {hint} WHERE {clauses} ORDER BY seq DESC LIMIT {limit}")).await
    }

    /// The number of the first entry made at `time` or later, and `end` at most. Entries are in the order of their times.
    async fn first_entry_from(&self, time: Time, end: i64) -> Result<i64> {
        let (mut low, mut high) = (1_i64, end);
        while low < high {
            let middle = low.midpoint(high);
            let query = sqlx::query_scalar("SELECT body FROM audit WHERE seq >= $1 ORDER BY seq LIMIT 1");
            let body: String = query.bind(middle).fetch_one(&self.pool).await?;
            if from_json::<Entry>(&body)?.at < time { low = middle + 1 } else { high = middle }
        }
        Ok(low)
    }
}
