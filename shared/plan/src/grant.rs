//! The RoleBinding by which Tower gives itself one debug role, in one namespace, for a limited time.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::rbac::v1::{RoleBinding, RoleRef, Subject},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};

use tower_rules::{
    names::{self, RBAC_GROUP},
    request::Mode,
    session::Session,
};

const CLEANUP_TTL_SECONDS: u32 = 5 * 60;

/// The gateway that makes an object.
#[derive(Clone, Copy, Debug)]
pub struct Issuer<'a> {
    /// Its user name on this cluster.
    pub identity: &'a str,
    /// Tells its objects from those of another Tower on the same cluster.
    pub installation: &'a str,
}

pub fn grant(session: &Session, issuer: Issuer) -> RoleBinding {
    grant_for(session, issuer, session.ttl_seconds)
}

/// A short grant for finishing the clean-up when the session's own grant is gone.
pub fn cleanup_grant(session: &Session, issuer: Issuer) -> RoleBinding {
    grant_for(session, issuer, CLEANUP_TTL_SECONDS)
}

/// For deleting a copy whose session is no longer open. Nobody approved it, so it is marked as glass broken.
pub fn orphan_grant(id: &str, namespace: &str, issuer: Issuer) -> RoleBinding {
    let annotations = [("requester", Some("tower-cleanup".into())), ("glass-broken", Some("true".into()))];
    binding(id, namespace, Mode::Copy, issuer, CLEANUP_TTL_SECONDS, annotations)
}

fn grant_for(session: &Session, issuer: Issuer, ttl_seconds: u32) -> RoleBinding {
    let annotations = [
        ("tier", Some(session.tier.as_str().to_owned())),
        ("requester", Some(session.requester.key())),
        ("requester-email", session.requester.email_key()),
        ("approver", session.approver().map(|approver| approver.key())),
        ("approver-email", session.approver().and_then(|approver| approver.email_key())),
        ("glass-broken", session.glass_broken.then(|| "true".to_owned())),
    ];
    let mut grant = binding(&session.id, &session.namespace, session.options.mode, issuer, ttl_seconds, annotations);
    if session.signing.is_some() {
        grant.role_ref.name = names::SIGNED_ROLE.into();
    }
    grant
}

pub(crate) fn binding(
    id: &str,
    namespace: &str,
    mode: Mode,
    issuer: Issuer,
    ttl_seconds: u32,
    annotations: impl IntoIterator<Item = (&'static str, Option<String>)>,
) -> RoleBinding {
    let annotations =
        annotations.into_iter().filter_map(|(key, value)| Some((format!("{}{key}", names::KEY_PREFIX), value?)));
    RoleBinding {
        metadata: ObjectMeta {
            name: Some(names::grant(id)),
            namespace: Some(namespace.to_owned()),
            labels: Some(labels(id, issuer.installation, ttl_seconds)),
            annotations: Some(annotations.collect()),
            ..ObjectMeta::default()
        },
        role_ref: RoleRef { api_group: RBAC_GROUP.into(), kind: "ClusterRole".into(), name: names::role(mode) },
        subjects: Some(vec![subject(issuer.identity)]),
    }
}

fn subject(identity: &str) -> Subject {
    match identity.strip_prefix("system:serviceaccount:").and_then(|account| account.split_once(':')) {
        Some((namespace, name)) => Subject {
            kind: "ServiceAccount".into(),
            namespace: Some(namespace.into()),
            name: name.into(),
            api_group: None,
        },
        None => {
            Subject { kind: "User".into(), namespace: None, name: identity.into(), api_group: Some(RBAC_GROUP.into()) }
        }
    }
}

/// The labels of a grant, which its copy has too.
pub(super) fn labels(id: &str, installation: &str, ttl_seconds: u32) -> BTreeMap<String, String> {
    let ttl = if ttl_seconds.is_multiple_of(60) { format!("{}m", ttl_seconds / 60) } else { format!("{ttl_seconds}s") };
    [(names::SESSION_LABEL, id), (names::INSTALLATION_LABEL, installation), (names::TTL_LABEL, &ttl)]
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .collect()
}
