//! Turns a search into SQL. Each query reads one index backwards from the cursor, and stops when it has a page.

use std::collections::BTreeSet;

use sqlx::{Any, Arguments, AssertSqlSafe, Encode, FromRow, Type, any::AnyArguments, any::AnyRow};
use tower_shared::{
    access,
    history::{Condition, Cursor, HistoryPage, Search},
    person::Actor,
    session::{Session, State},
    time::Time,
};

use super::{Db, Result, sessions::decode_all};

impl Db {
    /// The actor's teams that own a session. Each team costs a search one query, and a person may be in hundreds.
    pub async fn teams_with_sessions(&self, actor: &Actor) -> Result<Vec<String>> {
        if actor.teams.is_empty() || access::sees_everything(actor) {
            return Ok(Vec::new());
        }
        let mut values = Values::default();
        let teams = values.list(actor.teams.iter().cloned())?.join("), (");
        let sql = format!(
            "SELECT DISTINCT column1 FROM (VALUES ({teams})) AS teams \
             WHERE (SELECT MAX(created_at) FROM sessions WHERE team = column1) IS NOT NULL"
        );
        Ok(values.fetch(self, sql).await?.into_iter().map(|(team,)| team).collect())
    }

    /// One page, newest first. A due review is overdue if its session was requested by `overdue_if_by`.
    pub async fn search_sessions(&self, mut search: Search, overdue_if_by: Time) -> Result<HistoryPage> {
        let limit = search.limit as usize;
        // Holds one more than a page, to tell whether another follows.
        let mut found = BTreeSet::new();
        for conditions in std::mem::take(&mut search.alternatives) {
            found.extend(newest(self, &search, &conditions, overdue_if_by).await?);
            while found.len() > limit + 1 {
                found.pop_first();
            }
            // Nothing older can get onto a full page, so the other alternatives need not look there.
            if let Some(oldest) = found.first().filter(|_| found.len() > limit) {
                search.from = oldest.requested_at;
            }
        }
        let more = found.len() > limit && found.pop_first().is_some();
        let next_cursor = found.first().filter(|_| more).map(Cursor::to_string);
        Ok(HistoryPage { sessions: load(self, &found).await?, next_cursor })
    }
}

async fn newest(db: &Db, search: &Search, conditions: &[Condition], overdue_if_by: Time) -> Result<Vec<Cursor>> {
    let mut values = Values::default();
    let from = values.add(search.from.millis())?;
    let (before, before_id) = (values.add(search.before.requested_at.millis())?, values.add(search.before.id.clone())?);
    let mut clauses = vec![format!("created_at >= {from} AND (created_at, id) < ({before}, {before_id})")];
    for condition in conditions {
        clauses.push(clause(condition, overdue_if_by, &mut values)?);
    }
    // PostgreSQL picks an index by its statistics. SQLite has none, and would pick one at random.
    let index = conditions.iter().filter_map(index_for).min().map_or("history_by_time", |(_, index)| index);
    let hint = if db.postgres { String::new() } else { format!("INDEXED BY {index}") };
    let (clauses, limit) = (clauses.join(" AND "), search.limit + 1);
    let sql = format!(
        "SELECT created_at, id FROM sessions {hint} WHERE {clauses} ORDER BY created_at DESC, id DESC LIMIT {limit}"
    );
    let rows = values.fetch(db, sql).await?;
    Ok(rows.into_iter().map(|(millis, id)| Cursor { requested_at: Time::from_millis(millis), id }).collect())
}

/// Text from a caller is only ever bound. The rest is spelled out, so that a prepared plan knows how rare it is.
fn clause(condition: &Condition, overdue_if_by: Time, values: &mut Values) -> Result<String> {
    let mut equal = |column: &str, text: &String| Ok(format!("{column} = {}", values.add(text.clone())?));
    match condition {
        Condition::App(name) => equal("app", name),
        Condition::Team(team) => equal("team", team),
        Condition::RequesterKey(key) => equal("requester_key", key),
        Condition::RequesterEmail(email) => equal("requester_email", email),
        Condition::RequesterName(name) => equal("requester_name", name),
        Condition::Tier(tier) => Ok(format!("tier = '{}'", tier.as_str())),
        Condition::State(state) => Ok(format!("state = '{}'", state.as_str())),
        Condition::GlassBroken(broken) => Ok(format!("glass_broken = {}", u8::from(*broken))),
        Condition::Overdue(overdue) => {
            let reminded_by = values.add(overdue_if_by.millis())?;
            Ok(format!("{}(review_due = 1 AND created_at <= {reminded_by})", if *overdue { "" } else { "NOT " }))
        }
    }
}

/// The index that serves a condition, ranked by how few sessions are likely to meet it. `None` when most do.
fn index_for(condition: &Condition) -> Option<(u8, &'static str)> {
    Some(match condition {
        Condition::State(State::Ended) | Condition::GlassBroken(false) | Condition::Overdue(false) => return None,
        Condition::State(_) => (0, "history_by_state"),
        Condition::Overdue(true) => (1, "sessions_to_review"),
        Condition::RequesterEmail(_) => (2, "history_by_email"),
        Condition::RequesterName(_) => (2, "history_by_name"),
        Condition::GlassBroken(true) => (3, "history_by_glass"),
        Condition::RequesterKey(_) => (4, "history_by_key"),
        Condition::App(_) => (5, "history_by_app"),
        Condition::Team(_) => (6, "history_by_team"),
        Condition::Tier(_) => (7, "history_by_tier"),
    })
}

/// Newest first.
async fn load(db: &Db, places: &BTreeSet<Cursor>) -> Result<Vec<Session>> {
    if places.is_empty() {
        return Ok(Vec::new());
    }
    let mut values = Values::default();
    let ids = values.list(places.iter().map(|place| place.id.clone()))?.join(", ");
    let rows: Vec<(String,)> = values.fetch(db, format!("SELECT body FROM sessions WHERE id IN ({ids})")).await?;
    let mut sessions = decode_all(rows.into_iter().map(|(body,)| body).collect())?;
    sessions.sort_by_cached_key(|session| std::cmp::Reverse(Cursor::of(session)));
    Ok(sessions)
}

/// The bound values of a query. sqlx's own builder writes `?`, which PostgreSQL does not take.
#[derive(Default)]
struct Values(AnyArguments);

impl Values {
    /// Returns its placeholder.
    fn add<'a>(&mut self, value: impl Encode<'a, Any> + Type<Any>) -> Result<String> {
        self.0.add(value).map_err(sqlx::Error::Encode)?;
        Ok(format!("${}", self.0.len()))
    }

    fn list(&mut self, texts: impl Iterator<Item = String>) -> Result<Vec<String>> {
        texts.map(|text| self.add(text)).collect()
    }

    async fn fetch<R>(self, db: &Db, sql: String) -> Result<Vec<R>>
    where
        R: for<'r> FromRow<'r, AnyRow> + Send + Unpin,
    {
        Ok(sqlx::query_as_with(AssertSqlSafe(sql), self.0).fetch_all(&db.pool).await?)
    }
}
