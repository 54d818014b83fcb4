//! Notifications: which events make one, and what each says.

mod audience;
mod inbox;
pub mod retry;
pub mod routing;
#[cfg(test)]
mod tests;

pub use audience::{Audience, Role};
pub use inbox::{Inbox, InboxItem, MarkRead, outdates_notices};
use serde::{Deserialize, Serialize};

use crate::{
    audit::Severity,
    cleanup,
    event::{Event, EventKind},
    exposure,
    request::Mode,
    session::{EndReason, Session, Verdict},
    time::Time,
};

/// The version of the stored form of [`Notice`] and [`Audience`].
pub const FORMAT: u32 = 1;
/// The inbox is for what is current. The audit log is the record.
pub const INBOX_DAYS: u32 = 30;
pub const INBOX_ITEMS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    ApprovalNeeded,
    Approved,
    Denied,
    Expired,
    GlassBroken,
    ReviewDue,
    ReviewReminded,
    ReviewEscalated,
    Reviewed,
    PodLeft,
    CleanupAlert,
    Invited,
    ApprovalReminded,
    /// Someone else cancelled the request, or took its approval back.
    Cancelled,
    /// Someone else ended the session.
    Ended,
}

/// Every text here is plain, and may hold anything that a person typed. Each channel has to keep it text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Notice {
    pub kind: NoticeKind,
    pub severity: Severity,
    pub at: Time,
    pub session: String,
    pub app: String,
    pub env: String,
    pub title: String,
    pub body: String,
    /// The reason or the note that came with it.
    pub quote: Option<String>,
    /// The page that it is about, from the root of Tower's URL.
    pub path: String,
}

impl NoticeKind {
    /// `None` for the steps that only the audit log records, and for an ending, whose notice depends on its session.
    pub fn of_event(kind: EventKind) -> Option<Self> {
        use EventKind::*;
        Some(match kind {
            ApprovalNeeded => Self::ApprovalNeeded,
            ApprovalReminded => Self::ApprovalReminded,
            Approved => Self::Approved,
            Denied => Self::Denied,
            Expired => Self::Expired,
            GlassBroken => Self::GlassBroken,
            ReviewDue => Self::ReviewDue,
            ReviewReminded => Self::ReviewReminded,
            ReviewEscalated => Self::ReviewEscalated,
            Reviewed => Self::Reviewed,
            PodLeft => Self::PodLeft,
            CleanupAlert => Self::CleanupAlert,
            Invited => Self::Invited,
            RetryCancelled => Self::Cancelled,
            Opened | Retried | Starting | Active | Extended | Ended | Restricted | CleanedUp => return None,
        })
    }

    /// The requester is told of an ending that someone else chose.
    fn of_ending(session: &Session) -> Option<Self> {
        let by_another = session.ended_by.as_ref().is_some_and(|person| !person.is(&session.requester));
        let kind = if session.started_at.is_some() { Self::Ended } else { Self::Cancelled };
        (by_another && session.end_reason == Some(EndReason::EndedByPerson)).then_some(kind)
    }

    fn severity(self, session: &Session) -> Severity {
        match self {
            Self::GlassBroken | Self::CleanupAlert => Severity::Critical,
            Self::ApprovalNeeded | Self::ApprovalReminded => Severity::Warning,
            Self::ReviewReminded | Self::ReviewEscalated | Self::PodLeft => Severity::Warning,
            Self::Reviewed if is_unjustified(session) => Severity::Warning,
            Self::Approved | Self::Denied | Self::Expired | Self::Cancelled | Self::Ended => Severity::Info,
            Self::ReviewDue | Self::Reviewed | Self::Invited => Severity::Info,
        }
    }
}

impl Notice {
    /// `session` is as it stands after the event.
    pub fn of_event(session: &Session, event: &Event) -> Option<Self> {
        let kind = match event.kind {
            EventKind::Ended => NoticeKind::of_ending(session),
            other => NoticeKind::of_event(other),
        }?;
        let (title, body, quote) = words(kind, session, event);
        Some(Self {
            kind,
            severity: kind.severity(session),
            at: event.at,
            session: session.id.clone(),
            app: session.app.clone(),
            env: session.env.clone(),
            title,
            body,
            quote: quote.map(String::from),
            path: format!("/sessions/{}", session.id),
        })
    }
}

/// The words never say "you", because a team's channel gets the same ones as the person concerned.
fn words<'a>(kind: NoticeKind, session: &'a Session, event: &Event) -> (String, String, Option<&'a str>) {
    let place = format!("{} in {}", session.app, session.env);
    let requester = &session.requester.name;
    let who = event.by.as_ref().map_or("Tower", |person| &person.name);
    let pod = &session.target.name;
    let asked = what_was_asked(session);
    let left = duration(event.at, session.deadline);
    let age = duration(session.requested_at, event.at);
    let reason = Some(session.reason.as_str());
    let cleanup_note = cleanup::why_pod_stays(session);
    let (to_review, judged) = match session.glass_broken {
        true => (format!("{requester} broke the glass on {place}"), "Breaking the glass"),
        false => (format!("{requester}'s session on {place}"), "The session"),
    };
    match kind {
        NoticeKind::ApprovalNeeded => (
            format!("{requester} needs approval for {place}"),
            format!("{asked}. The request expires in {left}."),
            reason,
        ),
        NoticeKind::ApprovalReminded => (
            format!("{requester} still needs approval for {place}"),
            format!("{asked}. Nobody has approved or denied it in {age}, and the request expires in {left}."),
            reason,
        ),
        NoticeKind::Approved => (
            format!("{who} approved {requester}'s request for {place}"),
            format!("The approval lapses unless the session is started within {left}."),
            session.approval.as_ref().and_then(|approval| approval.note.as_deref()),
        ),
        NoticeKind::Denied => (
            format!("{who} denied {requester}'s request for {place}"),
            format!("{asked}."),
            session.end_detail.as_deref(),
        ),
        NoticeKind::Cancelled => (
            match session.approval {
                Some(_) => format!("{who} cancelled the approval of {requester}'s request for {place}"),
                None => format!("{who} cancelled {requester}'s request for {place}"),
            },
            format!("{asked}. Another try needs a new request."),
            // After a start that gave no shell, the detail is why that failed.
            session.end_detail.as_deref().filter(|_| !session.retry_cancelled),
        ),
        NoticeKind::Ended => (
            format!("{who} ended {requester}'s session on {place}"),
            format!("{asked}."),
            session.end_detail.as_deref(),
        ),
        NoticeKind::Expired => (
            format!("{requester}'s request for {place} expired"),
            if session.needs_approval() && session.approval.is_none() {
                "Nobody approved or denied it in time.".into()
            } else {
                "The session was not started in time.".into()
            },
            None,
        ),
        NoticeKind::GlassBroken => (
            format!("{requester} broke the glass on {place}"),
            format!("{asked}, without approval. Someone else has to review it afterwards."),
            reason,
        ),
        NoticeKind::ReviewDue => (
            format!("Review due: {to_review}"),
            "The session has ended. Someone else has to say whether it was justified.".into(),
            reason,
        ),
        NoticeKind::ReviewReminded => {
            (format!("Review overdue: {to_review}"), format!("Nobody has reviewed it in {age}."), reason)
        }
        NoticeKind::ReviewEscalated => (
            format!("Review escalated: {to_review}"),
            format!("Nobody has reviewed it in {age}, so it goes to admins and the fallback reviewers too."),
            reason,
        ),
        NoticeKind::Reviewed => (
            format!("{who} reviewed {requester}'s session on {place}"),
            format!("{judged} was {}.", if is_unjustified(session) { "unjustified" } else { "justified" }),
            session.review.as_ref().and_then(|review| Some(review.outcome.as_ref()?.note.as_str())),
        ),
        NoticeKind::PodLeft => (
            format!("A pod of {place} was left with its debug container"),
            format!(
                "{requester}'s shell has stopped. Its container stays in the spec of {pod} until that is replaced."
            ),
            cleanup_note,
        ),
        NoticeKind::Invited => (
            format!("{requester} invited {} to watch a session on {place}", session.last_invited_name()),
            format!("{asked}. It ends in {left}."),
            reason,
        ),
        NoticeKind::CleanupAlert => (
            format!("A debug shell may still be running on {place}"),
            format!("{requester}'s session has ended, but its container in {pod} has not. Tower keeps trying."),
            cleanup_note,
        ),
    }
}

fn what_was_asked(session: &Session) -> String {
    let mode = match session.options.mode {
        Mode::Copy if session.options.hold => "A held copy of",
        Mode::Copy => "A copy of",
        Mode::Live => "A live session in",
    };
    let options = &session.options;
    let extras = [
        (options.process_access, "process access"),
        (options.volume_access, "volume access"),
        (options.download, "downloads"),
        (options.keep_pod, "a request to keep the pod"),
    ];
    let extras = exposure::listed(extras.into_iter().filter_map(|(asked, words)| asked.then_some(words)));
    let access = if extras.is_empty() { extras } else { format!(", with {extras}") };
    format!("{mode} {} for {} minutes{access}", session.target.name, session.minutes)
}

fn duration(from: Time, to: Time) -> String {
    match from.seconds_until(to) {
        seconds @ 7200.. => format!("{} hours", seconds / 3600),
        seconds @ 120.. => format!("{} minutes", seconds / 60),
        1 => "1 second".into(),
        seconds => format!("{seconds} seconds"),
    }
}

fn is_unjustified(session: &Session) -> bool {
    let outcome = session.review.as_ref().and_then(|review| review.outcome.as_ref());
    outcome.is_some_and(|outcome| outcome.verdict == Verdict::Unjustified)
}
