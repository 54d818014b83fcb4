//! Who may do what. Whether a session's state allows it is [`crate::lifecycle`]'s question.

use crate::{person::Actor, refusal::Refusal, session::Session};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// See the record.
    See,
    Approve,
    Deny,
    Start,
    Extend,
    Type,
    /// End it, or cancel it before Start.
    End,
    Watch,
    Review,
    /// Play or download the recording.
    Play,
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Action::See => "see",
            Action::Approve => "approve",
            Action::Deny => "deny",
            Action::Start => "start",
            Action::Extend => "extend",
            Action::Type => "type",
            Action::End => "end",
            Action::Watch => "watch",
            Action::Review => "review",
            Action::Play => "play",
        }
    }
}

fn require(allowed: bool, otherwise: &str) -> Result<(), Refusal> {
    if allowed { Ok(()) } else { Err(Refusal::forbidden(otherwise)) }
}

/// `team` is the team that owns the app.
pub fn may_request(actor: &Actor, team: Option<&str>, glass_broken: bool) -> Result<(), Refusal> {
    require(actor.admin || actor.owns(team), "Only the app's owners and admins can request access.")?;
    require(actor.admin || !glass_broken, "Only admins can break the glass.")
}

/// Whether they may see an app's pods and activity.
pub fn may_see_app(actor: &Actor, team: Option<&str>) -> Result<(), Refusal> {
    require(sees_everything(actor) || actor.owns(team), "Only the app's owners, admins and auditors can see this.")
}

/// Whether they may see every record, the audit log and the health of the installation.
pub fn sees_everything(actor: &Actor) -> bool {
    actor.admin || actor.auditor
}

pub fn may(actor: &Actor, session: &Session, action: Action) -> Result<(), Refusal> {
    let me = &actor.person;
    let requester = me.is(&session.requester);
    let approver = session.approver().is_some_and(|approver| me.is(approver));
    let in_charge = actor.admin || actor.owns(session.team.as_deref());
    let someone_else = me.is_someone_else_than(&session.requester);
    match action {
        Action::See => require(
            requester || in_charge || actor.auditor || (session.review.is_some() && actor.fallback_reviewer),
            "Only the app's owners, admins, auditors and its reviewers can see this session.",
        ),
        Action::Approve | Action::Deny => {
            require(in_charge, "Only the app's owners and admins can answer a request.")?;
            require(someone_else, "You can't answer your own request. It needs someone else.")
        }
        Action::Start | Action::Extend | Action::Type => {
            require(requester, "Only the requester can start, extend or type in a session.")?;
            // Someone who has left the team since they asked has lost the right that they asked with.
            may_request(actor, session.team.as_deref(), session.glass_broken)
        }
        Action::End => require(requester || in_charge, "Only the requester, the app's owners and admins can end this."),
        Action::Watch => require(approver || actor.admin, "Only this session's approver and admins can watch it."),
        Action::Review => {
            require(in_charge || actor.fallback_reviewer, "Only owners, admins and fallback reviewers can review.")?;
            require(someone_else, "You can't review your own session. It needs someone else.")
        }
        Action::Play if session.is_sensitive() => require(
            requester || approver || actor.admin || is_reviewer(actor, session),
            "This recording is sensitive. Only its requester, its approver, its reviewer and admins can play it.",
        ),
        Action::Play => may(actor, session, Action::See),
    }
}

/// The one who reviewed it or, while the review is due, anyone who could.
fn is_reviewer(actor: &Actor, session: &Session) -> bool {
    session.review.as_ref().is_some_and(|review| match &review.outcome {
        Some(outcome) => actor.person.is(&outcome.by),
        None => may(actor, session, Action::Review).is_ok(),
    })
}

#[cfg(test)]
mod tests;
