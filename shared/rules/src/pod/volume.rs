//! What a pod's volumes are.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct VolumeFacts {
    pub name: String,
    pub kind: VolumeKind,
    pub secrets: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum VolumeKind {
    /// Filled from the API or an image: ConfigMaps, Secrets, the pod's own metadata.
    Config,
    /// Holds the pod's identity. The default, because it is never mounted.
    #[default]
    Token,
    Host,
    /// Lives and dies with its pod, so a copy's starts empty.
    Scratch,
    /// Persistent, and pods on any node can mount it.
    Shared,
    /// Persistent, and only pods on one node can mount it.
    OneNode,
    /// Persistent, and no second pod can mount it: its claim is for one pod, or is missing or unbound.
    Unshareable,
}

impl VolumeKind {
    /// Whether volume access may mount it.
    pub fn is_mountable(self) -> bool {
        !matches!(self, VolumeKind::Token | VolumeKind::Host)
    }
}
