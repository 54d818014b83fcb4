//! From Kubernetes objects to facts, and from a session to the objects that carry it out.

mod admission;
mod container;
mod copy;
mod facts;
mod grant;
pub mod health;
mod held;
mod labels;
mod metadata;
mod privileges;
mod quantity;
mod resources;
mod selectors;
mod settings;
mod signed;
mod status;
mod tracking;
pub mod ttl;
mod volumes;

pub use admission::{check_admitted, explain_refusal};
pub use container::ephemeral_container;
pub use copy::{CopyContext, Footprint, copy, copy_with};
pub use facts::{NamespaceSnapshot, all_facts, facts};
pub(crate) use grant::binding;
pub use grant::{Issuer, cleanup_grant, grant, orphan_grant};
use k8s_openapi::api::core::v1::{Container, PodSpec};
pub use labels::{Claimants, needs_claimants, policies_bearing_on};
pub use resources::Room;
pub use settings::{CopySettings, is_label_key};
pub use signed::{SIGNED_POLICY, signed_approvals, signing};
pub use status::{InitProgress, Shell, ending, init_progress, is_debug_pod, shell, was_debugged_since, why_waiting};
pub use tracking::argo_application;

/// Init containers and sidecars, then the ordinary ones.
fn all_containers(spec: &PodSpec) -> impl Iterator<Item = &Container> {
    spec.init_containers.iter().flatten().chain(&spec.containers)
}

/// An init container that keeps running beside the app.
fn is_sidecar(init: &Container) -> bool {
    init.restart_policy.as_deref() == Some("Always")
}

#[cfg(test)]
mod tests;
