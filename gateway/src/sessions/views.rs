//! Sessions as a caller sees them: with what Tower knows of the people who could act on them, and only those that the
//! caller may see.

use tower_shared::{
    access::{self, Action, Scope},
    api::{Queue, SessionView},
    passkeys::Signers,
    person::Actor,
    queue,
    session::{Session, State},
};

use super::Error;
use crate::app::App;

pub async fn one(app: &App, session: Session) -> Result<SessionView, Error> {
    app.people.refresh().await?;
    if waits_for_a_signature(&session)
        && let Ok(cluster) = app.clusters.get(&session.cluster)
    {
        cluster.recent_approvers().await;
    }
    Ok(view(app, session))
}

pub async fn queue(app: &App, actor: &Actor) -> Result<Queue, Error> {
    let sessions = app.db.sessions_to_queue(&Scope::of(actor).see).await?;
    app.people.refresh().await?;
    Ok(queue::for_actor_with(actor, sessions, |session| view(app, session)))
}

/// An environment's latest sessions, newest first.
pub async fn latest_in(app: &App, actor: &Actor, cluster: &str, namespace: &str) -> Result<Vec<SessionView>, Error> {
    let mut sessions = app.db.latest_sessions_in(cluster, namespace, &Scope::of(actor).see).await?;
    sessions.retain(|session| access::may(actor, session, Action::See).is_ok());
    app.people.refresh().await?;
    Ok(sessions.into_iter().map(|session| view(app, session)).collect())
}

fn view(app: &App, session: Session) -> SessionView {
    let mut known = Vec::new();
    if queue::names_people(&session) {
        known = app.people.around(&session);
        known.extend(session.teams().into_iter().flat_map(|team| app.people.catalog_members(team)));
    }
    let signers = waits_for_a_signature(&session).then(|| signers(app, &session)).flatten();
    let view = queue::view(session, &known);
    SessionView { approvers: signers.unwrap_or(view.approvers), ..view }
}

fn waits_for_a_signature(session: &Session) -> bool {
    session.signing.is_some() && session.state == State::Requested
}

/// The names of those who can sign it, once this gateway has read the cluster's list.
fn signers(app: &App, session: &Session) -> Option<Vec<String>> {
    let list = app.clusters.get(&session.cluster).ok()?.known_approvers()?;
    Some(Signers::of(&list, &session.namespace, &session.app).unwrap_or_default().names_for(&session.requester))
}
