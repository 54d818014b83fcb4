//! The plain summary of a pod that screens show and approvals cover.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::time::Time;

/// One of [`PodFacts::privileges`].
pub const HOST_IPC: &str = "the node's IPC";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct PodFacts {
    pub name: String,
    /// Empty until Tower has read the pod.
    pub uid: String,
    /// As `kubectl get pods` shows it: Running, CrashLoopBackOff, Init:0/1 and so on.
    pub status: String,
    pub ready: bool,
    pub restarts: u32,
    pub created_at: Option<Time>,
    /// The value of the version label.
    pub version: Option<String>,
    pub controller: Option<Controller>,
    /// The ordinary containers, then the sidecars.
    pub containers: Vec<ContainerFacts>,
    pub volumes: Vec<VolumeFacts>,
    pub stage: Stage,
    /// The init container that has not finished.
    pub stuck_in_init: Option<String>,
    pub oddity: Option<SpecialPod>,
    /// The pods of its workload, this one included. Absent without a controller.
    pub replicas: Option<Replicas>,
    /// Every Secret that a container reads, init containers included.
    pub secrets: Vec<String>,
    pub service_account: String,
    /// The host access and privilege that it needs, in words.
    pub privileges: Vec<String>,
    /// Its containers see each other's processes.
    pub shares_processes: bool,
    pub host_processes: bool,
    pub host_network: bool,
    /// It has a service mesh's proxy.
    pub meshed: bool,
    /// In bytes. The kubelet evicts the pod when its files and logs exceed it.
    pub ephemeral_storage_limit: Option<u64>,
    /// How many debug containers, of Tower or anyone else, it already has.
    pub debug_containers: u32,
    /// The labels that a copy keeps, so that NetworkPolicies treat it like the pod.
    pub copy_labels: BTreeMap<String, String>,
    /// The NetworkPolicies that will treat a copy differently all the same.
    pub policy_gaps: Vec<PolicyGap>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// No node has made its sandbox yet.
    Waiting,
    /// It has a sandbox, whatever its containers are doing.
    #[default]
    Started,
    Finished,
    Terminating,
}

/// What keeps a pod from being an ordinary target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum SpecialPod {
    /// Made by Tower for another session.
    Copy,
    /// Run by a kubelet from a file.
    Static,
    Windows,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Replicas {
    pub ready: u32,
    pub total: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PolicyGap {
    pub kind: GapKind,
    /// The policy's name, after its namespace when that is not the pod's.
    pub policy: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum GapKind {
    /// It covers the pod and not the copy.
    NotCovered,
    /// It lets the pod through to or from other pods, and not the copy.
    NotAdmitted,
    /// It selects the copy and not the pod.
    OnlyTheCopy,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Controller {
    pub kind: String,
    pub name: String,
    pub uid: String,
    /// Names the template that the pod was made from.
    pub template: Option<String>,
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

impl Controller {
    /// Whether it makes a new pod when one is deleted. A Job would count a failure and do its work again, and what
    /// an operator's own kind would do is unknown.
    pub fn replaces_pods(&self) -> bool {
        matches!(self.kind.as_str(), "ReplicaSet" | "StatefulSet" | "DaemonSet" | "ReplicationController")
    }

    /// The kind and name that people know: a Deployment spans its ReplicaSets.
    pub fn workload(&self) -> (&str, &str) {
        let deployment = self.template.as_deref().and_then(|hash| self.name.strip_suffix(hash)?.strip_suffix('-'));
        match deployment {
            Some(name) if self.kind == "ReplicaSet" => ("Deployment", name),
            _ => (&self.kind, &self.name),
        }
    }
}

impl ContainerFacts {
    /// The user and group that process access runs as: the app's, when both are known and neither is root's.
    pub fn borrowable_identity(&self) -> Option<(i64, i64)> {
        self.user.zip(self.group).filter(|&(user, group)| user > 0 && group > 0)
    }
}

impl PodFacts {
    /// A pod that has been asked for and not read yet.
    pub fn unread(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn container(&self, name: &str) -> Option<&ContainerFacts> {
        self.containers.iter().find(|container| container.name == name)
    }

    pub fn volume(&self, name: &str) -> Option<&VolumeFacts> {
        self.volumes.iter().find(|volume| volume.name == name)
    }

    /// The volumes that a container mounts, each once.
    pub fn volumes_of<'a>(&'a self, container: &'a ContainerFacts) -> impl Iterator<Item = &'a VolumeFacts> {
        self.volumes.iter().filter(|volume| container.mounts.iter().any(|mount| mount.volume == volume.name))
    }

    /// Whether it runs the images that `seen` did. A digest that was unknown then binds nothing.
    pub fn has_images_of(&self, seen: &PodFacts) -> bool {
        self.containers.len() == seen.containers.len()
            && self.containers.iter().zip(&seen.containers).all(|(now, then)| {
                now.name == then.name && now.image == then.image && (then.digest.is_none() || now.digest == then.digest)
            })
    }

    /// Another pod with the same controller, template and digests.
    pub fn is_sibling_of(&self, seen: &PodFacts) -> bool {
        self.uid != seen.uid
            && self.controller == seen.controller
            && self.controller.as_ref().is_some_and(|own| own.template.is_some() || self.exposes_the_same_as(seen))
            && self.has_images_of(seen)
    }

    /// Stands in for the template where a controller names none, as an operator's own kind may not.
    fn exposes_the_same_as(&self, seen: &PodFacts) -> bool {
        let exposed = |pod: &PodFacts| {
            // A token's volume has a random name.
            let volumes: Vec<_> = pod.volumes.iter().filter(|volume| volume.kind.is_mountable()).cloned().collect();
            let of_container = |one: &ContainerFacts| {
                let mounts = one.mounts.iter().filter(|mount| volumes.iter().any(|own| own.name == mount.volume));
                (one.user, one.group, one.secrets.clone(), mounts.cloned().collect::<Vec<_>>())
            };
            let containers: Vec<_> = pod.containers.iter().map(of_container).collect();
            (containers, volumes, pod.secrets.clone(), pod.service_account.clone(), pod.privileges.clone())
        };
        exposed(self) == exposed(seen)
    }
}
