//! A session's container or copy where approvals are signed, and the cluster's list of who may sign.

mod describe;
mod list;

use k8s_openapi::api::core::v1::{Pod, PodReadinessGate};
pub use list::{SIGNED_POLICY, signed_approvals};
use tower_rules::{
    names,
    refusal::Refusal,
    request::Mode,
    session::Session,
    signing::{self, Signing},
};

use super::{
    CopyContext, CopySettings, Footprint, Room,
    container::granted_volumes,
    copy_with,
    metadata::{NETWORK_SETTINGS, NO_CREDENTIAL_ANNOTATIONS},
};

/// What the statement of this session says of its volumes and its copy. `source` is the pod that `session.target`
/// describes, and `gateway_key` the public key of the session's stream, in hex.
pub fn signing(
    source: &Pod,
    session: &Session,
    gateway_key: &str,
    settings: &CopySettings,
) -> Result<Signing, Refusal> {
    signing::check_options(&session.options)?;
    let mut signing = Signing { gateway_key: gateway_key.to_owned(), ..Signing::default() };
    let copy = (session.options.mode == Mode::Copy).then(|| {
        let (footprint, room) = (Footprint::NamespaceDefault, &Room::default());
        let session = Session { signing: Some(signing.clone()), ..session.clone() };
        copy_with(source, &session, CopyContext { installation: "", shell_args: &[], footprint, settings, room })
    });
    let volumes = copy.as_ref().unwrap_or(source).spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
    let granted = volumes.filter(|volume| granted_volumes(session).any(|granted| granted.name == volume.name));
    signing.volumes = granted.map(describe::volume).collect();
    let Some(copy) = copy else { return Ok(signing) };
    if let Some(volume) = signing.volumes.iter().find(|volume| volume.source == describe::OTHER_SOURCE) {
        return Err(Refusal::conflict(format!(
            "Where approvals are signed, a copy can't mount a volume of the kind that {} is. Use live mode, or \
             request without volume access.",
            volume.name
        )));
    }
    signing.copy = describe::copy(&copy);
    Ok(signing)
}

/// Takes out of a held copy what the policy can't hold to a statement.
pub(super) fn restrict(copy: &mut Pod, session: &Session) {
    let annotations = copy.metadata.annotations.get_or_insert_default();
    annotations.retain(|key, _| !NETWORK_SETTINGS.contains(&key.as_str()));
    annotations.extend(NO_CREDENTIAL_ANNOTATIONS.map(|(key, _)| (key.to_owned(), names::container(&session.id))));
    let spec = copy.spec.get_or_insert_default();
    spec.readiness_gates = Some(vec![PodReadinessGate { condition_type: names::NEVER_READY_CONDITION.into() }]);
    if let Some(nodes) = spec.affinity.as_mut().and_then(|affinity| affinity.node_affinity.as_mut()) {
        nodes.preferred_during_scheduling_ignored_during_execution = None;
    }
}
