//! Narrows a query of sessions to those that a person may see, before any limit cuts it short.

use std::collections::BTreeMap;

use tower_shared::{access::Reach, tier::Tier};

use super::sql::Sql;

/// A condition on the table `sessions` that holds within any of `reaches`.
///
/// It is wrapped in a `CASE`. Bare, it would draw the planner to an index that spans the whole history.
pub(super) fn within(sql: &mut Sql, reaches: &[Reach]) -> String {
    let (mut terms, mut teams, mut apps) = (vec!["FALSE".to_owned()], Vec::new(), BTreeMap::<_, Vec<_>>::new());
    let on = |tier: &Option<Tier>| tier.map_or("TRUE".to_owned(), |tier| format!("tier = '{}'", tier.as_str()));
    for reach in reaches {
        match reach {
            Reach::All => terms.push("TRUE".into()),
            Reach::Team(team) => teams.push(sql.text(team)),
            Reach::Apps { app: Some(app), tier } => apps.entry(on(tier)).or_default().push(sql.text(app)),
            Reach::Apps { app: None, tier } => terms.push(on(tier)),
            Reach::Requester(key) => terms.push(format!("requester_key = {}", sql.text(key))),
            Reach::Approver(key) => terms.push(format!("approver_key = {}", sql.text(key))),
            Reach::ReviewedBy(key) => terms.push(format!("reviewer_key = {}", sql.text(key))),
            // A session of the first release gets its `review_required` in the background.
            Reach::Reviewable => terms.push("review_required = 1 OR review_due = 1".into()),
        }
    }
    terms.extend(apps.into_iter().map(|(on_tier, apps)| format!("{on_tier} AND app IN ({})", apps.join(", "))));
    if !teams.is_empty() {
        let (teams, shared) =
            (teams.join(", "), "SELECT 1 FROM session_co_owners co WHERE co.session_id = sessions.id");
        terms.push(format!("team IN ({teams}) OR EXISTS ({shared} AND co.team || '' IN ({teams}))"));
    }
    format!("CASE WHEN {} THEN 1 ELSE 0 END = 1", terms.join(" OR "))
}
