//! Takes a step in one transaction with its audit entries and notices, so that none exists without the others.

use tower_shared::{
    access::Action,
    audit::Draft,
    event::{Event, EventKind},
    lifecycle::{self, Opening, Step},
    person::Actor,
    refusal::Refusal,
    session::Session,
};

use super::{store, views::known_people};
use crate::{
    app::{App, now},
    audit,
    db::Tx,
    notify,
    problem::Problem,
};

/// The session, if `actor` can do this to it now.
pub async fn visible(app: &App, actor: &Actor, id: &str, action: Action) -> Result<Session, Problem> {
    let session = store::load(app, id).await?;
    match lifecycle::check(actor, &session, action, now()) {
        Ok(()) => Ok(session),
        Err(refusal) => Err(refused(app, actor, action.as_str(), Some(&session), refusal).await),
    }
}

/// The answer to a refused attempt. It is audited when the person lacked the right.
pub async fn refused(app: &App, actor: &Actor, attempt: &str, session: Option<&Session>, refusal: Refusal) -> Problem {
    let draft = Draft::refusal(&actor.person, attempt, &refusal);
    audited(app, refusal, session.into_iter().fold(draft, Draft::on)).await
}

pub(super) async fn audited(app: &App, refusal: Refusal, draft: Draft) -> Problem {
    if matches!(refusal, Refusal::Forbidden(_))
        && let Err(error) = audit::record(app, draft).await
    {
        tracing::error!(%error, %refusal, "could not audit a refusal");
    }
    refusal.into()
}

pub(super) async fn open(app: &App, opening: Opening<'_>) -> Result<Session, Problem> {
    let (session, event) = lifecycle::open(opening, &app.config.times, now())?;
    let known = known_people(app, [&session]).await?;
    let mut tx = app.db.write().await?;
    // Broken glass is announced even if it then finds no room at Start.
    if !session.glass_broken {
        check_room(app, &mut tx, &session).await?;
    }
    commit(app, tx, &session, &[event], &known).await?;
    Ok(session)
}

/// Writes take turns, so of several steps that race, each sees what the one before has done.
pub async fn advance(app: &App, id: &str, step: Step) -> Result<Session, Problem> {
    let taker = step.taken_by().map(|(actor, action)| (actor.clone(), action));
    let known = app.people.known(app).await?;
    let mut tx = app.db.write().await?;
    let before = store::load_in(tx.conn(), id).await?;
    let mut session = before.clone();
    let events = match (lifecycle::apply(&mut session, step, &app.config.times, now()), taker) {
        (Ok(events), _) => events,
        (Err(refusal), None) => return Err(refusal.into()),
        (Err(refusal), Some((actor, action))) => {
            drop(tx);
            return Err(refused(app, &actor, action.as_str(), Some(&before), refusal).await);
        }
    };
    if session == before {
        store::schedule(&mut tx, &session, &app.config.times).await?;
        tx.commit_quietly().await?;
        return Ok(session);
    }
    if before.started_at != session.started_at {
        check_room(app, &mut tx, &session).await?;
    }
    commit(app, tx, &session, &events, &super::views::with_catalog(app, known, [&session])).await?;
    Ok(session)
}

async fn check_room(app: &App, tx: &mut Tx<'_>, session: &Session) -> Result<(), Problem> {
    let others = store::in_progress_in(tx.conn()).await?;
    Ok(lifecycle::check_room(session, &others, app.config.limits.open_per_person, now())?)
}

async fn commit(
    app: &App,
    mut tx: Tx<'_>,
    session: &Session,
    events: &[Event],
    known: &[Actor],
) -> Result<(), Problem> {
    store::save(&mut tx, session).await?;
    store::schedule(&mut tx, session, &app.config.times).await?;
    for event in events {
        audit::append(&mut tx, Draft::of_event(session, event)).await?;
        notify::enqueue(app, &mut tx, session, event, known).await?;
    }
    tx.commit().await?;
    events.iter().for_each(|event| count(app, session, event));
    Ok(())
}

fn count(app: &App, session: &Session, event: &Event) {
    app.metrics.session_events.get_or_create(&vec![("kind", format!("{:?}", event.kind))]).inc();
    match (event.kind, session.started_at, session.end_reason) {
        (EventKind::Active, Some(started_at), _) => {
            app.metrics.start_seconds.observe((event.at.millis() - started_at.millis()) as f64 / 1000.0);
        }
        (EventKind::Denied | EventKind::Expired | EventKind::Ended, _, Some(reason)) => {
            let labels = vec![("tier", session.tier.as_str().to_owned()), ("reason", format!("{reason:?}"))];
            app.metrics.sessions_ended.get_or_create(&labels).inc();
        }
        _ => {}
    }
}
