//! What happens to a session when nobody does anything.

use crate::{
    ending::{Ending, TIME_IS_UP},
    event::EventKind,
    limits::Times,
    session::{EndReason, Session, State},
    time::Time,
};

/// When `Step::Tick` next has something to do.
pub fn next_timer(session: &Session, times: &Times) -> Option<Time> {
    let deadline = (session.state != State::Ended).then_some(session.deadline);
    [
        deadline,
        request_reminder(session, times),
        start_timeout(session, times),
        reminder(session, times),
        escalation(session, times),
    ]
    .into_iter()
    .flatten()
    .min()
}

pub(super) fn fire(session: &mut Session, times: &Times, now: Time) -> Vec<EventKind> {
    let due = |timer: Option<Time>| timer.is_some_and(|timer| now >= timer);
    let mut kinds = if due(start_timeout(session, times)) {
        let Ending { reason, detail } = Ending::start_timed_out(times);
        super::end(session, reason, detail, None, now)
    } else if session.state != State::Ended && now >= session.deadline {
        let detail = lapse_in_words(session.state).to_owned();
        super::end(session, EndReason::Expired, Some(detail), None, now)
    } else {
        Vec::new()
    };
    if due(request_reminder(session, times)) {
        session.request_reminded_at = Some(now);
        kinds.push(EventKind::ApprovalReminded);
    }
    if due(reminder(session, times)) {
        session.review.get_or_insert_default().reminded_at = Some(now);
        kinds.push(EventKind::ReviewReminded);
    }
    if due(escalation(session, times)) {
        session.review.get_or_insert_default().escalated_at = Some(now);
        kinds.push(EventKind::ReviewEscalated);
    }
    kinds
}

pub(super) fn lapse_in_words(state: State) -> &'static str {
    match state {
        State::Requested => "The request expired before anyone approved or denied it.",
        State::Approved => "The approval lapsed before the session was started.",
        State::Starting | State::Active | State::Ended => TIME_IS_UP,
    }
}

fn start_timeout(session: &Session, times: &Times) -> Option<Time> {
    let since = match session.state {
        State::Starting => session.started_at,
        // It was to start at once, so the gateway that took the request has died.
        State::Approved if !session.needs_approval() => Some(session.requested_at),
        _ => None,
    };
    since.map(|at| at.plus_seconds(times.start_timeout))
}

fn request_reminder(session: &Session, times: &Times) -> Option<Time> {
    let pending = session.state == State::Requested && session.request_reminded_at.is_none();
    times.request_reminder.filter(|_| pending).map(|seconds| session.requested_at.plus_seconds(seconds))
}

fn reminder(session: &Session, times: &Times) -> Option<Time> {
    let pending = session.is_review_due() && session.review.as_ref()?.reminded_at.is_none();
    pending.then(|| session.requested_at.plus_seconds(times.review_reminder))
}

fn escalation(session: &Session, times: &Times) -> Option<Time> {
    let pending = session.is_review_due() && session.review.as_ref()?.escalated_at.is_none();
    pending.then(|| session.requested_at.plus_seconds(times.review_escalation))
}
