//! A session's record: what the database stores and the API shows.

mod stored;

use serde::{Deserialize, Serialize};
pub use stored::StoredError;

pub use crate::download::Download;
use crate::{
    api::Environment, exposure::Statement, person::Person, pod::PodFacts, request::Options, signing::Signing,
    tier::Tier, time::Time,
};

/// The version of the stored form of [`Session`].
pub const FORMAT: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Session {
    pub format: u32,
    pub id: String,
    pub state: State,
    pub tier: Tier,
    pub app: String,
    pub env: String,
    /// The glass was broken while the cluster did not answer, so `app` and `env` hold the namespace's and the
    /// cluster's names until the namespace has been read.
    #[serde(default)]
    pub app_unknown: bool,
    /// The first of the teams that own its workload. They follow the app when that changes hands.
    pub team: Option<String>,
    /// The other owning teams.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub co_owners: Vec<String>,
    pub cluster: String,
    pub namespace: String,
    /// The pod as the approver saw it, and from Start as it was then.
    pub target: PodFacts,
    pub container: String,
    /// The pod that was approved, when it was gone at Start and the requester picked a sibling.
    pub replaced_pod: Option<String>,
    pub options: Options,
    pub minutes: u32,
    pub reason: String,
    pub ticket: Option<String>,
    pub glass_broken: bool,
    /// The debug image, pinned by digest.
    pub image: String,
    /// The toolbox that `image` comes from. Absent for the default debug image.
    #[serde(default)]
    pub toolbox: Option<String>,
    /// The largest file that may be downloaded, in bytes. Absent without the download option.
    #[serde(default)]
    pub download_limit: Option<u64>,
    /// Oldest first. Only the last one can be under way.
    #[serde(default)]
    pub downloads: Vec<Download>,
    /// The owners whom the requester invited to watch, in that order.
    #[serde(default)]
    pub invited: Vec<Person>,
    /// What the requester and the approver were told. It follows the approver's choice to keep the pod, and a sibling.
    pub exposure: Vec<Statement>,
    pub requester: Person,
    pub requested_at: Time,
    /// When the request was sent again, because nobody had answered it.
    #[serde(default)]
    pub request_reminded_at: Option<Time>,
    pub approval: Option<Approval>,
    /// Present where approvals are signed.
    #[serde(default)]
    pub signing: Option<Signing>,
    /// The session whose approval this one took over, after its start gave no shell.
    #[serde(default)]
    pub retry_of: Option<String>,
    /// The session that took over this one's approval.
    #[serde(default)]
    pub retried_as: Option<String>,
    /// Someone took the approval back before another try.
    #[serde(default)]
    pub retry_cancelled: bool,
    /// When the request expires, the approval lapses or the session's time is up, according to the state.
    pub deadline: Time,
    pub started_at: Option<Time>,
    /// When the shell started.
    pub active_at: Option<Time>,
    pub extended: bool,
    /// The TTL of the grant and the copy.
    pub ttl_seconds: u32,
    /// The latest that the session can end, even if extended. Set at Start.
    pub hard_deadline: Option<Time>,
    pub debug: Option<DebugTarget>,
    /// What Tower had to change in the copy to get a shell.
    #[serde(default)]
    pub start_note: Option<String>,
    pub ended_at: Option<Time>,
    pub end_reason: Option<EndReason>,
    /// The cause in words, or the note of the person who denied or ended it.
    pub end_detail: Option<String>,
    pub ended_by: Option<Person>,
    pub cleanup: Cleanup,
    pub recording: Recording,
    /// Present when a review is due or has been done.
    pub review: Option<Review>,
    #[serde(default)]
    pub restriction: Option<Restriction>,
}

impl Session {
    /// Whether the recording may show Secrets, which process access and volume access can both read, or is restricted.
    ///
    /// The download option does not count: it reads only what the shell can, and its bytes are not recorded.
    pub fn is_sensitive(&self) -> bool {
        self.options.process_access || self.options.volume_access || self.restriction.is_some()
    }

    pub fn needs_approval(&self) -> bool {
        self.tier == Tier::Flight && !self.glass_broken
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Starting | State::Active)
    }

    /// The review, unless nobody asked for it. Only a required review gives its reviewers any right.
    pub fn required_review(&self) -> Option<&Review> {
        self.review.as_ref().filter(|review| !review.voluntary)
    }

    pub fn is_review_due(&self) -> bool {
        self.review.as_ref().is_some_and(|review| review.outcome.is_none())
    }

    /// Whether a gateway still has to run it, clean up after it or seal its recording.
    pub fn is_unsettled(&self) -> bool {
        self.started_at.is_some() && !(self.cleanup.done && self.recording.sha256.is_some())
    }

    /// The same as the field `app_unknown`.
    pub fn lacks_its_app(&self) -> bool {
        self.app_unknown
    }

    /// Takes its owner from its namespace as that is now, and its app too if it lacks one.
    pub fn follow(&mut self, environment: &Environment) {
        if std::mem::take(&mut self.app_unknown) {
            (self.app, self.env) = (environment.app.clone(), environment.env.clone());
        }
        if self.app == environment.app {
            self.set_teams(&environment.resource_of_pod(&self.target).teams);
        }
    }

    pub fn approver(&self) -> Option<&Person> {
        self.approval.as_ref().map(|approval| &approval.by)
    }

    /// Whether it ever had a shell. The supervisor starts none before the session is active.
    pub fn had_shell(&self) -> bool {
        self.active_at.is_some() && self.end_reason != Some(EndReason::FailedToStart)
    }

    pub(crate) fn last_invited_name(&self) -> &str {
        self.invited.last().map_or("", |person| &person.name)
    }

    /// Whether the recycle is waived: by the approver on Flight, or by the request on Ground.
    pub fn keeps_pod(&self) -> bool {
        match &self.approval {
            Some(approval) => approval.keep_pod,
            None => self.tier == Tier::Ground && self.options.keep_pod,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum State {
    Requested,
    /// Ready for Start. A session that needs no approval passes through at once.
    Approved,
    Starting,
    Active,
    Ended,
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            State::Requested => "requested",
            State::Approved => "approved",
            State::Starting => "starting",
            State::Active => "active",
            State::Ended => "ended",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    Denied,
    Withdrawn,
    /// The request went unanswered, the approval lapsed, or the session's time was up.
    Expired,
    Idle,
    Disconnected,
    ShellExited,
    PodGone,
    /// The app restarted or finished, and that stopped the debug container in its pod.
    AppStopped,
    GrantGone,
    /// The supervisor fell silent, or its container died.
    SupervisorLost,
    EndedByPerson,
    SizeLimit,
    RecordingFailed,
    FailedToStart,
}

impl EndReason {
    pub fn title(self) -> &'static str {
        match self {
            EndReason::Denied => "Denied",
            EndReason::Withdrawn => "Withdrawn",
            EndReason::Expired => "Expired",
            EndReason::Idle => "Idle too long",
            EndReason::Disconnected => "Disconnected",
            EndReason::ShellExited => "Shell exited",
            EndReason::PodGone => "Pod gone",
            EndReason::AppStopped => "App stopped",
            EndReason::GrantGone => "Cluster access removed",
            EndReason::SupervisorLost => "Lost contact with the shell",
            EndReason::EndedByPerson => "Ended",
            EndReason::SizeLimit => "Output limit reached",
            EndReason::RecordingFailed => "Recording failed",
            EndReason::FailedToStart => "Failed to start",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Approval {
    pub by: Person,
    pub at: Time,
    pub note: Option<String>,
    pub keep_pod: bool,
}

/// Where the shell runs: in the copy, or in the target itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DebugTarget {
    pub pod: String,
    pub container: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Cleanup {
    /// Nothing of the session runs in the cluster, and its grant is gone.
    pub done: bool,
    pub notes: Vec<CleanupNote>,
    /// The shell may still be running in a pod that cannot be recycled.
    pub critical: bool,
    /// The pod lives on with the debug container in its spec.
    pub pod_left: bool,
    /// A disruption budget kept the pod, and Tower recycles it once the budget allows.
    #[serde(default)]
    pub recycle_later: bool,
    /// Until when one replica has that recycle to itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recycle_claimed_until: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CleanupNote {
    pub at: Time,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Recording {
    /// Of `session.cast`, in hex, once it is sealed.
    pub sha256: Option<String>,
    pub bytes: Option<u64>,
    /// Whether it holds everything up to the shell's end. Known once the stream has closed.
    pub complete: Option<bool>,
    /// Absent before the seal, and where no transparency log is configured.
    pub anchor: Option<Anchor>,
    /// Why the seal or the anchor has not succeeded yet.
    pub problem: Option<String>,
    /// Whether it lists the programs that ran. Absent before the seal, without a shell, and from release 0.1.0.
    #[serde(default)]
    pub programs_traced: Option<bool>,
    /// Why it does not.
    #[serde(default)]
    pub not_traced: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Anchor {
    Pending,
    Anchored,
    Failed,
}

/// Someone has made the recording sensitive, because it caught a secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Restriction {
    pub by: Person,
    pub at: Time,
    pub reason: String,
}

/// Its reminders count from the moment that the session was requested.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Review {
    /// From here on the review is overdue.
    pub reminded_at: Option<Time>,
    pub escalated_at: Option<Time>,
    pub outcome: Option<ReviewOutcome>,
    /// It was done although none was due.
    #[serde(default)]
    pub voluntary: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ReviewOutcome {
    pub by: Person,
    pub at: Time,
    pub verdict: Verdict,
    pub note: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Justified,
    Unjustified,
}
