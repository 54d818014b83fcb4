//! Who may do what. Whether a session's state allows it is [`crate::lifecycle`]'s question.

use crate::{
    person::{Actor, Person},
    refusal::Refusal,
    session::Session,
};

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
    /// Read the logs of the session's pod and of its copy.
    ReadLogs,
    /// Download a file from the debug container.
    Download,
    /// Invite another owner to watch.
    Invite,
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
            Action::ReadLogs => "read_logs",
            Action::Download => "download",
            Action::Invite => "invite",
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
        Action::ReadLogs | Action::Download | Action::Invite => {
            require(requester, "Only the requester can read a session's logs, download from it or invite to it.")?;
            may_request(actor, session.team.as_deref(), session.glass_broken)?;
            require(
                action != Action::Download || session.options.download,
                "This session was requested without the download option. Request again with it.",
            )
        }
        Action::End => require(requester || in_charge, "Only the requester, the app's owners and admins can end this."),
        Action::Watch => require(
            approver || actor.admin || (is_invited(me, session) && actor.owns(session.team.as_deref())),
            "Only this session's approver and admins can watch it, and owners whom the requester invites.",
        ),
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

/// Whether the requester can invite this person to watch: another owner of the app, who is not invited yet.
pub fn may_be_invited(invitee: &Actor, session: &Session) -> Result<(), Refusal> {
    if !invitee.owns(session.team.as_deref()) || !invitee.person.is_someone_else_than(&session.requester) {
        return Err(Refusal::invalid("person", "must be another owner of this app"));
    }
    if is_invited(&invitee.person, session) {
        return Err(Refusal::conflict(format!("{} has been invited already.", invitee.person.name)));
    }
    Ok(())
}

/// Those among `known` whom the requester can invite, sorted by name.
pub fn invitees(session: &Session, known: &[Actor]) -> Vec<Person> {
    let eligible = known.iter().filter(|actor| may_be_invited(actor, session).is_ok());
    let mut people: Vec<Person> = eligible.map(|actor| actor.person.clone()).collect();
    people.sort_by_cached_key(|person| (person.name.clone(), person.key()));
    people.dedup_by(|one, other| one.is(other));
    people
}

fn is_invited(person: &Person, session: &Session) -> bool {
    session.invited.iter().any(|invited| person.is(invited))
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
