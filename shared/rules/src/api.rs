//! The JSON bodies that the gateway and the browser exchange about sessions and apps.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tower_statement::SignedStatement;

use crate::{
    limits::Times,
    passkeys::Signers,
    person::Actor,
    pod::PodFacts,
    required_ticket::RequiredTicket,
    session::{Session, Verdict},
    tier::Tier,
    time::Time,
};

/// An error, as in RFC 9457.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ProblemDetails {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    /// The cause, in words for a person.
    pub detail: String,
    /// The field of the request that is wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The session that the request opened before its start failed. With the glass broken, everyone has been told of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
}

/// `GET /api/v1/me`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Me {
    pub actor: Actor,
    pub times: Times,
    /// The debug image that a new session gets.
    pub image: String,
    #[serde(default)]
    pub debug: DebugSettings,
    /// Present when a request on Flight needs a ticket.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flight_ticket: Option<RequiredTicket>,
    /// The gateway's clock, so that countdowns are right in a browser whose own is not.
    pub now: Time,
}

/// What the operator lets a request ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DebugSettings {
    pub toolboxes: Vec<Toolbox>,
    /// The largest file that may be downloaded. Absent when downloads are turned off.
    pub download_bytes: Option<u64>,
}

/// An approved debug image that a request may choose in place of the default one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Toolbox {
    pub name: String,
    pub description: String,
    /// Pinned by digest.
    pub image: String,
}

/// A session, with what Tower knows of the people who could act on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SessionView {
    #[serde(flatten)]
    pub session: Session,
    /// While it waits for approval: the names of those known to Tower who could give it.
    pub approvers: Vec<String>,
    /// A review is due, and Tower knows nobody who could do it.
    pub no_one_else_can_review: bool,
}

/// The body of approve, deny, start, extend, end and review. Each reads the fields that apply to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ActionBody {
    pub note: Option<String>,
    /// Approve: waive the recycle. It needs a note, unless the request asked to keep the pod.
    pub keep_pod: bool,
    /// Review.
    pub verdict: Option<Verdict>,
    /// Start: the sibling to use, when the approved pod is gone.
    pub pod: Option<String>,
    /// End: only withdraw or cancel, and refuse if the session has started.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub before_start: bool,
    /// Approve: the approver's signature, for a session that has `signing`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<SignedStatement>,
}

/// The body of `POST /api/v1/sessions/{id}/restrict`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RestrictBody {
    /// Everyone who may see the record reads it.
    #[serde(alias = "note")]
    pub reason: Option<String>,
}

/// The body of `POST /api/v1/sessions/{id}/invite`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct InviteBody {
    /// The invitee's issuer and subject, joined by `#`.
    pub person: String,
}

/// `GET /api/v1/sessions/{id}/pods`: a session's pods as they are now. One that does not exist is absent.
///
/// Each is read by itself, so the facts that depend on the rest of its namespace are empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SessionPods {
    pub target: Option<PodFacts>,
    pub copy: Option<PodFacts>,
}

/// `GET /api/v1/workloads` lists these.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Workload {
    pub environment: Environment,
    /// Deployment, StatefulSet, CronJob and so on, or Pod for a pod with no controller.
    pub kind: String,
    pub name: String,
}

/// `GET /api/v1/queue`: what waits for the caller across all apps, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Queue {
    pub to_approve: Vec<SessionView>,
    /// The caller's own requests that wait for an approver.
    pub waiting: Vec<SessionView>,
    pub to_start: Vec<SessionView>,
    /// Other people's requests that are approved and not yet started, which the caller may still cancel.
    #[serde(default)]
    pub approved: Vec<SessionView>,
    pub running: Vec<SessionView>,
    /// Also the caller's own sessions whose review is due.
    pub to_review: Vec<SessionView>,
    /// Shown to everyone, on every page.
    pub banners: Vec<Banner>,
}

/// What everyone is told about an open session with the glass broken.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Banner {
    pub id: String,
    pub requester: String,
    pub app: String,
    pub env: String,
    pub since: Time,
    /// Whether the caller may open its record.
    pub visible: bool,
}

/// A namespace that Tower may target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Environment {
    pub cluster: String,
    pub namespace: String,
    pub app: String,
    pub env: String,
    pub tier: Tier,
    /// The first of the teams that own it.
    pub team: Option<String>,
    /// The other owning teams, which have the same rights.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub co_owners: Vec<String>,
    /// By a workload's name, the teams that own it in place of the namespace's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub workload_owners: BTreeMap<String, Vec<String>>,
}

impl Environment {
    /// A namespace of a cluster that does not answer. The namespace names the app, and the tier is Flight.
    pub fn unread(cluster: &str, namespace: &str) -> Self {
        let (cluster, namespace) = (cluster.to_owned(), namespace.to_owned());
        Self {
            app: namespace.clone(),
            env: cluster.clone(),
            cluster,
            namespace,
            tier: Tier::Flight,
            team: None,
            co_owners: Vec::new(),
            workload_owners: BTreeMap::new(),
        }
    }
}

/// `GET /api/v1/apps` lists these, and `GET /api/v1/apps/{app}` gives one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AppSummary {
    pub name: String,
    pub environments: Vec<Environment>,
}

/// `GET /api/v1/environments/{cluster}/{namespace}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct EnvironmentDetail {
    pub environment: Environment,
    pub pods: Vec<PodFacts>,
    /// The latest 20, newest first.
    pub sessions: Vec<SessionView>,
    /// Present where approvals are signed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signing: Option<Signers>,
}

/// A text frame of the WebSocket `/api/v1/events`, for a client that reads no [`crate::live::Update::topics`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changed {
    pub revision: i64,
}
