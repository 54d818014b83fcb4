//! Sessions as a caller sees them: with what Tower knows of the people who could act on them, and only those that the
//! caller may see.

use tower_shared::{
    access::{self, Action},
    api::{Queue, SessionView},
    person::Actor,
    queue,
    session::Session,
};

use super::Error;
use crate::app::App;

pub async fn one(app: &App, session: Session) -> Result<SessionView, Error> {
    let known = app.people.known_around(std::slice::from_ref(&session)).await?;
    Ok(queue::view(session, &known))
}

pub async fn queue(app: &App, actor: &Actor) -> Result<Queue, Error> {
    let sessions = app.db.sessions_open_or_to_review().await?;
    let known = app.people.known_around(&sessions).await?;
    Ok(queue::for_actor(actor, sessions, &known))
}

/// An environment's latest sessions, newest first.
pub async fn latest_in(app: &App, actor: &Actor, cluster: &str, namespace: &str) -> Result<Vec<SessionView>, Error> {
    let mut sessions = app.db.latest_sessions_in(cluster, namespace).await?;
    sessions.retain(|session| access::may(actor, session, Action::See).is_ok());
    let known = app.people.known_around(&sessions).await?;
    Ok(sessions.into_iter().map(|session| queue::view(session, &known)).collect())
}
