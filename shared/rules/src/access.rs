//! Who may do what. Whether a session's state allows it is [`crate::lifecycle`]'s question.

mod scope;

pub use scope::{Reach, Scope};

use crate::{
    api::Environment,
    ownership::Resource,
    person::{Actor, Person},
    refusal::Refusal,
    rights::Right,
    session::Session,
};

const NO_REQUEST: &str = "Only the app's owners and admins, and groups given that right, can request access.";
const NO_GLASS: &str = "Only admins, and groups given that right, can break the glass.";
const NO_APP: &str = "Only the app's owners, admins and auditors, and groups given a right over it, can see this.";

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
    /// Make the recording sensitive.
    Restrict,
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
            Action::Restrict => "restrict",
        }
    }
}

fn require(allowed: bool, otherwise: &str) -> Result<(), Refusal> {
    if allowed { Ok(()) } else { Err(Refusal::forbidden(otherwise)) }
}

/// Whether they have a right, through a role, as an owner, or from the config's `[[rights]]`.
pub fn has(actor: &Actor, right: Right, resource: &Resource<'_>) -> bool {
    let by_default = match right {
        Right::Request | Right::Approve => actor.owns_any(&resource.teams),
        Right::Review => actor.owns_any(&resource.teams) || actor.fallback_reviewer,
        Right::BreakGlass | Right::PlaySensitive => false,
    };
    actor.admin || by_default || is_given(actor, resource, |held| held == right)
}

fn is_given(actor: &Actor, resource: &Resource<'_>, wanted: impl Fn(Right) -> bool) -> bool {
    actor.rights.iter().any(|held| wanted(held.right) && held.covers(resource.app, resource.tier))
}

/// Someone who has the right elsewhere is also told that it does not reach this far.
fn require_right(actor: &Actor, right: Right, resource: &Resource<'_>, otherwise: &str) -> Result<(), Refusal> {
    let allowed = has(actor, right, resource);
    if allowed || actor.rights.iter().all(|held| held.right != right) {
        return require(allowed, otherwise);
    }
    let (verb, app, tier) = (right.verb(), resource.app, resource.tier.title());
    Err(Refusal::forbidden(format!("{otherwise} Your right to {verb} does not cover {app} on {tier}.")))
}

/// Whether they may open a session: by a request, or by breaking the glass.
pub fn may_open(actor: &Actor, resource: &Resource<'_>, glass_broken: bool) -> Result<(), Refusal> {
    let breaks_glass_somewhere = actor.rights.iter().any(|held| held.right == Right::BreakGlass);
    if !(glass_broken && breaks_glass_somewhere) {
        require_right(actor, Right::Request, resource, NO_REQUEST)?;
    }
    if glass_broken { require_right(actor, Right::BreakGlass, resource, NO_GLASS) } else { Ok(()) }
}

/// [`may_open`] on at least one of an environment's workloads, for when the pod is not known.
pub fn may_open_in(actor: &Actor, environment: &Environment, glass_broken: bool) -> Result<(), Refusal> {
    let allowed = environment.resources().any(|resource| may_open(actor, &resource, glass_broken).is_ok());
    if allowed { Ok(()) } else { may_open(actor, &environment.resource(), glass_broken) }
}

/// [`may_open`] by roles and one owning team alone.
pub fn may_request(actor: &Actor, team: Option<&str>, glass_broken: bool) -> Result<(), Refusal> {
    require(actor.admin || actor.owns(team), NO_REQUEST)?;
    require(actor.admin || !glass_broken, NO_GLASS)
}

/// [`sees_pods`] by roles and one owning team alone.
pub fn may_see_app(actor: &Actor, team: Option<&str>) -> Result<(), Refusal> {
    require(sees_everything(actor) || actor.owns(team), NO_APP)
}

pub fn sees_pods(actor: &Actor, resource: &Resource<'_>) -> bool {
    sees_everything(actor) || actor.owns_any(&resource.teams) || is_given(actor, resource, Right::shows_pods)
}

/// Whether they see any of its pods.
pub fn sees_environment(actor: &Actor, environment: &Environment) -> bool {
    environment.resources().any(|resource| sees_pods(actor, &resource))
}

/// Whether they may open a page about these environments. It shows only the pods and the sessions that they may see,
/// so a right over any part is enough.
pub fn may_see_any(actor: &Actor, environments: &[Environment]) -> Result<(), Refusal> {
    let has_a_part = |one: &Environment| sees_environment(actor, one) || is_given(actor, &one.resource(), |_| true);
    require(environments.iter().any(has_a_part), NO_APP)
}

/// Whether they may see every record, the audit log and the health of the installation.
pub fn sees_everything(actor: &Actor) -> bool {
    actor.admin || actor.auditor
}

pub fn may(actor: &Actor, session: &Session, action: Action) -> Result<(), Refusal> {
    let me = &actor.person;
    let requester = me.is(&session.requester);
    let approver = session.approver().is_some_and(|approver| me.is(approver));
    let resource = &session.resource();
    let owner = actor.owns_any(&resource.teams);
    let someone_else = me.is_someone_else_than(&session.requester);
    require(!me.is_service() || action == Action::See, "Only a person can do this, and not a service token.")?;
    match action {
        Action::See => require(
            requester
                || owner
                || sees_everything(actor)
                || is_given(actor, resource, Right::shows_sessions)
                || (session.required_review().is_some() && actor.fallback_reviewer),
            "Only the app's owners, admins, auditors, its reviewers and groups given a right over it can see this session.",
        ),
        Action::Approve | Action::Deny => {
            require_right(
                actor,
                Right::Approve,
                resource,
                "Only the app's owners and admins, and groups given that right, can approve or deny a request.",
            )?;
            require(someone_else, "You can't approve or deny your own request. It needs someone else.")
        }
        Action::Start | Action::Extend | Action::Type => {
            require(requester, "Only the requester can start, extend or type in a session.")?;
            // Someone who has left the team since they asked has lost the right that they asked with.
            may_open(actor, resource, session.glass_broken)
        }
        Action::ReadLogs | Action::Download | Action::Invite => {
            require(requester, "Only the requester can read a session's logs, download from it or invite to it.")?;
            may_open(actor, resource, session.glass_broken)?;
            require(
                action != Action::Download || session.options.download,
                "This session was requested without the download option. Request again with it.",
            )
        }
        Action::End => require(
            requester || has(actor, Right::Approve, resource),
            "Only the requester, the app's owners, admins and groups given the right to approve can end this.",
        ),
        Action::Watch => require(
            approver || actor.admin || (is_invited(me, session) && owner),
            "Only this session's approver and admins can watch it, and owners whom the requester invites.",
        ),
        Action::Review => {
            require_right(
                actor,
                Right::Review,
                resource,
                "Only owners, admins and fallback reviewers, and groups given that right, can review.",
            )?;
            require(someone_else, "You can't review your own session. It needs someone else.")?;
            require(
                session.required_review().is_some() || may(actor, session, Action::Play).is_ok(),
                "Only those who can play this recording can review it, since no review is due.",
            )
        }
        Action::Restrict => {
            require(requester || actor.admin, "Only the requester and admins can restrict a recording.")
        }
        Action::Play if session.is_sensitive() => require(
            requester || approver || has(actor, Right::PlaySensitive, resource) || is_reviewer(actor, session),
            "This recording is sensitive. Only its requester, its approver, its reviewer and admins, and groups given that right, can play it.",
        ),
        Action::Play => may(actor, session, Action::See),
    }
}

/// Whether the requester can invite this person to watch: another owner of the app, who is not invited yet.
pub fn may_be_invited(invitee: &Actor, session: &Session) -> Result<(), Refusal> {
    if !invitee.owns_any(&session.teams()) || !invitee.person.is_someone_else_than(&session.requester) {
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

/// The one who did a required review or, while the review is due, anyone who could.
fn is_reviewer(actor: &Actor, session: &Session) -> bool {
    session.required_review().is_some_and(|review| match &review.outcome {
        Some(outcome) => actor.person.is(&outcome.by),
        None => may(actor, session, Action::Review).is_ok(),
    })
}

#[cfg(test)]
mod rights_tests;
#[cfg(test)]
mod tests;
