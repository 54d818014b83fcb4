//! Adds to a session what Tower knows of the people who could act on it.

use std::collections::BTreeSet;

use tower_shared::{api::SessionView, person::Actor, queue, session::Session};

use crate::app::App;

pub async fn views(app: &App, sessions: Vec<Session>) -> sqlx::Result<Vec<SessionView>> {
    let known = known_people(app, &sessions).await?;
    Ok(sessions.into_iter().map(|session| queue::view(session, &known)).collect())
}

pub(super) async fn view(app: &App, session: Session) -> sqlx::Result<SessionView> {
    let known = known_people(app, [&session]).await?;
    Ok(queue::view(session, &known))
}

/// Those who have signed in, and those whom the catalog lists in the sessions' teams.
pub(super) async fn known_people<'a>(
    app: &App,
    sessions: impl IntoIterator<Item = &'a Session>,
) -> sqlx::Result<Vec<Actor>> {
    Ok(with_catalog(app, app.people.known(app).await?, sessions))
}

pub(super) fn with_catalog<'a>(
    app: &App,
    mut known: Vec<Actor>,
    sessions: impl IntoIterator<Item = &'a Session>,
) -> Vec<Actor> {
    let teams: BTreeSet<&String> = sessions.into_iter().filter_map(|session| session.team.as_ref()).collect();
    for team in teams {
        known.extend(app.catalog.members_of(team).into_iter().map(|person| Actor {
            person,
            teams: vec![team.clone()],
            admin: false,
            fallback_reviewer: false,
            auditor: false,
        }));
    }
    known
}
