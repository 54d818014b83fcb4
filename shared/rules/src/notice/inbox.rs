//! A person's inbox. A notice is stored as it was sent, and is shown as its session stands now.

use serde::{Deserialize, Serialize};

use super::{Notice, NoticeKind};
use crate::{
    access::{self, Action},
    audit::Severity,
    cleanup,
    event::EventKind,
    person::Actor,
    progress,
    session::{Session, State},
};

/// `GET /api/v1/inbox`: the caller's latest notices, newest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Inbox {
    pub items: Vec<InboxItem>,
    /// Among `items`, also those that have an `outcome`.
    pub unread: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct InboxItem {
    /// Higher for each later notice.
    pub id: i64,
    pub read: bool,
    /// What has become of it, such as `Withdrawn`, in words for a person. The title and the body then say so too.
    #[serde(default)]
    pub outcome: Option<String>,
    /// The caller may not open the record at `path`.
    #[serde(default)]
    pub record_hidden: bool,
    #[serde(flatten)]
    pub notice: Notice,
}

/// The body of `POST /api/v1/inbox/read`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct MarkRead {
    /// At most 100. One that is not in the caller's inbox is ignored.
    pub ids: Vec<i64>,
}

impl Inbox {
    /// How many of its notices are [news](InboxItem::is_news).
    pub fn news(&self) -> usize {
        self.items.iter().filter(|item| item.is_news()).count()
    }
}

impl InboxItem {
    /// The notice as it was sent.
    pub fn new(id: i64, read: bool, notice: Notice) -> Self {
        Self { id, read, outcome: None, record_hidden: false, notice }
    }

    /// Whether it is unread and still worth attention. Broken glass is, however it came out.
    pub fn is_news(&self) -> bool {
        !self.read && (self.outcome.is_none() || self.notice.kind == NoticeKind::GlassBroken)
    }

    /// Brings it up to date with its session, and tells `reader` no more of that than they may see.
    pub fn follow(&mut self, session: &Session, reader: &Actor) {
        use NoticeKind::*;
        let notice = &mut self.notice;
        self.record_hidden = access::may(reader, session, Action::See).is_err();
        if notice.kind == PodLeft && !self.record_hidden {
            // Release 0.1.0 stored the note about the grant.
            notice.quote = cleanup::why_pod_stays(session).map(String::from);
        }
        let Some((mut label, mut body)) = outcome(notice.kind, session) else { return };
        if self.record_hidden {
            (label, body) = match session.state {
                State::Ended => ("Ended", "The session has ended.".into()),
                _ => ("Approved", "The request has been approved.".into()),
            };
        }
        if notice.kind != GlassBroken {
            let is_request = matches!(notice.kind, ApprovalNeeded | ApprovalReminded | Approved);
            let subject = if is_request { "request for" } else { "session on" };
            notice.title = format!("{}'s {subject} {} in {}", session.requester.name, notice.app, notice.env);
            notice.severity = Severity::Info;
        }
        if matches!(notice.kind, Approved | CleanupAlert | PodLeft) {
            // What these quote is about the state that has passed.
            notice.quote = (!self.record_hidden).then(|| session.reason.clone());
        }
        (self.outcome, notice.body) = (Some(label.into()), body);
    }
}

/// `None` while what a notice of this kind said still holds.
fn outcome(kind: NoticeKind, session: &Session) -> Option<(&'static str, String)> {
    use NoticeKind::*;
    let latest_if = |has_passed: bool| has_passed.then(|| progress::latest(session));
    let reviewed = || progress::review(session).map(|sentence| ("Reviewed", sentence));
    let pod = &session.target.name;
    match kind {
        ApprovalNeeded | ApprovalReminded => latest_if(session.state != State::Requested),
        Approved => latest_if(session.state != State::Approved),
        Invited => latest_if(session.state == State::Ended),
        GlassBroken => reviewed().or_else(|| {
            let (label, sentence) = latest_if(session.state == State::Ended)?;
            Some((label, sentence + " Its review is due."))
        }),
        ReviewDue | ReviewReminded | ReviewEscalated => reviewed(),
        CleanupAlert => (!session.cleanup.critical).then(|| ("Resolved", format!("The shell in {pod} has stopped."))),
        PodLeft => (!session.cleanup.pod_left).then(|| ("Resolved", format!("The pod {pod} has since been replaced."))),
        Denied | Expired | Cancelled | Ended | Reviewed => None,
    }
}

/// Whether this event can change what the session's earlier notices show, so that open inboxes should be read again.
pub fn outdates_notices(session: &Session, event: EventKind) -> bool {
    use EventKind::*;
    match event {
        Approved | Denied | Expired | Retried | RetryCancelled | Reviewed => true,
        Starting => session.approval.is_some(),
        Ended => session.needs_approval() || session.glass_broken || !session.invited.is_empty(),
        // It ends the alert of a pod that had to stay.
        CleanedUp => cleanup::why_pod_stays(session).is_some(),
        _ => false,
    }
}
