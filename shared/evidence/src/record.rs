//! `record.json`: the signed statement of who did what, where, why and when.
//!
//! Signed records outlive the code that wrote them. Within a version, fields are only added, and
//! an added field needs a default.

mod parts;

pub use parts::{Approval, Download, EndReason, Mode, Options, Person, Tier};
use serde::{Deserialize, Serialize};
use tower_rules::{
    audit::Head,
    session::{self, Session},
    time::Time,
};
use tower_statement::SignedStatement;

use super::{Digest, DocumentError, RECORD_FILE};

const FORMAT: &str = "tower-record";
const VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub format: String,
    pub version: u32,
    pub session: String,
    pub requester: Person,
    pub reason: String,
    pub ticket: Option<String>,
    pub tier: Tier,
    pub approval: Option<Approval>,
    /// What the approver, or whoever broke the glass, signed with their passkey.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed_approval: Option<SignedStatement>,
    /// The session whose start gave no shell, and whose approval this one took over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_of: Option<String>,
    pub glass_broken: bool,
    pub target: Target,
    pub debug: DebugContainer,
    pub options: Options,
    /// What the requester and the approver were told that the session exposes.
    pub exposure: Vec<String>,
    pub minutes: u32,
    pub extended: bool,
    pub requested_at: Time,
    pub started_at: Time,
    pub ended_at: Time,
    pub end_reason: EndReason,
    /// The app restarted or finished, which is why the supervisor was lost.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub app_stopped: bool,
    pub end_detail: Option<String>,
    pub ended_by: Option<Person>,
    /// The name of the toolbox that `debug.image` comes from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub toolbox: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub downloads: Vec<Download>,
    /// Those whom the requester invited to watch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub invited: Vec<Person>,
    /// Whether the cast lists the programs that ran. Absent without a shell, and from release 0.1.0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub programs_traced: Option<bool>,
    /// Why it does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_traced: Option<String>,
    pub recording: Recording,
    /// The last entry of the audit log when the record was made.
    pub audit_head: Head,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub app: String,
    pub env: String,
    pub cluster: String,
    pub namespace: String,
    pub pod: String,
    pub pod_uid: String,
    /// The pod that was approved, when this one is its sibling.
    pub replaced_pod: Option<String>,
    pub container: String,
    pub images: Vec<Image>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub container: String,
    pub image: String,
    pub digest: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DebugContainer {
    pub pod: String,
    pub container: String,
    pub image: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recording {
    /// Of `session.cast`.
    pub sha256: Digest,
    pub bytes: u64,
    pub complete: bool,
    /// The version of `session.cast` in the bucket.
    pub version_id: String,
    pub segments: u64,
    pub last_segment: Digest,
}

impl Record {
    /// `None` unless the session has started and ended.
    pub fn of(session: &Session, recording: Recording, audit_head: Head) -> Option<Self> {
        let session = session.clone();
        let debug = session.debug?;
        let chosen_init = session.target.init_containers.into_iter().filter(|init| init.name == session.container);
        let images = session.target.containers.into_iter().chain(chosen_init);
        let images =
            images.map(|facts| Image { container: facts.name, image: facts.image, digest: facts.digest }).collect();
        Some(Self {
            format: FORMAT.into(),
            version: VERSION,
            session: session.id,
            requester: session.requester.into(),
            reason: session.reason,
            ticket: session.ticket,
            tier: session.tier.into(),
            approval: session.approval.map(Into::into),
            signed_approval: session.signing.and_then(|signing| signing.signed),
            glass_broken: session.glass_broken,
            target: Target {
                app: session.app,
                env: session.env,
                cluster: session.cluster,
                namespace: session.namespace,
                pod: session.target.name,
                pod_uid: session.target.uid,
                replaced_pod: session.replaced_pod,
                container: session.container,
                images,
            },
            debug: DebugContainer { pod: debug.pod, container: debug.container, image: session.image },
            options: session.options.into(),
            exposure: session.exposure.into_iter().map(|statement| statement.text).collect(),
            minutes: session.minutes,
            extended: session.extended,
            requested_at: session.requested_at,
            started_at: session.started_at?,
            ended_at: session.ended_at?,
            end_reason: session.end_reason?.into(),
            app_stopped: session.end_reason == Some(session::EndReason::AppStopped),
            end_detail: session.end_detail,
            ended_by: session.ended_by.map(Into::into),
            retry_of: session.retry_of,
            toolbox: session.toolbox,
            downloads: session.downloads.into_iter().map(Into::into).collect(),
            invited: session.invited.into_iter().map(Into::into).collect(),
            programs_traced: None,
            not_traced: None,
            recording,
            audit_head,
        })
    }

    /// Says that programs were traced, or why they were not.
    pub fn with_tracing(self, not_traced: Option<String>) -> Self {
        Self { programs_traced: Some(not_traced.is_none()), not_traced, ..self }
    }

    /// Whether programs were traced, in words.
    pub fn tracing_title(&self) -> String {
        match (self.programs_traced, &self.not_traced) {
            (Some(true), _) => "Traced".into(),
            (_, Some(why)) => format!("Not traced: {why}"),
            (_, None) => "Not traced".into(),
        }
    }

    /// How the session ended, in a few words.
    pub fn end_title(&self) -> &'static str {
        if self.app_stopped { session::EndReason::AppStopped.title() } else { self.end_reason.title() }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, DocumentError> {
        #[derive(Deserialize)]
        struct Heading {
            format: String,
            version: u32,
        }
        match super::parse_document(RECORD_FILE, bytes)? {
            Heading { format, .. } if format != FORMAT => Err(DocumentError::new(RECORD_FILE, "is not Tower's")),
            Heading { version: VERSION, .. } => super::parse_document(RECORD_FILE, bytes),
            Heading { version, .. } => {
                let problem = format!("has version {version}, and this Tower reads version {VERSION}");
                Err(DocumentError::new(RECORD_FILE, problem))
            }
        }
    }

    /// The text to sign. A signature covers these very bytes, so keep them and never write them anew.
    pub fn to_json(&self) -> String {
        super::write_document(self)
    }
}
