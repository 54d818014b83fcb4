//! Turns a search's conditions into SQL.

use tower_shared::{
    history::{Condition, Cursor},
    session::State,
    time::Time,
};

use crate::db::{commands, sql::Sql};

/// SQLite refuses an expression that is 1,000 deep, and each OR in a row adds a level.
const OR_TERMS: usize = 100;

/// What the queries of one search share.
pub(super) struct Select<'a> {
    pub from: Time,
    pub before: &'a Cursor,
    pub overdue_if_by: Time,
}

impl Select<'_> {
    /// The query for the newest sessions that meet all of `conditions`.
    pub fn newest(&self, sql: &mut Sql, columns: &str, conditions: &[Condition], limit: i64) -> String {
        // PostgreSQL picks an index by its statistics. SQLite has none, and would pick one at random.
        let best = conditions.iter().filter_map(|one| Some((index_for(one)?, one))).min_by_key(|(index, _)| *index);
        let (source, order, joined) = match best {
            Some((_, Condition::CoOwner(team))) => {
                let owned = "SELECT created_at AS owned_at, session_id AS owned_id FROM session_co_owners";
                let source = format!("({owned} WHERE team = {}) AS owned CROSS JOIN sessions", sql.text(team));
                (source, ["owned_at", "owned_id"], "id = owned_id AND ")
            }
            _ if sql.is_postgres() => ("sessions".into(), ["created_at", "id"], ""),
            _ => {
                let index = best.map_or("history_by_time", |((_, index), _)| index);
                (format!("sessions INDEXED BY {index}"), ["created_at", "id"], "")
            }
        };
        let ([time, id], from) = (order, sql.number(self.from.millis()));
        let (before, before_id) = (sql.number(self.before.requested_at.millis()), sql.text(&self.before.id));
        format!(
            "SELECT {columns} FROM {source} \
             WHERE {joined}{time} >= {from} AND ({time}, {id}) < ({before}, {before_id}) AND {} \
             ORDER BY {time} DESC, {id} DESC LIMIT {limit}",
            self.all_of(sql, conditions)
        )
    }

    fn all_of(&self, sql: &mut Sql, conditions: &[Condition]) -> String {
        let clauses: Vec<_> = conditions.iter().map(|condition| self.clause(sql, condition)).collect();
        if clauses.is_empty() { "TRUE".into() } else { clauses.join(" AND ") }
    }

    /// What is not a caller's text is spelled out, so that a prepared plan knows how rare it is.
    fn clause(&self, sql: &mut Sql, condition: &Condition) -> String {
        let mut equal = |column: &str, text: &String| format!("{column} = {}", sql.text(text));
        match condition {
            Condition::App(name) => equal("app", name),
            Condition::AppAmong(names) => format!("app IN ({})", sql.texts(names).join(", ")),
            Condition::Cluster(name) => equal("cluster", name),
            Condition::Team(team) => equal("team", team),
            Condition::CoOwner(team) => format!(
                "EXISTS (SELECT 1 FROM session_co_owners AS co \
                 WHERE {} AND co.created_at = sessions.created_at AND co.session_id = sessions.id)",
                equal("co.team", team)
            ),
            Condition::RequesterKey(key) => equal("requester_key", key),
            Condition::RequesterEmail(email) => equal("requester_email", email),
            Condition::RequesterName(name) => equal("requester_name", name),
            Condition::RequesterPart(part) => {
                format!("({} OR {})", sql.contains("requester_name", part), sql.contains("requester_email", part))
            }
            Condition::RequesterOtherThan(person) => {
                let same_address = person.email_key().map_or("FALSE".into(), |email| equal("requester_email", &email));
                format!("NOT ({} OR {same_address})", equal("requester_key", &person.key()))
            }
            Condition::ApproverKey(key) => equal("approver_key", key),
            Condition::Approver(lines) => equal("approver", lines),
            Condition::ApproverPart(part) => sql.contains("approver", part),
            Condition::Tier(tier) => format!("tier = '{}'", tier.as_str()),
            Condition::State(state) => format!("state = '{}'", state.as_str()),
            Condition::GlassBroken(broken) => format!("glass_broken = {}", u8::from(*broken)),
            Condition::Overdue(overdue) => {
                let reminded_by = sql.number(self.overdue_if_by.millis());
                format!("{}(review_due = 1 AND created_at <= {reminded_by})", if *overdue { "" } else { "NOT " })
            }
            Condition::ReviewRequired => "review_required = 1".into(),
            Condition::ReviewDue => "review_due = 1".into(),
            Condition::Review(state) => format!("review = '{}'", state.as_str()),
            Condition::ReviewerKey(key) => equal("reviewer_key", key),
            Condition::Sealed { sensitive: true } => "recording = 'sensitive'".into(),
            Condition::Sealed { sensitive: false } => "recording = 'ordinary'".into(),
            Condition::Ran(phrase) => commands::ran(sql, phrase),
            Condition::Among(ids) => format!("id IN ({})", sql.texts(ids).join(", ")),
            Condition::AnyOf(alternatives) => {
                let each: Vec<_> = alternatives.iter().map(|conditions| self.all_of(sql, conditions)).collect();
                let groups: String = each.chunks(OR_TERMS).map(|some| format!(" OR ({})", some.join(" OR "))).collect();
                format!("(FALSE{groups})")
            }
        }
    }
}

/// The index that serves a condition, ranked by how few sessions are likely to meet it. `None` when none does.
fn index_for(condition: &Condition) -> Option<(u8, &'static str)> {
    Some(match condition {
        Condition::State(State::Ended) => return None,
        Condition::Among(_) => (0, "sqlite_autoindex_sessions_1"),
        Condition::State(_) => (1, "history_by_state"),
        Condition::Overdue(true) | Condition::ReviewDue => (2, "sessions_to_review"),
        Condition::RequesterEmail(_) => (3, "history_by_email"),
        Condition::RequesterName(_) => (3, "history_by_name"),
        Condition::Approver(_) => (3, "history_by_approver"),
        Condition::GlassBroken(true) => (4, "history_by_glass"),
        Condition::RequesterKey(_) => (5, "history_by_key"),
        Condition::ApproverKey(_) => (5, "history_by_approver_key"),
        Condition::CoOwner(_) => (5, "session_co_owners"),
        Condition::App(_) | Condition::AppAmong(_) => (6, "history_by_app"),
        Condition::Team(_) => (7, "history_by_team"),
        Condition::ReviewRequired => (8, "history_by_required_review"),
        Condition::Review(_) => (9, "history_by_review"),
        Condition::Cluster(_) => (10, "history_by_cluster"),
        Condition::Tier(_) => (11, "history_by_tier"),
        _ => return None,
    })
}
