//! What one container of a pod runs, and how it is doing.

use serde::{Deserialize, Serialize};

use crate::time::Time;

const MESH_PROXIES: [&str; 6] =
    ["istio-proxy", "linkerd-proxy", "kuma-sidecar", "consul-dataplane", "envoy", "envoy-sidecar"];

/// Whether a service mesh gives its proxy this container name.
pub fn is_mesh_proxy(name: &str) -> bool {
    MESH_PROXIES.contains(&name)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct ContainerFacts {
    pub name: String,
    pub image: String,
    /// Known once the node has pulled the image.
    pub digest: Option<String>,
    /// It has no process now.
    pub stopped: bool,
    pub state: ContainerState,
    /// Why it is waiting: CrashLoopBackOff, ImagePullBackOff and so on.
    pub waiting_reason: Option<String>,
    pub restarts: u32,
    /// Of its last exit, also if it has restarted since.
    pub exit_code: Option<i32>,
    /// Of its last exit: Error, OOMKilled, Completed and so on.
    pub reason: Option<String>,
    /// The termination message of its last exit. Absent in a session's record.
    pub message: Option<String>,
    pub exited_at: Option<Time>,
    /// Absent when only its image knows.
    pub user: Option<i64>,
    pub group: Option<i64>,
    /// The Secrets in its environment and its volumes.
    pub secrets: Vec<String>,
    pub mounts: Vec<Mount>,
}

/// Where the app has a volume.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Mount {
    pub volume: String,
    pub path: String,
    /// The only part of the volume that the app sees there.
    pub sub_path: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ContainerState {
    #[default]
    Waiting,
    Running,
    Terminated,
}

impl ContainerFacts {
    /// The user and group that process access runs as: the app's, when both are known and neither is root's.
    pub fn borrowable_identity(&self) -> Option<(i64, i64)> {
        self.user.zip(self.group).filter(|&(user, group)| user > 0 && group > 0)
    }

    /// Whether only its image knows its user or its group, so that a request may name them.
    pub fn has_unknown_identity(&self) -> bool {
        self.user.is_none() || self.group.is_none()
    }

    /// Whether it has the name that a service mesh gives its proxy.
    pub fn is_mesh_proxy(&self) -> bool {
        is_mesh_proxy(&self.name)
    }

    /// Whether it is not running because it failed or cannot be started.
    pub fn is_failing(&self) -> bool {
        let on_its_way = |reason: &str| matches!(reason, "ContainerCreating" | "PodInitializing");
        match self.state {
            ContainerState::Running => false,
            ContainerState::Terminated => self.exit_code != Some(0),
            ContainerState::Waiting => self.waiting_reason.as_deref().is_some_and(|reason| !on_its_way(reason)),
        }
    }
}
