//! What each kind of entry says, before it has a place in the chain.

use std::collections::BTreeMap;

use super::{
    ClientKind,
    Severity::{self, Critical, Info, Warning},
};
use crate::{
    cleanup,
    event::{Event, EventKind},
    limits::MAX_TEXT_CHARS,
    notice::Notice,
    person::Person,
    session::{Download, EndReason, Session, Verdict},
    time::Time,
};

/// No name in Kubernetes is longer.
const MAX_NAME_CHARS: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Draft {
    pub(super) action: String,
    pub(super) severity: Severity,
    pub(super) by: Option<Person>,
    pub(super) session: Option<String>,
    pub(super) app: Option<String>,
    pub(super) summary: String,
    pub(super) note: Option<String>,
    pub(super) details: BTreeMap<String, String>,
}

/// The ways of seeing what was on a session's screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Play,
    Watch,
    /// Of the evidence file.
    Download,
    SaveCast,
    SaveTranscript,
}

impl Draft {
    /// `action` is `area.what`. The areas `session`, `evidence` and `app` put an entry into its app's activity feed.
    pub fn new(action: impl Into<String>, severity: Severity, summary: impl AsRef<str>) -> Self {
        let (action, summary) = (action.into(), clip(summary.as_ref()));
        Self { action, severity, by: None, session: None, app: None, summary, note: None, details: BTreeMap::new() }
    }

    pub fn by(self, person: &Person) -> Self {
        Self { by: Some(person.clone()), ..self }
    }

    /// Names the client that acted, unless the entry names one already or is of no person.
    pub fn via(self, client: Option<ClientKind>) -> Self {
        let client = client.filter(|_| self.by.is_some() && !self.details.contains_key("client"));
        self.optional_detail("client", client.map(wire_name))
    }

    pub fn on(self, session: &Session) -> Self {
        Self { session: Some(session.id.clone()), ..self.in_app(&session.app) }
    }

    /// The name may come straight from a URL, and goes into an index.
    pub fn in_app(self, app: &str) -> Self {
        Self { app: Some(app.chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS).collect()), ..self }
    }

    pub fn note(self, note: Option<&str>) -> Self {
        Self { note: note.map(clip), ..self }
    }

    pub fn detail(mut self, key: &str, value: impl ToString) -> Self {
        self.details.insert(key.into(), clip(&value.to_string()));
        self
    }

    fn optional_detail(self, key: &str, value: Option<impl ToString>) -> Self {
        value.into_iter().fold(self, |draft, value| draft.detail(key, value))
    }

    /// `attempt` is a verb such as `approve`, or several words joined by `_`.
    pub fn refusal(person: &Person, attempt: &str, why: impl ToString) -> Self {
        let summary = format!("{} was refused: {}", person.name, attempt.replace('_', " "));
        Self::new(format!("refused.{attempt}"), Warning, summary).by(person).note(Some(&why.to_string()))
    }

    /// `groups` are what the identity provider sent, and so what the person's rights come from.
    pub fn signed_in(person: &Person, groups: &[String], until: Time) -> Self {
        let draft = Self::new("person.signed_in", Info, format!("{} signed in", person.name)).by(person);
        draft.detail("groups", groups.join(", ")).detail("until", until)
    }

    pub fn signed_out(person: &Person) -> Self {
        Self::new("person.signed_out", Info, format!("{} signed out", person.name)).by(person)
    }

    pub fn is_refusal(&self) -> bool {
        self.action.starts_with("refused.")
    }

    pub fn undelivered(notice: &Notice, channel: &str, cause: &str) -> Self {
        let draft = Self::new("notice.undelivered", Warning, format!("A notice did not reach the {channel} channel"));
        let draft = draft.in_app(&notice.app).note(Some(cause)).detail("channel", channel);
        Self { session: Some(notice.session.clone()), ..draft.detail("kind", wire_name(notice.kind)) }
    }

    pub fn access(person: &Person, session: &Session, access: Access) -> Self {
        let (action, did, file) = match access {
            Access::Play => ("access.played", "played the recording", None),
            Access::Watch => ("access.watched", "watched the session live", None),
            Access::Download => ("access.downloaded", "downloaded the evidence", Some("evidence")),
            Access::SaveCast => ("access.downloaded", "downloaded the cast", Some("cast")),
            Access::SaveTranscript => ("access.downloaded", "downloaded the transcript", Some("transcript")),
        };
        let draft = Self::new(action, Info, format!("{} {did}", person.name));
        draft.by(person).on(session).detail("sensitive", session.is_sensitive()).optional_detail("file", file)
    }

    /// `previous` means the log of the container's run before this one.
    pub fn logs_read(person: &Person, session: &Session, pod: &str, container: &str, previous: bool) -> Self {
        let log = if previous { "previous log" } else { "log" };
        let summary = format!("{} read the {log} of {container} in {pod}", person.name);
        let draft = Self::new("access.logs_read", Info, summary).by(person).on(session);
        draft.detail("pod", pod).detail("container", container).detail("previous", previous)
    }

    pub fn download_started(session: &Session, path: &str) -> Self {
        let summary = format!("{} began to download {path}", session.requester.name);
        Self::new("download.started", Info, summary).by(&session.requester).on(session).detail("path", path)
    }

    pub fn download_ended(session: &Session, download: &Download) -> Self {
        let Download { path, bytes, sha256, complete, problem, .. } = download;
        let who = &session.requester.name;
        let draft = if *complete {
            Self::new("download.ended", Info, format!("{who} downloaded {path}"))
        } else {
            Self::new("download.ended", Warning, format!("{who}'s download of {path} broke off"))
        };
        (draft.by(&session.requester).on(session).note(problem.as_deref()))
            .detail("path", path)
            .detail("bytes", bytes)
            .detail("sha256", sha256)
            .detail("complete", complete)
    }

    /// The requester can do this once for each command, so it is not one of the session's steps.
    pub fn idle_postponed(session: &Session) -> Self {
        let summary = format!("{} put off the idle limit while a command runs", session.requester.name);
        Self::new("terminal.idle_postponed", Info, summary).by(&session.requester).on(session)
    }

    /// `session` is as it stands after the event.
    pub fn of_event(session: &Session, event: &Event) -> Self {
        let who = event.by.as_ref().map_or("Tower", |person| &person.name);
        let place = format!("{} in {}", session.app, session.env);
        let step = |action: &str, severity, summary: &str| Self::new(format!("session.{action}"), severity, summary);
        let request = |action, severity, did| step(action, severity, &format!("{who} {did} {place}")).request(session);
        let draft = match event.kind {
            EventKind::Opened | EventKind::ApprovalNeeded => request("requested", Info, "requested access to"),
            EventKind::ApprovalReminded => step("approval_reminded", Info, "The approvers were reminded"),
            EventKind::GlassBroken => request("glass_broken", Critical, "broke the glass on"),
            EventKind::Approved => step("approved", Info, &format!("{who} approved the request"))
                .note(session.approval.as_ref().and_then(|approval| approval.note.as_deref()))
                .detail("keep_pod", session.keeps_pod())
                .passkey(session),
            EventKind::Denied => {
                step("denied", Info, &format!("{who} denied the request")).note(session.end_detail.as_deref())
            }
            EventKind::Expired if session.approval.is_some() => step("expired", Info, "The approval lapsed"),
            EventKind::Expired => step("expired", Info, "The request expired"),
            EventKind::Retried => request("retried", Info, "tried again, under the same approval, to reach")
                .optional_detail("retry_of", session.retry_of.as_ref())
                .optional_detail("approver", session.approver().map(Person::key)),
            EventKind::RetryCancelled => step("retry_cancelled", Info, &format!("{who} took the approval back")),
            EventKind::Starting => {
                step("starting", Info, &format!("{who} started the session")).target(session).passkey(session)
            }
            EventKind::Active => step("active", Info, "The shell opened"),
            EventKind::Extended => {
                step("extended", Info, &format!("{who} extended the session")).detail("until", session.deadline)
            }
            EventKind::Invited => {
                step("invited", Info, &format!("{who} invited {} to watch", session.last_invited_name()))
                    .optional_detail("invitee", session.invited.last().map(Person::key))
            }
            EventKind::Ended => Self::ending(session, who),
            EventKind::ReviewDue => step("review_due", Info, "The session is ready for its review"),
            EventKind::ReviewReminded => step("review_reminded", Warning, "The reviewers were reminded"),
            EventKind::ReviewEscalated => {
                step("review_escalated", Warning, "The review was escalated to admins and fallback reviewers")
            }
            EventKind::Reviewed => Self::review(session, who),
            EventKind::Restricted => step("restricted", Warning, &format!("{who} restricted the recording"))
                .note(session.restriction.as_ref().map(|restriction| restriction.reason.as_str())),
            EventKind::CleanupAlert => {
                step("cleanup_alert", Critical, "The shell may still be running").note(cleanup::why_pod_stays(session))
            }
            EventKind::CleanedUp => step("cleaned_up", Info, "The cleanup finished"),
            EventKind::PodLeft => {
                step("pod_left", Warning, &format!("The pod {} was left with its debug container", session.target.name))
            }
        };
        Self { by: event.by.clone(), ..draft.on(session) }
    }

    fn passkey(self, session: &Session) -> Self {
        let signed = session.signing.as_ref().and_then(|signing| signing.signed.as_ref());
        self.optional_detail("passkey", signed.map(|signed| &signed.passkey.public_key))
    }

    fn request(self, session: &Session) -> Self {
        (self.target(session).note(Some(&session.reason)))
            .detail("tier", session.tier.as_str())
            .detail("mode", session.options.mode.as_str())
            .detail("minutes", session.minutes)
            .detail("hold", session.options.hold)
            .detail("process_access", session.options.process_access)
            .detail("volume_access", session.options.volume_access)
            .detail("debug_image", &session.image)
            .optional_detail("ticket", session.ticket.as_ref())
            .optional_detail("toolbox", session.toolbox.as_ref())
            .optional_detail("download_limit", session.download_limit)
            .optional_detail("keep_pod", session.options.keep_pod.then_some(true))
            .optional_detail("user", session.options.user)
            .optional_detail("group", session.options.group)
    }

    fn target(self, session: &Session) -> Self {
        (self.detail("cluster", &session.cluster))
            .detail("namespace", &session.namespace)
            .detail("pod", &session.target.name)
            .detail("pod_uid", &session.target.uid)
            .detail("container", &session.container)
            .optional_detail("replaced_pod", session.replaced_pod.as_ref())
    }

    fn ending(session: &Session, who: &str) -> Self {
        use EndReason::*;
        let summary = match session.end_reason {
            Some(Withdrawn) => format!("{who} withdrew the request"),
            Some(EndedByPerson) if session.started_at.is_none() => format!("{who} cancelled the request"),
            Some(EndedByPerson) | None => format!("{who} ended the session"),
            Some(reason) => format!("The session ended: {}", reason.title().to_lowercase()),
        };
        let faulty = matches!(session.end_reason, Some(GrantGone | SupervisorLost | RecordingFailed | FailedToStart));
        Self::new("session.ended", if faulty { Warning } else { Info }, summary)
            .note(session.end_detail.as_deref())
            .detail("end_reason", wire_name(session.end_reason))
    }

    fn review(session: &Session, who: &str) -> Self {
        let outcome = session.review.as_ref().and_then(|review| review.outcome.as_ref());
        let verdict = outcome.map(|outcome| outcome.verdict);
        let severity = if verdict == Some(Verdict::Unjustified) { Warning } else { Info };
        Self::new("session.reviewed", severity, format!("{who} reviewed the session: {}", wire_name(verdict)))
            .note(outcome.map(|outcome| outcome.note.as_str()))
            .detail("verdict", wire_name(verdict))
    }
}

/// An enum's variant as the API spells it; empty for `None`.
pub(crate) fn wire_name(variant: impl serde::Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(String::from)).unwrap_or_default()
}

/// The log is kept for good, so nothing that a caller sends may make an entry large.
fn clip(text: &str) -> String {
    text.chars().take(MAX_TEXT_CHARS).collect()
}
