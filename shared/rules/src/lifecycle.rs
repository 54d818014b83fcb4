//! A session's state machine: `requested → approved → starting → active → ended`.
//!
//! Every step checks who takes it, the state and the deadline, and a refused step changes nothing. So a deadline
//! holds from its first millisecond, whether or not a sweep has come by.

mod opening;
mod retry;
mod signed;
mod start;
mod timers;

pub use opening::{OpenContext, Opening, check_capacity, holder_of, open, open_with};
pub use retry::{cancels_retry, check_retry, left_approval_unspent, retry};
pub use signed::{
    ONE_START, TOUCH_SECONDS, add_signature, check_signable, check_signed_start, check_signer, check_still_signed,
    not_signed_here, require_signature, spent_its_signature, unsigned,
};
pub use start::{check_target, choose_target};
pub use timers::next_timer;
use tower_statement::SignedStatement;

use crate::{
    access::{self, Action},
    ending::Ending,
    event::{Event, EventKind},
    exposure,
    limits::{EXTENSION_MINUTES, MAX_INVITED, Times},
    person::{Actor, Person},
    pod::PodFacts,
    refusal::Refusal,
    request::{self, Mode},
    session::{
        Approval, CleanupNote, DebugTarget, EndReason, Restriction, Review, ReviewOutcome, Session, State, Verdict,
    },
    tier::Tier,
    time::Time,
};

/// Bounds the record of a clean-up that keeps failing with new messages.
const MAX_CLEANUP_NOTES: usize = 50;

#[derive(Clone, Debug)]
pub enum Step {
    Approve {
        by: Actor,
        note: Option<String>,
        keep_pod: bool,
    },
    /// Where approvals are signed. The caller has checked the signature, and that its passkey is listed.
    ApproveSigned {
        by: Actor,
        note: Option<String>,
        keep_pod: bool,
        signed: Box<SignedStatement>,
    },
    Deny {
        by: Actor,
        note: Option<String>,
    },
    /// `target` and `tier` have just been read from the cluster, and `debug` says where the shell will run.
    Start {
        by: Actor,
        target: Box<PodFacts>,
        tier: Tier,
        debug: DebugTarget,
    },
    /// The shell has started.
    Activate,
    Extend {
        by: Actor,
    },
    /// The requester lets another owner watch.
    Invite {
        by: Actor,
        invitee: Actor,
    },
    /// A person ends it, or cancels it before Start.
    End {
        by: Actor,
        note: Option<String>,
    },
    /// As `End`, for someone who believes that it has not started. It never stops a shell.
    Cancel {
        by: Actor,
        note: Option<String>,
    },
    /// Tower ends it.
    Finish(Ending),
    /// One pass of the clean-up has been made.
    CleanUp {
        notes: Vec<String>,
        done: bool,
        critical: bool,
        pod_left: bool,
    },
    Review {
        by: Actor,
        note: Option<String>,
        verdict: Option<Verdict>,
    },
    /// Makes the recording sensitive.
    Restrict {
        by: Actor,
        reason: Option<String>,
    },
    /// Fires the timers that are due.
    Tick,
}

impl Step {
    /// Who takes it, and the right that it needs. Absent for Tower's own steps.
    pub fn taken_by(&self) -> Option<(&Actor, Action)> {
        match self {
            Step::Approve { by, .. } | Step::ApproveSigned { by, .. } => Some((by, Action::Approve)),
            Step::Deny { by, .. } => Some((by, Action::Deny)),
            Step::Start { by, .. } => Some((by, Action::Start)),
            Step::Extend { by } => Some((by, Action::Extend)),
            Step::Invite { by, .. } => Some((by, Action::Invite)),
            Step::End { by, .. } | Step::Cancel { by, .. } => Some((by, Action::End)),
            Step::Review { by, .. } => Some((by, Action::Review)),
            Step::Restrict { by, .. } => Some((by, Action::Restrict)),
            Step::Activate | Step::Finish(_) | Step::CleanUp { .. } | Step::Tick => None,
        }
    }
}

/// Whether this person can do this now. Screens show the refusal beside a button that is off.
pub fn check(actor: &Actor, session: &Session, action: Action, now: Time) -> Result<(), Refusal> {
    access::may(actor, session, action)?;
    match action {
        Action::See => Ok(()),
        Action::Approve | Action::Deny => in_state(session, &[State::Requested], now),
        Action::Start if spent_its_signature(session) => Err(Refusal::conflict(ONE_START)),
        Action::Start => in_state(session, &[State::Approved], now),
        Action::Type | Action::Watch | Action::ReadLogs => in_state(session, &[State::Starting, State::Active], now),
        Action::Download => in_state(session, &[State::Active], now),
        Action::Invite => {
            in_state(session, &[State::Starting, State::Active], now)?;
            refuse_if(session.invited.len() >= MAX_INVITED, &format!("At most {MAX_INVITED} people can be invited."))
        }
        Action::Extend => {
            in_state(session, &[State::Active], now)?;
            refuse_if(session.extended, "This session has had its one extension.")
        }
        Action::End if cancels_retry(actor, session) => Ok(()),
        Action::End if session.retried_as.is_some() => Err(Refusal::conflict(
            "This session has ended, and its requester has started again under the same approval.",
        )),
        Action::End => in_state(session, &[State::Requested, State::Approved, State::Starting, State::Active], now),
        Action::Review => {
            let reviewed = session.review.as_ref().is_some_and(|review| review.outcome.is_some());
            refuse_if(reviewed, "This session has been reviewed already.")?;
            refuse_if(session.state != State::Ended, "A session is reviewed after it has ended.")
        }
        Action::Restrict => {
            refuse_if(session.started_at.is_none(), "This session has not started, so it has no recording.")?;
            refuse_if(session.is_sensitive(), "This recording is sensitive already.")
        }
        Action::Play => check_finalized(session),
    }
}

/// Whether there is a recording to play and a record to check.
pub fn check_finalized(session: &Session) -> Result<(), Refusal> {
    let never_started = session.state == State::Ended && session.started_at.is_none();
    refuse_if(never_started, "This session never started, so it has no recording.")?;
    refuse_if(session.recording.sha256.is_none(), "This session has no sealed recording yet.")
}

fn refuse_if(refused: bool, why: &str) -> Result<(), Refusal> {
    if refused { Err(Refusal::conflict(why)) } else { Ok(()) }
}

fn in_state(session: &Session, allowed: &[State], now: Time) -> Result<(), Refusal> {
    if allowed.contains(&session.state) {
        return refuse_if(now >= session.deadline, timers::lapse_in_words(session.state));
    }
    Err(Refusal::conflict(match session.state {
        State::Requested => "This request is still waiting for approval.",
        State::Approved => "This request has been approved already, and has not been started.",
        State::Starting => "This session is starting.",
        State::Active => "This session is running already.",
        State::Ended => "This session has ended.",
    }))
}

/// Takes one step, and says what happened.
pub fn apply(session: &mut Session, step: Step, times: &Times, now: Time) -> Result<Vec<Event>, Refusal> {
    if let Some((actor, action)) = step.taken_by() {
        check(actor, session, action, now)?;
    }
    let taker = step.taken_by().map(|(actor, _)| actor.person.clone());
    let kinds = match step {
        Step::Approve { .. } if session.signing.is_some() => return Err(unsigned()),
        Step::Approve { by, note, keep_pod } => {
            let note = request::text("note", note.as_deref())?;
            approve(session, Approval { by: by.person, at: now, note, keep_pod }, times)?
        }
        Step::ApproveSigned { by, note, keep_pod, signed } => {
            let (note, mut approved) = (request::text("note", note.as_deref())?, session.clone());
            let kinds = approve(&mut approved, Approval { by: by.person, at: now, note, keep_pod }, times)?;
            add_signature(&mut approved, *signed, times, now)?;
            *session = approved;
            kinds
        }
        Step::Deny { by, note } => {
            end(session, EndReason::Denied, request::text("note", note.as_deref())?, Some(by.person), now)
        }
        Step::Start { target, tier, debug, .. } => {
            check_target(session, &target, tier)?;
            start::start(session, *target, debug, times, now)
        }
        Step::Activate => {
            in_state(session, &[State::Starting], now)?;
            (session.state, session.active_at) = (State::Active, Some(now));
            vec![EventKind::Active]
        }
        Step::Extend { .. } => {
            let extended = session.deadline.plus_seconds(EXTENSION_MINUTES * times.minute);
            session.deadline = extended.min(session.hard_deadline.unwrap_or(session.deadline));
            session.extended = true;
            vec![EventKind::Extended]
        }
        Step::Invite { invitee, .. } => {
            access::may_be_invited(&invitee, session)?;
            session.invited.push(invitee.person);
            vec![EventKind::Invited]
        }
        Step::Cancel { .. } if session.is_running() => {
            return Err(Refusal::conflict(
                "This session has started, so it can no longer be cancelled. End it instead.",
            ));
        }
        Step::End { by, .. } | Step::Cancel { by, .. } if cancels_retry(&by, session) => {
            session.retry_cancelled = true;
            vec![EventKind::RetryCancelled]
        }
        Step::End { by, note } | Step::Cancel { by, note } => {
            let withdrawn = session.started_at.is_none() && by.person.is(&session.requester);
            let reason = if withdrawn { EndReason::Withdrawn } else { EndReason::EndedByPerson };
            end(session, reason, request::text("note", note.as_deref())?, Some(by.person), now)
        }
        // The first ending is the true one, and whatever follows is its consequence.
        Step::Finish(_) if session.state == State::Ended => Vec::new(),
        Step::Finish(Ending { reason, detail }) => end(session, reason, detail, None, now),
        Step::CleanUp { notes, done, critical, pod_left } => {
            refuse_if(session.state != State::Ended, "A session is cleaned up after it has ended.")?;
            add_cleanup_notes(session, notes, now);
            clean_up(session, done, critical, pod_left)
        }
        Step::Review { by, note, verdict } => {
            let verdict = verdict.ok_or_else(|| Refusal::invalid("verdict", "must be justified or unjustified"))?;
            let note = request::text("note", note.as_deref())?
                .ok_or_else(|| Refusal::invalid("note", "say what you found"))?;
            session.review.get_or_insert_with(|| Review { voluntary: true, ..Review::default() }).outcome =
                Some(ReviewOutcome { by: by.person, at: now, verdict, note });
            vec![EventKind::Reviewed]
        }
        Step::Restrict { by, reason } => {
            let reason = request::text("reason", reason.as_deref())?
                .ok_or_else(|| Refusal::invalid("reason", "say why the recording should be restricted"))?;
            session.restriction = Some(Restriction { by: by.person, at: now, reason });
            vec![EventKind::Restricted]
        }
        Step::Tick => timers::fire(session, times, now),
    };
    Ok(kinds.into_iter().map(|kind| Event { kind, by: taker.clone(), at: now }).collect())
}

fn approve(session: &mut Session, approval: Approval, times: &Times) -> Result<Vec<EventKind>, Refusal> {
    if approval.keep_pod && session.options.mode != Mode::Live {
        return Err(Refusal::invalid("keep_pod", "a copy never recycles the app's pod, so there is nothing to waive"));
    }
    // Where the request asked for it, its reason is the reason.
    if approval.keep_pod && approval.note.is_none() && !session.options.keep_pod {
        return Err(Refusal::invalid("note", "say why the pod should be kept"));
    }
    session.state = State::Approved;
    session.deadline = approval.at.plus_seconds(times.approval_expiry);
    if approval.keep_pod || session.options.keep_pod {
        session.exposure = exposure::describe_session(session, Some(approval.keep_pod));
    }
    session.approval = Some(approval);
    Ok(vec![EventKind::Approved])
}

fn end(
    session: &mut Session,
    reason: EndReason,
    detail: Option<String>,
    by: Option<Person>,
    now: Time,
) -> Vec<EventKind> {
    let started = session.started_at.is_some();
    session.state = State::Ended;
    session.ended_at = Some(now);
    session.end_reason = Some(reason);
    session.end_detail = detail;
    session.ended_by = by;
    session.cleanup.done = !started;
    let kind = match reason {
        EndReason::Denied => EventKind::Denied,
        EndReason::Expired if !started => EventKind::Expired,
        _ => EventKind::Ended,
    };
    [kind].into_iter().chain(session.is_review_due().then_some(EventKind::ReviewDue)).collect()
}

fn add_cleanup_notes(session: &mut Session, texts: Vec<String>, now: Time) {
    let notes = &mut session.cleanup.notes;
    for text in texts {
        if !notes.iter().any(|note| note.text == text) {
            // The last note says how it came out, so it is the one before that makes room.
            notes.truncate(MAX_CLEANUP_NOTES - 1);
            notes.push(CleanupNote { at: now, text });
        }
    }
}

fn clean_up(session: &mut Session, done: bool, critical: bool, pod_left: bool) -> Vec<EventKind> {
    let cleanup = &mut session.cleanup;
    if cleanup.done {
        return Vec::new();
    }
    let alert = critical && !cleanup.critical;
    cleanup.critical = !done && (critical || cleanup.critical);
    cleanup.pod_left = done && pod_left;
    cleanup.done = done;
    [(alert, EventKind::CleanupAlert), (done, EventKind::CleanedUp), (cleanup.pod_left, EventKind::PodLeft)]
        .into_iter()
        .filter_map(|(happened, kind)| happened.then_some(kind))
        .collect()
}

#[cfg(test)]
mod tests;
