//! Turns a search into SQL. Each query reads one index backwards from the cursor, and stops when it has a page.

use std::collections::BTreeSet;

use sqlx::{Any, Arguments, AssertSqlSafe, Encode, FromRow, Type, any::AnyArguments, any::AnyRow};
use tower_shared::{
    access::{self, Action},
    history::{Condition, Cursor, Filter, HistoryPage, Search},
    person::Actor,
    session::{Session, State},
    time::Time,
};

use crate::{
    app::{App, now},
    problem::Problem,
    sessions,
};

pub(super) async fn page(app: &App, actor: &Actor, filter: &Filter) -> Result<HistoryPage, Problem> {
    let mut search = filter.search(&Actor { teams: teams_with_sessions(app, actor).await?, ..actor.clone() })?;
    let limit = search.limit as usize;
    // Holds one more than a page, to tell whether another follows.
    let mut found = BTreeSet::new();
    for conditions in std::mem::take(&mut search.alternatives) {
        found.extend(newest(app, &search, &conditions).await?);
        while found.len() > limit + 1 {
            found.pop_first();
        }
        // Nothing older can get onto a full page, so the other alternatives need not look there.
        if let Some(oldest) = found.first().filter(|_| found.len() > limit) {
            search.from = oldest.requested_at;
        }
    }
    let more = found.len() > limit && found.pop_first().is_some();
    let mut sessions = load(app, &found).await?;
    sessions.retain(|session| access::may(actor, session, Action::See).is_ok());
    Ok(HistoryPage { sessions, next_cursor: found.first().filter(|_| more).map(Cursor::to_string) })
}

/// Each team costs a query, and a person may be in hundreds of groups that own nothing.
async fn teams_with_sessions(app: &App, actor: &Actor) -> sqlx::Result<Vec<String>> {
    if actor.teams.is_empty() || access::sees_everything(actor) {
        return Ok(Vec::new());
    }
    let mut values = Values::default();
    let teams = values.list(actor.teams.iter().cloned())?.join("), (");
    let sql = format!(
        "SELECT DISTINCT column1 FROM (VALUES ({teams})) AS teams \
         WHERE (SELECT MAX(created_at) FROM sessions WHERE team = column1) IS NOT NULL"
    );
    Ok(values.fetch(app, sql).await?.into_iter().map(|(team,)| team).collect())
}

async fn newest(app: &App, search: &Search, conditions: &[Condition]) -> sqlx::Result<Vec<Cursor>> {
    let mut values = Values::default();
    let from = values.add(search.from.millis())?;
    let (before, before_id) = (values.add(search.before.requested_at.millis())?, values.add(search.before.id.clone())?);
    let mut clauses = vec![format!("created_at >= {from} AND (created_at, id) < ({before}, {before_id})")];
    for condition in conditions {
        clauses.push(clause(app, condition, &mut values)?);
    }
    // PostgreSQL picks an index by its statistics. SQLite has none, and would pick one at random.
    let index = conditions.iter().filter_map(index_for).min().map_or("history_by_time", |(_, index)| index);
    let hint = if app.db.is_shared_by_replicas() { String::new() } else { format!("INDEXED BY {index}") };
    let (clauses, limit) = (clauses.join(" AND "), search.limit + 1);
    let sql = format!(
        "SELECT created_at, id FROM sessions {hint} WHERE {clauses} ORDER BY created_at DESC, id DESC LIMIT {limit}"
    );
    let rows = values.fetch(app, sql).await?;
    Ok(rows.into_iter().map(|(millis, id)| Cursor { requested_at: Time::from_millis(millis), id }).collect())
}

/// Text from a caller is only ever bound. The rest is spelled out, so that a prepared plan knows how rare it is.
fn clause(app: &App, condition: &Condition, values: &mut Values) -> sqlx::Result<String> {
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
            let reminded_by = values.add(now().millis() - i64::from(app.config.times.review_reminder) * 1000)?;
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
async fn load(app: &App, places: &BTreeSet<Cursor>) -> sqlx::Result<Vec<Session>> {
    if places.is_empty() {
        return Ok(Vec::new());
    }
    let mut values = Values::default();
    let ids = values.list(places.iter().map(|place| place.id.clone()))?.join(", ");
    let rows: Vec<(String,)> = values.fetch(app, format!("SELECT body FROM sessions WHERE id IN ({ids})")).await?;
    let mut sessions = rows.iter().map(|(body,)| sessions::decode(body)).collect::<sqlx::Result<Vec<_>>>()?;
    sessions.sort_by_cached_key(|session| std::cmp::Reverse(Cursor::of(session)));
    Ok(sessions)
}

/// The bound values of a query. sqlx's own builder writes `?`, which PostgreSQL does not take.
#[derive(Default)]
struct Values(AnyArguments);

impl Values {
    /// Returns its placeholder.
    fn add<'a>(&mut self, value: impl Encode<'a, Any> + Type<Any>) -> sqlx::Result<String> {
        self.0.add(value).map_err(sqlx::Error::Encode)?;
        Ok(format!("${}", self.0.len()))
    }

    fn list(&mut self, texts: impl Iterator<Item = String>) -> sqlx::Result<Vec<String>> {
        texts.map(|text| self.add(text)).collect()
    }

    async fn fetch<R>(self, app: &App, sql: String) -> sqlx::Result<Vec<R>>
    where
        R: for<'r> FromRow<'r, AnyRow> + Send + Unpin,
    {
        sqlx::query_as_with(AssertSqlSafe(sql), self.0).fetch_all(app.db.pool()).await
    }
}
