//! The plain summary of a pod that screens show and approvals cover.

mod container;
mod volume;

use std::collections::BTreeMap;

pub use container::{ContainerFacts, ContainerState, Mount, is_mesh_proxy};
use serde::{Deserialize, Serialize};
pub use volume::{VolumeFacts, VolumeKind};

use crate::time::Time;

/// The minutes since 1970 that can end the name of a CronJob's Job: from 2023 on, so that a date is not taken for one.
const SCHEDULED_MINUTES: std::ops::Range<u32> = 28_000_000..100_000_000;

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
    /// The init containers that are not sidecars, in the order in which they run.
    pub init_containers: Vec<ContainerFacts>,
    /// The value of the annotation `kubectl.kubernetes.io/default-container`.
    pub default_container: Option<String>,
    pub volumes: Vec<VolumeFacts>,
    pub stage: Stage,
    /// Its phase is Failed.
    pub failed: bool,
    /// Why a Pending pod has not started, in the cluster's words.
    pub pending_reason: Option<String>,
    /// Its latest events, newest first. Empty in a session's record.
    pub events: Vec<PodEvent>,
    /// The init container that has not finished.
    pub stuck_in_init: Option<String>,
    pub oddity: Option<SpecialPod>,
    /// The pods of its workload, this one included. Absent without a controller.
    pub replicas: Option<Replicas>,
    /// A Service for which this is the only ready pod.
    pub last_of_service: Option<String>,
    /// A PodDisruptionBudget that would not let it be evicted now.
    pub protected_by: Option<String>,
    /// Every Secret that a container reads, init containers included.
    pub secrets: Vec<String>,
    pub service_account: String,
    /// The host access and privilege that it needs, in words.
    pub privileges: Vec<String>,
    /// Its containers see each other's processes.
    pub shares_processes: bool,
    pub host_processes: bool,
    pub host_network: bool,
    pub host_ipc: bool,
    /// It has a service mesh's proxy.
    pub meshed: bool,
    /// In bytes. The kubelet evicts the pod when its files and logs exceed it.
    pub ephemeral_storage_limit: Option<u64>,
    /// In bytes, for all its containers together. The kernel kills a process when they exceed it.
    pub memory_limit: Option<u64>,
    /// How many debug containers, of Tower or anyone else, it already has.
    pub debug_containers: u32,
    /// The labels that a copy keeps, so that NetworkPolicies treat it like the pod.
    pub copy_labels: BTreeMap<String, String>,
    /// The NetworkPolicies that will treat a copy differently all the same.
    pub policy_gaps: Vec<PolicyGap>,
    /// Why the namespace's quotas and limit ranges have no room for a held copy now.
    pub no_room_for_held_copy: Option<String>,
    /// The same for a copy in which the app runs.
    pub no_room_for_running_copy: Option<String>,
    /// The most ephemeral storage that they allow a copy's debug container, in bytes. Absent if they set no bound.
    pub storage_room: Option<u64>,
    /// The host name that its spec states, as a StatefulSet's pods do. Its copy has the same.
    pub hostname: Option<String>,
}

/// A Kubernetes event about a pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct PodEvent {
    pub warning: bool,
    pub reason: String,
    pub message: String,
    /// How often it happened.
    pub count: u32,
    /// When it last happened.
    pub at: Option<Time>,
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

impl Controller {
    /// Whether it makes a new pod when one is deleted. A Job would count a failure and do its work again, and what
    /// an operator's own kind would do is unknown.
    pub fn replaces_pods(&self) -> bool {
        matches!(self.kind.as_str(), "ReplicaSet" | "StatefulSet" | "DaemonSet" | "ReplicationController")
    }

    /// The CronJob that made this Job. Kubernetes names such a Job after the CronJob and the scheduled minute.
    pub fn cron_job(&self) -> Option<&str> {
        let (name, minute) = self.name.rsplit_once('-').filter(|_| self.kind == "Job")?;
        SCHEDULED_MINUTES.contains(&minute.parse().ok()?).then_some(name)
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

impl PodFacts {
    /// A pod that has been asked for and not read yet.
    pub fn unread(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// These facts without events and termination messages, which can quote the app's log and should not be kept
    /// for good.
    pub fn for_record(mut self) -> Self {
        self.events.clear();
        for container in self.containers.iter_mut().chain(&mut self.init_containers) {
            container.message = None;
        }
        self
    }

    /// The ordinary containers, the sidecars, then the init containers.
    pub fn all_containers(&self) -> impl Iterator<Item = &ContainerFacts> {
        self.containers.iter().chain(&self.init_containers)
    }

    pub fn container(&self, name: &str) -> Option<&ContainerFacts> {
        self.all_containers().find(|container| container.name == name)
    }

    pub fn is_init_container(&self, name: &str) -> bool {
        self.init_containers.iter().any(|init| init.name == name)
    }

    /// The kind and name that it is listed under: its Deployment or CronJob, else its controller, else itself.
    pub fn workload(&self) -> (&str, &str) {
        let Some(controller) = &self.controller else { return ("Pod", &self.name) };
        controller.cron_job().map_or_else(|| controller.workload(), |name| ("CronJob", name))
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
        let same = |now: &[ContainerFacts], then: &[ContainerFacts]| {
            now.len() == then.len()
                && now.iter().zip(then).all(|(now, then)| {
                    (&now.name, &now.image) == (&then.name, &then.image)
                        && (then.digest.is_none() || now.digest == then.digest)
                })
        };
        // A session stored in format 1 lists no init containers.
        same(&self.containers, &seen.containers)
            && (seen.init_containers.is_empty() || same(&self.init_containers, &seen.init_containers))
    }

    /// Another pod with the same controller, template and digests.
    pub fn is_sibling_of(&self, seen: &PodFacts) -> bool {
        self.uid != seen.uid
            && self.controller == seen.controller
            && self.controller.as_ref().is_some_and(|own| own.template.is_some() || self.exposes_the_same_as(seen))
            && self.has_images_of(seen)
    }

    /// Compares what two pods expose. It is used in place of the template where a controller names none.
    fn exposes_the_same_as(&self, seen: &PodFacts) -> bool {
        let exposed = |pod: &PodFacts| {
            // A token's volume has a random name.
            let volumes: Vec<_> = pod.volumes.iter().filter(|volume| volume.kind.is_mountable()).cloned().collect();
            let of_container = |one: &ContainerFacts| {
                let mounts = one.mounts.iter().filter(|mount| volumes.iter().any(|own| own.name == mount.volume));
                (one.user, one.group, one.secrets.clone(), mounts.cloned().collect::<Vec<_>>())
            };
            let inits = pod.init_containers.iter().take(seen.init_containers.len());
            let containers: Vec<_> = pod.containers.iter().chain(inits).map(of_container).collect();
            (containers, volumes, pod.secrets.clone(), pod.service_account.clone(), pod.privileges.clone())
        };
        exposed(self) == exposed(seen)
    }
}
