//! Picks from the sessions that are open or due for review, so that a request reads only those that bear on it.
//!
//! Each condition is wrapped in a `CASE`. Bare, it would draw the planner to an index that spans the whole history.

use sqlx::AssertSqlSafe;
use tower_shared::{access::Reach, session::Session};

use super::{Db, Result, Tx, sessions::decode_all};

/// Someone with more teams and apps than this gets every session to sort through, and no longer a query.
const MAX_REACHES: usize = 500;

impl Db {
    /// Those that have ended, and are not yet cleaned up and sealed. Oldest first.
    pub async fn sessions_being_finalized(&self) -> Result<Vec<Session>> {
        let query = "SELECT body FROM sessions WHERE in_progress = 1 AND CASE WHEN state = 'ended' THEN 1 ELSE 0 END = 1 \
                     ORDER BY created_at";
        decode_all(sqlx::query_scalar(query).fetch_all(&self.pool).await?)
    }

    /// Those that are open, and those that have ended and wait for their review. Oldest first.
    ///
    /// It gives at least those within `reaches`, and the open ones with the glass broken, whose banner everyone sees.
    pub async fn sessions_to_queue(&self, reaches: &[Reach]) -> Result<Vec<Session>> {
        let (within, values) = condition(reaches);
        let reviewable = if reaches.contains(&Reach::Reviewable) { "review_due = 1" } else { "1 = 0" };
        // Given `state = 'ended'`, SQLite would choose that column's index and read the whole history.
        let sql = format!(
            "SELECT body, created_at FROM sessions WHERE in_progress = 1 AND state <> 'ended' \
               AND CASE WHEN glass_broken = 1 OR {reviewable} OR {within} THEN 1 ELSE 0 END = 1 \
             UNION ALL SELECT body, created_at FROM sessions WHERE review_due = 1 AND ended_at IS NOT NULL \
               AND CASE WHEN {reviewable} OR {within} THEN 1 ELSE 0 END = 1 \
             ORDER BY created_at"
        );
        let query = values.into_iter().fold(sqlx::query_scalar(AssertSqlSafe(sql)), |query, value| query.bind(value));
        decode_all(query.fetch_all(&self.pool).await?)
    }
}

/// SQL that holds for a session within any of `reaches`, and the values that it binds.
fn condition(reaches: &[Reach]) -> (String, Vec<&str>) {
    let (mut teams, mut apps, mut requesters, mut values) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for reach in reaches.iter().filter(|reach| **reach != Reach::Reviewable) {
        let (list, value) = match reach {
            Reach::Team(team) if values.len() < MAX_REACHES => (&mut teams, team),
            Reach::Apps { app: Some(app), .. } if values.len() < MAX_REACHES => (&mut apps, app),
            Reach::Requester(key) => (&mut requesters, key),
            _ => return ("1 = 1".into(), Vec::new()),
        };
        values.push(value.as_str());
        list.push(format!("${}", values.len()));
    }
    let [teams, apps, requesters] =
        [teams, apps, requesters].map(|list| if list.is_empty() { "NULL".into() } else { list.join(", ") });
    let sql = format!(
        "team IN ({teams}) OR app IN ({apps}) OR requester_key IN ({requesters}) \
         OR EXISTS (SELECT 1 FROM session_co_owners co WHERE session_id = id AND co.team || '' IN ({teams}))"
    );
    (sql, values)
}

impl Tx<'_> {
    /// The sessions in progress that have the same requester, under any of their accounts, or the same namespace.
    pub async fn sessions_competing_with(&mut self, session: &Session) -> Result<Vec<Session>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM sessions WHERE in_progress = 1 AND CASE WHEN requester_key = $1 \
               OR requester_email = NULLIF($2, '') OR cluster = $3 AND namespace = $4 THEN 1 ELSE 0 END = 1 \
             ORDER BY created_at",
        );
        let query = query.bind(session.requester.key()).bind(session.requester.email_key().unwrap_or_default());
        decode_all(query.bind(&session.cluster).bind(&session.namespace).fetch_all(self.conn()).await?)
    }
}
