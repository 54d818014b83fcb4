//! What each volume is, and the form that it takes in a copy.

use std::collections::HashMap;

use k8s_openapi::{
    api::core::v1::{EmptyDirVolumeSource, PersistentVolumeClaim, PodSpec, Volume},
    apimachinery::pkg::api::resource::Quantity,
};

use super::all_containers;
use tower_rules::{
    names::TOKEN_PATH,
    pod::{VolumeFacts, VolumeKind},
};

/// CSI drivers whose volume is the pod's own identity.
const IDENTITY_DRIVERS: [&str; 3] = ["csi.spiffe.io", "csi.cert-manager.io", "spiffe.csi.cert-manager.io"];

/// A namespace's volume claims, by name.
pub type Claims<'a> = HashMap<&'a str, &'a PersistentVolumeClaim>;

pub fn facts(volume: &Volume, spec: &PodSpec, claims: &Claims) -> VolumeFacts {
    let kind = if is_token(volume, spec) {
        VolumeKind::Token
    } else if volume.host_path.is_some() {
        VolumeKind::Host
    } else if volume.empty_dir.is_some() || volume.ephemeral.is_some() || volume.git_repo.is_some() {
        VolumeKind::Scratch
    } else if is_config(volume) {
        VolumeKind::Config
    } else if let Some(source) = &volume.persistent_volume_claim {
        claims.get(source.claim_name.as_str()).copied().map_or(VolumeKind::Unshareable, kind_of_claim)
    } else if volume.nfs.is_some() || volume.cephfs.is_some() || volume.azure_file.is_some() || volume.csi.is_some() {
        VolumeKind::Shared
    } else {
        // A disk named in the pod itself. The scheduler allows no second pod on one that is being written.
        VolumeKind::Unshareable
    };
    VolumeFacts { name: volume.name.clone(), kind, secrets: secrets(volume) }
}

fn is_config(volume: &Volume) -> bool {
    volume.config_map.is_some()
        || volume.secret.is_some()
        || volume.projected.is_some()
        || volume.downward_api.is_some()
        || volume.image.is_some()
}

/// Judged by the source, whatever the volume is called. Tower cannot read a Secret's type, so a token Secret is
/// known by where it is mounted, or by the name that Kubernetes generated for it.
fn is_token(volume: &Volume, spec: &PodSpec) -> bool {
    let mut projections = volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten());
    let mut mounts = all_containers(spec).flat_map(|container| container.volume_mounts.iter().flatten());
    let generated = format!("{}-token-", spec.service_account_name.as_deref().unwrap_or("default"));
    let at_token_path = |path: &str| path.starts_with(TOKEN_PATH) || format!("/var{path}").starts_with(TOKEN_PATH);
    projections.any(|source| source.service_account_token.is_some() || source.pod_certificate.is_some())
        || volume.csi.as_ref().is_some_and(|csi| IDENTITY_DRIVERS.contains(&csi.driver.as_str()))
        || secrets(volume).iter().any(|name| name.strip_prefix(&generated).is_some_and(|random| random.len() == 5))
        || (is_config(volume) && mounts.any(|mount| mount.name == volume.name && at_token_path(&mount.mount_path)))
}

fn kind_of_claim(claim: &PersistentVolumeClaim) -> VolumeKind {
    let bound = claim.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Bound"));
    let modes = claim.spec.as_ref().and_then(|spec| spec.access_modes.as_deref()).unwrap_or_default();
    let has = |mode: &str| modes.iter().any(|own| own == mode);
    if !bound || claim.metadata.deletion_timestamp.is_some() || has("ReadWriteOncePod") {
        VolumeKind::Unshareable
    } else if has("ReadWriteOnce") && !has("ReadWriteMany") {
        VolumeKind::OneNode
    } else {
        VolumeKind::Shared
    }
}

fn secrets(volume: &Volume) -> Vec<String> {
    let projections = volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten());
    let projected = projections.filter_map(|source| Some(source.secret.as_ref()?.name.clone()));
    let external = volume.csi.as_ref().and_then(|csi| csi.volume_attributes.as_ref()?.get("secretProviderClass"));
    let plain = volume.secret.as_ref().and_then(|secret| secret.secret_name.clone());
    plain.into_iter().chain(projected).chain(external.map(|class| format!("{class} (from a secret store)"))).collect()
}

pub fn empty(name: &str) -> Volume {
    Volume { name: name.to_owned(), empty_dir: Some(EmptyDirVolumeSource::default()), ..Volume::default() }
}

/// An empty volume in memory. When it is full a write fails, where on disk the copy would be evicted.
pub fn in_memory(name: &str) -> Volume {
    let source = EmptyDirVolumeSource { medium: Some("Memory".into()), size_limit: Some(Quantity("64Mi".into())) };
    Volume { empty_dir: Some(source), ..empty(name) }
}

/// Whether something other than this pod can see what is written to it.
pub fn outlives_pod(kind: VolumeKind) -> bool {
    matches!(kind, VolumeKind::Shared | VolumeKind::OneNode | VolumeKind::Host)
}

/// The volume as a copy has it: never written if it is the app's, and never a reason not to start.
pub fn for_copy(volume: &Volume, kind: VolumeKind, held: bool) -> Volume {
    if kind == VolumeKind::Unshareable || (held && kind == VolumeKind::Scratch) {
        return empty(&volume.name);
    }
    let mut volume = volume.clone();
    // Read-only at the source too, or the kubelet would apply fsGroup to the app's files.
    let read_only = [
        volume.persistent_volume_claim.as_mut().map(|source| &mut source.read_only),
        volume.nfs.as_mut().map(|source| &mut source.read_only),
        volume.cephfs.as_mut().map(|source| &mut source.read_only),
        volume.azure_file.as_mut().map(|source| &mut source.read_only),
        volume.csi.as_mut().map(|source| &mut source.read_only),
    ];
    // A missing Secret or ConfigMap may be the very fault that is being looked into.
    let mut optional = vec![
        volume.secret.as_mut().map(|source| &mut source.optional),
        volume.config_map.as_mut().map(|source| &mut source.optional),
    ];
    for projection in volume.projected.iter_mut().flat_map(|projected| projected.sources.iter_mut().flatten()) {
        optional.push(projection.secret.as_mut().map(|source| &mut source.optional));
        optional.push(projection.config_map.as_mut().map(|source| &mut source.optional));
    }
    for flag in read_only.into_iter().chain(optional).flatten() {
        *flag = Some(true);
    }
    volume
}
