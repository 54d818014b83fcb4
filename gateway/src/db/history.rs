//! Searches the sessions. Each query reads one index backwards from the cursor, and stops when it has a page.

mod columns;
mod select;

use std::collections::BTreeSet;

use select::Select;
use tower_shared::{
    history::{Condition, Cursor, HistoryChoices, HistoryPage, Search},
    person::Actor,
    session::Session,
    time::Time,
};

use super::{Db, Result, sessions::decode_all, sql::Sql};

/// Part of a name is looked up as whole names if it is in at most this many. More have enough sessions to fill a page.
const FEW_NAMES: usize = 8;
/// Each alternative costs a query, so names are not looked up if that would make more than this many.
const MAX_ALTERNATIVES: usize = 64;
/// SQLite joins at most 500 queries by UNION.
const UNION_TERMS: usize = 400;

impl Db {
    /// The actor's teams that own a session. Each team costs a search its queries, and a person may be in hundreds.
    pub async fn teams_with_sessions(&self, actor: &Actor) -> Result<Vec<String>> {
        if actor.teams.is_empty() || actor.admin {
            return Ok(Vec::new());
        }
        let mut sql = Sql::new(self);
        let teams = sql.texts(&actor.teams).join("), (");
        let query = format!(
            "SELECT DISTINCT column1 FROM (VALUES ({teams})) AS teams \
             WHERE (SELECT MAX(created_at) FROM sessions WHERE team = column1) IS NOT NULL \
                OR (SELECT MAX(created_at) FROM session_co_owners WHERE team = column1) IS NOT NULL"
        );
        sql.fetch_texts(query).await
    }

    /// The same search, with each rare text replaced by the few names or sessions that have it, which an index finds.
    pub async fn narrow(&self, mut search: Search) -> Result<Search> {
        for broad in search.alternatives.first().cloned().unwrap_or_default() {
            let Some(exact) = self.exact_forms(&broad).await? else { continue };
            if exact.len() > 1 && exact.len() * search.alternatives.len() > MAX_ALTERNATIVES {
                continue;
            }
            let replaced = |conditions: &Vec<Condition>, exact: &Condition| -> Vec<Condition> {
                conditions
                    .iter()
                    .map(|condition| if *condition == broad { exact } else { condition })
                    .cloned()
                    .collect()
            };
            let pairs = search.alternatives.iter().flat_map(|one| exact.iter().map(move |exact| (one, exact)));
            search.alternatives = pairs.map(|(conditions, exact)| replaced(conditions, exact)).collect();
        }
        Ok(search)
    }

    /// One page, newest first. A due review is overdue if its session was requested by `overdue_if_by`.
    pub async fn search_sessions(&self, search: &Search, overdue_if_by: Time) -> Result<HistoryPage> {
        let limit = search.limit as usize;
        let mut select = Select { from: search.from, before: &search.before, overdue_if_by };
        // Holds one more than a page, to tell whether another follows.
        let mut found = BTreeSet::new();
        for conditions in &search.alternatives {
            let mut sql = Sql::new(self);
            let query = select.newest(&mut sql, "created_at, id", conditions, i64::from(search.limit) + 1);
            let rows = sql.fetch(query).await?;
            found.extend(rows.into_iter().map(|(millis, id)| Cursor { requested_at: Time::from_millis(millis), id }));
            while found.len() > limit + 1 {
                found.pop_first();
            }
            // Nothing older can get onto a full page, so the other alternatives need not look there.
            if let Some(oldest) = found.first().filter(|_| found.len() > limit) {
                select.from = oldest.requested_at;
            }
        }
        let more = found.len() > limit && found.pop_first().is_some();
        let next_cursor = found.first().filter(|_| more).map(Cursor::to_string);
        Ok(HistoryPage { sessions: self.load(&found).await?, next_cursor })
    }

    /// The sessions on all pages. A result over the search's `count_limit` only says that there are more than that.
    pub async fn count_sessions(&self, search: &Search, overdue_if_by: Time) -> Result<i64> {
        let select = Select { from: search.from, before: &search.end, overdue_if_by };
        let (mut sql, limit) = (Sql::new(self), i64::from(search.count_limit) + 1);
        let each: Vec<_> = search.alternatives.iter().map(|one| select.newest(&mut sql, "id", one, limit)).collect();
        if each.is_empty() {
            return Ok(0);
        }
        let all = union(&each.chunks(UNION_TERMS).map(union).collect::<Vec<_>>());
        let rows: Vec<(i64,)> = sql.fetch(format!("SELECT COUNT(*) FROM ({all}) AS counted")).await?;
        Ok(rows.first().map_or(0, |(count,)| *count))
    }

    /// The apps and clusters of the sessions that the search finds.
    pub async fn history_choices(&self, search: &Search) -> Result<HistoryChoices> {
        if search.alternatives.iter().any(Vec::is_empty) {
            let all = |column| self.distinct(column, "", i64::MAX);
            return Ok(HistoryChoices { apps: all("app").await?, clusters: all("cluster").await? });
        }
        let select = Select { from: search.from, before: &search.end, overdue_if_by: self.now() };
        let (mut apps, mut clusters) = (BTreeSet::<String>::new(), BTreeSet::<String>::new());
        for conditions in &search.alternatives {
            let mut sql = Sql::new(self);
            let found = select.newest(&mut sql, "app, cluster", conditions, i64::MAX);
            for (app, cluster) in sql.fetch(format!("SELECT DISTINCT app, cluster FROM ({found}) AS found")).await? {
                apps.insert(app);
                clusters.insert(cluster);
            }
        }
        Ok(HistoryChoices { apps: Vec::from_iter(apps), clusters: Vec::from_iter(clusters) })
    }

    /// A session meets `broad` if it meets one of these. `None` when there would be many.
    async fn exact_forms(&self, broad: &Condition) -> Result<Option<Vec<Condition>>> {
        let with = |column, part| self.distinct(column, part, FEW_NAMES as i64 + 1);
        let exact: Vec<_> = match broad {
            Condition::RequesterPart(part) => {
                let names = with("requester_name", part).await?.into_iter().map(Condition::RequesterName);
                names.chain(with("requester_email", part).await?.into_iter().map(Condition::RequesterEmail)).collect()
            }
            Condition::ApproverPart(part) => {
                with("approver", part).await?.into_iter().map(Condition::Approver).collect()
            }
            Condition::Ran(phrase) => match self.sessions_that_ran(phrase).await? {
                Some(ids) => Vec::from_iter((!ids.is_empty()).then_some(Condition::Among(ids))),
                None => return Ok(None),
            },
            _ => return Ok(None),
        };
        Ok((exact.len() <= FEW_NAMES).then_some(exact))
    }

    /// The values of an indexed column that contain `part`. It steps from one value to the next, and reads no session.
    async fn distinct(&self, column: &'static str, part: &str, limit: i64) -> Result<Vec<String>> {
        let mut sql = Sql::new(self);
        let matches = sql.contains("name", part);
        let query = format!(
            "WITH RECURSIVE names (name) AS ( \
               SELECT MIN({column}) FROM sessions UNION ALL \
               SELECT (SELECT MIN({column}) FROM sessions WHERE {column} > name) FROM names WHERE name IS NOT NULL \
             ) SELECT name FROM names WHERE {matches} LIMIT {limit}"
        );
        sql.fetch_texts(query).await
    }

    /// Newest first.
    async fn load(&self, places: &BTreeSet<Cursor>) -> Result<Vec<Session>> {
        if places.is_empty() {
            return Ok(Vec::new());
        }
        let mut sql = Sql::new(self);
        let ids = sql.texts(places.iter().map(|place| &place.id)).join(", ");
        let mut sessions =
            decode_all(sql.fetch_texts(format!("SELECT body FROM sessions WHERE id IN ({ids})")).await?)?;
        sessions.sort_by_cached_key(|session| std::cmp::Reverse(Cursor::of(session)));
        Ok(sessions)
    }
}

fn union(queries: &[String]) -> String {
    queries.iter().map(|query| format!("SELECT id FROM ({query}) AS found")).collect::<Vec<_>>().join(" UNION ")
}
