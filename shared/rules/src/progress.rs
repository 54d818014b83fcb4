//! What has become of a request, for someone who last saw it earlier: in a notice, or in a form that is still open.

use crate::{
    ending, lifecycle,
    session::{EndReason, Session, State, Verdict},
};

/// The latest step in a word or two, and in a sentence that names who took it.
pub fn latest(session: &Session) -> (&'static str, String) {
    let requester = &session.requester.name;
    match (session.state, session.approver()) {
        (State::Requested, _) => ("Needs approval", "The request waits for approval.".into()),
        (State::Approved, Some(approver)) => ("Approved", format!("{} approved the request.", approver.name)),
        (State::Ended, _) if session.retried_as.is_some() => {
            ("Started again", format!("The first start gave no shell, and {requester} has started again."))
        }
        (State::Ended, _) if session.retry_cancelled => {
            ("Cancelled", "The start gave no shell, and the approval was then taken back.".into())
        }
        (State::Ended, _) => {
            let cancelled = session.end_reason == Some(EndReason::EndedByPerson) && session.started_at.is_none();
            let label = if cancelled { "Cancelled" } else { session.end_reason.map_or("Ended", EndReason::title) };
            (label, ending::in_words(session).unwrap_or_default().0)
        }
        (_, Some(approver)) => {
            ("Started", format!("{requester} has started the session, which {} approved.", approver.name))
        }
        (_, None) => ("Started", format!("{requester} has started the session.")),
    }
}

/// Who reviewed it, and their verdict.
pub fn review(session: &Session) -> Option<String> {
    let outcome = session.review.as_ref()?.outcome.as_ref()?;
    let verdict = if outcome.verdict == Verdict::Justified { "justified" } else { "unjustified" };
    Some(format!("{} reviewed the session, and found it {verdict}.", outcome.by.name))
}

/// A form that someone else's step, or a timer, can make pointless while it is being filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Approve or deny.
    Decision,
    /// Withdraw or cancel, before Start.
    Cancel,
    End,
    Review,
    Restrict,
}

impl Form {
    pub const ALL: [Self; 5] = [Self::Decision, Self::Cancel, Self::End, Self::Review, Self::Restrict];

    /// Whether the session has moved past this form, for good.
    pub fn is_overtaken(self, session: &Session) -> bool {
        match self {
            Self::Decision => session.state != State::Requested,
            Self::Cancel => session.state == State::Ended || session.started_at.is_some(),
            Self::End => session.state == State::Ended,
            Self::Review => session.review.as_ref().is_some_and(|review| review.outcome.is_some()),
            Self::Restrict => session.restriction.is_some(),
        }
    }

    /// What to tell someone whose form was overtaken. `None` if they lost nothing: they wrote no note, and what they
    /// wanted has happened.
    pub fn loss(self, session: &Session, has_note: bool) -> Option<String> {
        let is_over =
            session.state == State::Ended && session.retried_as.is_none() && !lifecycle::left_approval_unspent(session);
        // The page says how the session ended, and who restricted it.
        let (what, why) = match self {
            Self::Decision if is_over => ("decision", "The request had ended by then.".into()),
            Self::Decision => ("decision", latest(session).1),
            Self::Cancel if !is_over => ("cancellation", latest(session).1),
            Self::Cancel | Self::End if has_note => ("note", "It had ended by then.".into()),
            Self::Restrict if has_note => ("reason", "The recording had been restricted by then.".into()),
            Self::Cancel | Self::End | Self::Restrict => return None,
            Self::Review => ("review", review(session)? + " A session has only one review."),
        };
        Some(format!("Your {what} was not saved. {why}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        ending::Ending,
        fixtures::{actor, at, pod, request, session, start},
        lifecycle::Step,
        limits::Times,
        tier::Tier,
    };

    #[test]
    fn whoever_is_overtaken_is_told_by_what() {
        let mut session = session("owner", Tier::Flight, request());
        let mut losses_after = |step| {
            lifecycle::apply(&mut session, step, &Times::default(), at(1)).unwrap();
            let overtaken = Form::ALL.into_iter().filter(|form| form.is_overtaken(&session));
            overtaken.filter_map(|form| form.loss(&session, false)).collect::<Vec<_>>()
        };
        let approve = Step::Approve { by: actor("admin"), note: None, keep_pod: false };
        assert_eq!(losses_after(approve), ["Your decision was not saved. admin approved the request."]);
        assert_eq!(
            losses_after(start("owner", pod("api-1"), Tier::Flight))[1],
            "Your cancellation was not saved. owner has started the session, which admin approved."
        );
        // The approval is unspent, so a cancellation still has something to take back.
        let failed = losses_after(Step::Finish(Ending::new(EndReason::FailedToStart, "No image")));
        assert_eq!(failed[1], "Your cancellation was not saved. The session failed to start.");
        let taken_back = losses_after(Step::End { by: actor("admin"), note: None });
        assert_eq!(taken_back, ["Your decision was not saved. The request had ended by then."]);
        assert_eq!(Form::End.loss(&session, true).unwrap(), "Your note was not saved. It had ended by then.");
    }
}
