//! A start that gave no shell does not spend its approval.
//!
//! The failed session keeps its record and its recording, and its names in the cluster can't be used twice. So the
//! next try is a session of its own, under the same approval.

use super::{refuse_if, timers::lapse_in_words};
use crate::{
    access::{self, Action},
    event::{Event, EventKind},
    limits::Times,
    person::Actor,
    refusal::Refusal,
    session::{Cleanup, EndReason, Recording, Session, State},
    time::Time,
};

/// Whether it was approved and started, and ended before the supervisor was told to open a shell.
///
/// Whoever else ends a start, or deletes its grant, takes the approval back. A signature names its session, so it
/// covers no other.
pub fn left_approval_unspent(session: &Session) -> bool {
    session.state == State::Ended
        && session.approval.is_some()
        && session.signing.is_none()
        && session.started_at.is_some()
        && session.active_at.is_none()
        && session.ended_by.as_ref().is_none_or(|person| person.is(&session.requester))
        && session.end_reason != Some(EndReason::GrantGone)
        && !session.retry_cancelled
}

/// Whether this person's End would take back the approval that a failed start has left.
pub fn cancels_retry(actor: &Actor, session: &Session) -> bool {
    left_approval_unspent(session) && session.retried_as.is_none() && !actor.person.is(&session.requester)
}

/// Whether this person can try the start again now. If so, it gives the time at which the approval lapses.
pub fn check_retry(actor: &Actor, failed: &Session, times: &Times, now: Time) -> Result<Time, Refusal> {
    access::may(actor, failed, Action::Start)?;
    let approval = failed.approval.as_ref().filter(|_| left_approval_unspent(failed));
    let lapses_at =
        approval.ok_or(Refusal::conflict("This session has ended."))?.at.plus_seconds(times.approval_expiry);
    if let Some(next) = &failed.retried_as {
        return Err(Refusal::conflict(format!("This start has been tried again already, as session {next}.")));
    }
    refuse_if(now >= lapses_at, lapse_in_words(State::Approved))?;
    // Until then its copy holds a part of the quota, or its container the pod.
    refuse_if(!failed.cleanup.done, "Tower is still cleaning up after the failed start.")?;
    Ok(lapses_at)
}

/// Moves the approval from `failed` to a new session, which is ready for Start.
pub fn retry(
    failed: &mut Session,
    id: String,
    by: &Actor,
    times: &Times,
    now: Time,
) -> Result<(Session, Event), Refusal> {
    let next = Session {
        id,
        state: State::Approved,
        deadline: check_retry(by, failed, times, now)?,
        retry_of: Some(failed.id.clone()),
        invited: Vec::new(),
        started_at: None,
        active_at: None,
        extended: false,
        hard_deadline: None,
        debug: None,
        start_note: None,
        ended_at: None,
        end_reason: None,
        end_detail: None,
        ended_by: None,
        cleanup: Cleanup::default(),
        recording: Recording::default(),
        review: None,
        restriction: None,
        ..failed.clone()
    };
    failed.retried_as = Some(next.id.clone());
    Ok((next, Event { kind: EventKind::Retried, by: Some(by.person.clone()), at: now }))
}
