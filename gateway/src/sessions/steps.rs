//! Takes a step in one transaction with its audit entries and notices, so that none exists without the others.

use tower_shared::{
    audit::Draft,
    event::{Event, EventKind},
    lifecycle::{self, Step},
    person::Actor,
    refusal::Refusal,
    revocation::APPROVER_REVOKED,
    session::Session,
    time::Time,
};

use super::{Error, authorize};
use crate::{app::App, db::Tx};

/// Takes one step. Writes take turns, so of several steps that race, each sees what the one before has done.
pub async fn advance(app: &App, id: &str, step: Step) -> Result<Session, Error> {
    StepTx::begin(app).await?.advance(id, step).await
}

/// The transaction of one step. Whatever else is written to `tx` stands or falls with the step.
pub(super) struct StepTx<'a> {
    app: &'a App,
    pub tx: Tx<'a>,
    /// What has been written so far, for the metrics.
    written: Vec<(Session, Event)>,
}

impl<'a> StepTx<'a> {
    pub async fn begin(app: &'a App) -> Result<Self, Error> {
        // Who could be told is read beforehand, so that no other write waits for it.
        app.people.refresh().await?;
        Ok(Self { app, tx: app.db.write().await?, written: Vec::new() })
    }

    /// Saves a session that has just been requested.
    pub async fn open(mut self, session: &Session, event: Event) -> Result<(), Error> {
        // Broken glass is announced even if it then finds no room at Start.
        if !session.glass_broken {
            self.check_capacity(session).await?;
        }
        self.commit(session, &[event]).await
    }

    pub async fn advance(mut self, id: &str, step: Step) -> Result<Session, Error> {
        let (app, times) = (self.app, &self.app.config.times);
        let taker = step.taken_by().map(|(actor, action)| (actor.clone(), action));
        let before = self.tx.session(id).await?;
        let mut session = before.clone();
        let events = match (lifecycle::apply(&mut session, step, times, app.clock.now()), taker) {
            (Ok(events), _) => events,
            (Err(refusal), None) => return Err(refusal.into()),
            (Err(refusal), Some((actor, action))) => {
                drop(self);
                return Err(authorize::refuse(app, &actor, action.as_str(), Some(&before), refusal).await);
            }
        };
        if events.iter().any(|event| event.kind == EventKind::Active) {
            app.config.review.apply(&mut session);
        }
        if session == before {
            self.tx.set_next_timer(id, lifecycle::next_timer(&session, times)).await?;
            self.tx.commit_quietly().await?;
            return Ok(session);
        }
        if before.started_at != session.started_at {
            self.check_capacity(&session).await?;
        }
        self.commit(&session, &events).await?;
        Ok(session)
    }

    /// Opens the session `next_id` under the unspent approval of the session `id`.
    pub async fn retry(mut self, id: &str, next_id: String, by: &Actor) -> Result<Session, Error> {
        let mut failed = self.tx.session(id).await?;
        let (next, event) = lifecycle::retry(&mut failed, next_id, by, &self.app.config.times, self.app.clock.now())?;
        self.tx.save_session(&failed).await?;
        self.open(&next, event).await?;
        Ok(next)
    }

    async fn check_capacity(&mut self, session: &Session) -> Result<(), Error> {
        let others = self.tx.sessions_competing_with(session).await?;
        Ok(lifecycle::check_capacity(session, &others, self.app.config.limits.open_per_person, self.app.clock.now())?)
    }

    /// Takes one of several steps that stand or fall together. [`Self::finish`] commits them.
    pub async fn apply(&mut self, mut session: Session, step: Step, now: Time) -> Result<(), Error> {
        let events = lifecycle::apply(&mut session, step, &self.app.config.times, now)?;
        self.write(&session, &events).await
    }

    pub async fn finish(self) -> Result<(), Error> {
        self.tx.commit().await?;
        self.written.iter().for_each(|(session, event)| count(self.app, session, event));
        Ok(())
    }

    async fn commit(mut self, session: &Session, events: &[Event]) -> Result<(), Error> {
        self.write(session, events).await?;
        self.finish().await
    }

    async fn write(&mut self, session: &Session, events: &[Event]) -> Result<(), Error> {
        let Self { app, tx, written } = self;
        let known = &app.people.around(session);
        check_nobody_is_revoked(tx, session, events).await?;
        tx.save_session(session).await?;
        tx.set_next_timer(&session.id, lifecycle::next_timer(session, &app.config.times)).await?;
        for event in events {
            tx.audit(Draft::of_event(session, event)).await?;
            app.notifier.enqueue(tx, session, event, known).await?;
            written.push((session.clone(), event.clone()));
        }
        Ok(())
    }
}

/// A call may have been under way when its caller was revoked, and a second try may use an old approval.
async fn check_nobody_is_revoked(tx: &mut Tx<'_>, session: &Session, events: &[Event]) -> Result<(), Error> {
    let Some(Event { by: Some(taker), kind, .. }) = events.first() else { return Ok(()) };
    tx.check_not_revoked(taker).await?;
    match session.approver().filter(|_| matches!(kind, EventKind::Starting | EventKind::Retried)) {
        Some(approver) if tx.is_revoked(approver).await? => Err(Refusal::conflict(APPROVER_REVOKED).into()),
        _ => Ok(()),
    }
}

fn count(app: &App, session: &Session, event: &Event) {
    app.metrics.event(event.kind).inc();
    match (event.kind, session.started_at, session.end_reason) {
        (EventKind::Active, Some(started_at), _) => {
            app.metrics.start_seconds.observe((event.at.millis() - started_at.millis()) as f64 / 1000.0);
        }
        (EventKind::Denied | EventKind::Expired | EventKind::Ended, _, Some(reason)) => {
            app.metrics.ended(session.tier, reason).inc();
        }
        _ => {}
    }
}
