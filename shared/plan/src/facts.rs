//! Reads a pod into the plain facts that rules and screens work from.

mod availability;
mod events;
mod state;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use k8s_openapi::{
    api::{
        core::v1::{Container, Event, PersistentVolumeClaim, Pod, PodSpec, PodStatus, ResourceRequirements, Service},
        networking::v1::NetworkPolicy,
        policy::v1::PodDisruptionBudget,
    },
    apimachinery::pkg::apis::meta::v1,
};
pub(crate) use state::{last_exit, status_of};
use tower_rules::{
    names,
    pod::{ContainerFacts, Controller, Mount, PodFacts, Replicas, SpecialPod, VolumeFacts},
    time::Time,
};

use self::availability::Availability;
use super::{
    Claimants, all_containers, is_sidecar,
    labels::CopyLabels,
    privileges, quantity,
    resources::{self, Room},
    volumes,
};

const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";

/// What else bears on a pod.
#[derive(Clone, Debug, Default)]
pub struct NamespaceSnapshot {
    pub namespace: String,
    pub namespace_labels: BTreeMap<String, String>,
    /// The key of the label that names a release.
    pub version_label: String,
    /// Every pod of the namespace.
    pub pods: Vec<Pod>,
    pub claims: Vec<PersistentVolumeClaim>,
    /// Of the whole cluster, since a policy elsewhere can admit this namespace's pods by their labels.
    pub policies: Vec<NetworkPolicy>,
    pub claimants: Claimants,
    /// Of the namespace. Those that are not about one of its pods are ignored.
    pub events: Vec<Event>,
    pub services: Vec<Service>,
    pub budgets: Vec<PodDisruptionBudget>,
    pub room: Room,
}

/// The facts of one pod. This reads the whole snapshot, so use [`all_facts`] for a list.
pub fn facts(pod: &Pod, snapshot: &NamespaceSnapshot) -> PodFacts {
    read(pod, &mut Index::new(snapshot))
}

/// The facts of every pod in the snapshot, in time that is linear in the number of pods.
pub fn all_facts(snapshot: &NamespaceSnapshot) -> Vec<PodFacts> {
    let mut index = Index::new(snapshot);
    snapshot.pods.iter().map(|pod| read(pod, &mut index)).collect()
}

/// A snapshot, arranged for looking up what bears on one pod.
struct Index<'a> {
    version_label: &'a str,
    /// By the workload's kind and name.
    replicas: HashMap<(String, String), Replicas>,
    claims: volumes::Claims<'a>,
    /// By the UID of the object that they are about.
    events: HashMap<&'a str, Vec<&'a Event>>,
    copy_labels: CopyLabels<'a>,
    availability: Availability<'a>,
    room: &'a Room,
    no_room_for_held_copy: Option<String>,
}

impl<'a> Index<'a> {
    fn new(snapshot: &'a NamespaceSnapshot) -> Self {
        let mut replicas = HashMap::<_, Replicas>::new();
        for pod in snapshot.pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none()) {
            if let Some(controller) = controller(pod) {
                let count = replicas.entry(workload_key(&controller)).or_default();
                count.ready += u32::from(state::is_ready(pod));
                count.total += 1;
            }
        }
        let mut events = HashMap::<_, Vec<_>>::new();
        for event in &snapshot.events {
            if let Some(uid) = event.involved_object.uid.as_deref() {
                events.entry(uid).or_default().push(event);
            }
        }
        let claims =
            snapshot.claims.iter().filter_map(|claim| Some((claim.metadata.name.as_deref()?, claim))).collect();
        Self {
            version_label: &snapshot.version_label,
            replicas,
            claims,
            events,
            copy_labels: CopyLabels::new(snapshot),
            availability: Availability::new(snapshot),
            room: &snapshot.room,
            no_room_for_held_copy: resources::shortage(&snapshot.room, &PodSpec::default()),
        }
    }
}

fn workload_key(controller: &Controller) -> (String, String) {
    let (kind, name) = controller.workload();
    (kind.to_owned(), name.to_owned())
}

fn read(pod: &Pod, index: &mut Index) -> PodFacts {
    let (no_spec, no_status) = (PodSpec::default(), PodStatus::default());
    let (spec, status) = (pod.spec.as_ref().unwrap_or(&no_spec), pod.status.as_ref().unwrap_or(&no_status));
    let volumes: Vec<_> = spec.volumes.iter().flatten().map(|one| volumes::facts(one, spec, &index.claims)).collect();
    let (sidecars, inits): (Vec<_>, Vec<_>) = spec.init_containers.iter().flatten().partition(|init| is_sidecar(init));
    let describe = |one| container(one, spec, status, &volumes);
    let containers: Vec<_> = spec.containers.iter().chain(sidecars).map(describe).collect();
    let init_containers: Vec<_> = inits.into_iter().map(describe).collect();
    let secrets: BTreeSet<_> = all_containers(spec).flat_map(|container| secrets(container, &volumes)).collect();
    let controller = controller(pod);
    let (copy_labels, policy_gaps) = index.copy_labels.of(pod, controller.as_ref());
    let uid = pod.metadata.uid.clone().unwrap_or_default();
    let events = events::latest(index.events.get(uid.as_str()).map_or(&[], Vec::as_slice));
    PodFacts {
        name: pod.metadata.name.clone().unwrap_or_default(),
        uid,
        status: state::status_in_a_word(pod, spec, status),
        ready: state::is_ready(pod),
        restarts: state::statuses(status).map(|container| container.restart_count.unsigned_abs()).sum(),
        created_at: pod.metadata.creation_timestamp.as_ref().map(time),
        version: label(pod, index.version_label).cloned(),
        default_container: pod.metadata.annotations.as_ref().and_then(|all| all.get(DEFAULT_CONTAINER)).cloned(),
        stage: state::stage(pod, status),
        failed: status.phase.as_deref() == Some("Failed"),
        pending_reason: state::pending_reason(status, &events),
        stuck_in_init: state::unfinished_init(spec, status).map(|init| init.name.clone()),
        oddity: special_kind(pod, spec),
        replicas: controller.as_ref().map(|own| index.replicas.get(&workload_key(own)).copied().unwrap_or_default()),
        last_of_service: index.availability.last_of_service(pod),
        protected_by: index.availability.protected_by(pod),
        secrets: secrets.into_iter().collect(),
        service_account: spec.service_account_name.clone().unwrap_or_else(|| "default".into()),
        privileges: privileges::of(spec),
        shares_processes: spec.share_process_namespace == Some(true),
        host_processes: spec.host_pid == Some(true),
        host_network: spec.host_network == Some(true),
        host_ipc: spec.host_ipc == Some(true),
        meshed: containers.iter().chain(&init_containers).any(ContainerFacts::is_mesh_proxy),
        ephemeral_storage_limit: ephemeral_storage_limit(spec),
        memory_limit: memory_limit(spec),
        debug_containers: spec.ephemeral_containers.iter().flatten().map(|_| 1).sum(),
        controller,
        containers,
        init_containers,
        events,
        volumes,
        copy_labels,
        policy_gaps,
        no_room_for_held_copy: index.no_room_for_held_copy.clone(),
        no_room_for_running_copy: resources::shortage(index.room, spec),
        storage_room: resources::storage_room(index.room, spec),
        hostname: spec.hostname.clone(),
    }
}

fn time(time: &v1::Time) -> Time {
    Time::from_millis(time.0.as_millisecond())
}

fn label<'a>(pod: &'a Pod, key: &str) -> Option<&'a String> {
    pod.metadata.labels.as_ref()?.get(key)
}

fn controller(pod: &Pod) -> Option<Controller> {
    let owner = pod.metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))?;
    let template = ["pod-template-hash", "rollouts-pod-template-hash", "controller-revision-hash"];
    // Operators reuse the built-in kinds' names in groups of their own.
    let kind = match owner.api_version.split_once('/') {
        None | Some(("apps" | "batch", _)) => owner.kind.clone(),
        Some((group, _)) => format!("{}.{group}", owner.kind),
    };
    let template = template.into_iter().find_map(|key| label(pod, key)).cloned();
    Some(Controller { kind, name: owner.name.clone(), uid: owner.uid.clone(), template })
}

fn special_kind(pod: &Pod, spec: &PodSpec) -> Option<SpecialPod> {
    let selected_os = spec.node_selector.as_ref().and_then(|selector| selector.get("kubernetes.io/os"));
    if label(pod, names::COPY_LABEL).is_some_and(|value| value == "true") {
        Some(SpecialPod::Copy)
    } else if spec.os.as_ref().map(|os| &os.name).or(selected_os).is_some_and(|os| os == "windows") {
        Some(SpecialPod::Windows)
    } else {
        let mirror = pod.metadata.annotations.iter().flatten().any(|(key, _)| key == "kubernetes.io/config.mirror");
        mirror.then_some(SpecialPod::Static)
    }
}

fn container(container: &Container, spec: &PodSpec, status: &PodStatus, volumes: &[VolumeFacts]) -> ContainerFacts {
    let status = status_of(status, &container.name);
    let (own, pods) = (container.security_context.as_ref(), spec.security_context.as_ref());
    let seen = status.and_then(|status| status.user.as_ref()?.linux.as_ref());
    let mounts = container.volume_mounts.iter().flatten().map(|mount| Mount {
        volume: mount.name.clone(),
        path: mount.mount_path.clone(),
        sub_path: mount.sub_path.iter().chain(&mount.sub_path_expr).find(|path| !path.is_empty()).cloned(),
    });
    let digest = status.and_then(|status| status.image_id.find("sha256:").map(|at| status.image_id[at..].to_owned()));
    ContainerFacts {
        name: container.name.clone(),
        image: container.image.clone().unwrap_or_default(),
        digest,
        user: own.and_then(|own| own.run_as_user).or_else(|| pods?.run_as_user).or(seen.map(|seen| seen.uid)),
        group: own.and_then(|own| own.run_as_group).or_else(|| pods?.run_as_group).or(seen.map(|seen| seen.gid)),
        secrets: secrets(container, volumes).into_iter().collect(),
        mounts: mounts.collect(),
        ..state::of_container(status)
    }
}

fn secrets(container: &Container, volumes: &[VolumeFacts]) -> BTreeSet<String> {
    let keys =
        container.env.iter().flatten().filter_map(|env| Some(&env.value_from.as_ref()?.secret_key_ref.as_ref()?.name));
    let whole = container.env_from.iter().flatten().filter_map(|source| Some(&source.secret_ref.as_ref()?.name));
    let mounted =
        volumes.iter().filter(|volume| container.volume_mounts.iter().flatten().any(|at| at.name == volume.name));
    keys.chain(whole).chain(mounted.flat_map(|volume| &volume.secrets)).cloned().collect()
}

/// The limit that the kubelet gives the pod's cgroup: the pod's own, or its containers' if every one states one.
fn memory_limit(spec: &PodSpec) -> Option<u64> {
    let stated = |resources: &Option<ResourceRequirements>| {
        quantity::bytes(resources.as_ref()?.limits.as_ref()?.get("memory")?).filter(|&bytes| bytes > 0)
    };
    stated(&spec.resources).or_else(|| {
        let (mut running, mut starting) = (0u64, 0);
        for init in spec.init_containers.iter().flatten() {
            let with_sidecars = running.saturating_add(stated(&init.resources)?);
            starting = starting.max(with_sidecars);
            running = if is_sidecar(init) { with_sidecars } else { running };
        }
        for container in &spec.containers {
            running = running.saturating_add(stated(&container.resources)?);
        }
        Some(running.max(starting))
    })
}

/// The pod's limit as the kubelet adds it up: the containers that state one, or the largest init container.
fn ephemeral_storage_limit(spec: &PodSpec) -> Option<u64> {
    // A limit that cannot be read counts as the smallest.
    let limit = |container: &Container| {
        let stated = container.resources.as_ref()?.limits.as_ref()?.get("ephemeral-storage")?;
        Some(quantity::bytes(stated).unwrap_or(0))
    };
    let (sidecars, inits): (Vec<_>, Vec<_>) = spec.init_containers.iter().flatten().partition(|init| is_sidecar(init));
    let running = spec.containers.iter().chain(sidecars).filter_map(limit).reduce(u64::saturating_add);
    running.max(inits.into_iter().filter_map(limit).max())
}
