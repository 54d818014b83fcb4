//! Searches past sessions and their commands for a caller. Whoever is shown a command is audited first.

use tower_shared::{
    access::{self, Action},
    audit::Draft,
    history::{CommandsPage, Filter, HistoryChoices, HistoryPage, HistoryResults, Search},
    permit::{Permit, Play},
    person::Actor,
    time::Time,
};

use super::{Error, authorize};
use crate::app::App;

/// One page, without a total or hits.
pub async fn page(app: &App, actor: &Actor, filter: &Filter) -> Result<HistoryPage, Error> {
    find(app, actor, filter, &plan(app, actor, filter).await?).await
}

pub async fn search(app: &App, actor: &Actor, filter: &Filter) -> Result<HistoryResults, Error> {
    let search = plan(app, actor, filter).await?;
    let HistoryPage { sessions, next_cursor } = find(app, actor, filter, &search).await?;
    let counted = match next_cursor {
        None if search.before == search.end => sessions.len() as i64,
        _ => app.db.count_sessions(&search, overdue_if_by(app)).await?,
    };
    let total = u32::try_from(counted).unwrap_or(u32::MAX).min(search.count_limit);
    let total_capped = counted > i64::from(total);
    let mut results = HistoryResults { sessions, next_cursor, total, total_capped, ..HistoryResults::default() };
    if let Some(phrase) = filter.phrase()? {
        let permit = |session| Permit::<Play>::new(actor, session, app.clock.now());
        let permits: Vec<_> = results.sessions.iter().map(permit).collect::<Result<_, _>>()?;
        results.hits = app.db.command_hits(&permits, &phrase).await?;
        let mut tx = app.db.write().await?;
        for draft in Draft::commands_searched(&actor.person, &results.sessions) {
            tx.audit(draft).await?;
        }
        tx.commit().await?;
    }
    Ok(results)
}

pub async fn choices(app: &App, actor: &Actor) -> Result<HistoryChoices, Error> {
    Ok(app.db.history_choices(&plan(app, actor, &Filter::default()).await?).await?)
}

pub async fn commands(app: &App, permit: &Permit<Play>, cursor: u32) -> Result<CommandsPage, Error> {
    let page = app.db.commands(permit, cursor).await?;
    app.db.audit(Draft::commands_read(&permit.actor().person, permit.session())).await?;
    Ok(page)
}

/// The filter as a search of what `actor` may find.
async fn plan(app: &App, actor: &Actor, filter: &Filter) -> Result<Search, Error> {
    match filter.search(&Actor { teams: app.db.teams_with_sessions(actor).await?, ..actor.clone() }) {
        Ok(search) => Ok(app.db.narrow(search).await?),
        Err(refusal) => Err(authorize::refuse(app, actor, "search_commands", None, refusal).await),
    }
}

async fn find(app: &App, actor: &Actor, filter: &Filter, search: &Search) -> Result<HistoryPage, Error> {
    let mut page = app.db.search_sessions(search, overdue_if_by(app)).await?;
    // The database has applied the same rule. A session may have changed since, by a restriction for one.
    let needed = if filter.phrase()?.is_some() { Action::Play } else { Action::See };
    page.sessions.retain(|session| access::may(actor, session, needed).is_ok());
    Ok(page)
}

/// A due review is overdue if its session was requested by this time.
fn overdue_if_by(app: &App) -> Time {
    Time::from_millis(app.clock.now().millis() - i64::from(app.config.times.review_reminder) * 1000)
}
