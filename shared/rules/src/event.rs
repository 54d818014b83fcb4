//! What a step did to a session. The audit log records each event, and notices tell people of some.

use crate::{person::Person, time::Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub kind: EventKind,
    /// Absent when Tower acted by itself.
    pub by: Option<Person>,
    pub at: Time,
}

/// The details are on the session as it stands after the step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// Requested on Ground.
    Opened,
    /// Requested on Flight.
    ApprovalNeeded,
    /// Nobody has answered the request for the time that the config sets.
    ApprovalReminded,
    GlassBroken,
    Approved,
    Denied,
    /// The request went unanswered, or the approval lapsed.
    Expired,
    /// Opened under the approval of a start that gave no shell.
    Retried,
    /// Someone took back the approval that such a start had left.
    RetryCancelled,
    Starting,
    Active,
    Extended,
    /// The requester invited the last person in `Session::invited` to watch.
    Invited,
    /// Every ending but `Denied` and `Expired`.
    Ended,
    /// A session that needs a review has ended.
    ReviewDue,
    ReviewReminded,
    ReviewEscalated,
    Reviewed,
    Restricted,
    /// The shell may still be running, and its pod cannot be recycled.
    CleanupAlert,
    CleanedUp,
    /// The pod lives on with the debug container in its spec.
    PodLeft,
}
