//! The requests and limits of the containers that Tower adds to a copy, fitted to the room in the namespace.

mod room;

use k8s_openapi::{
    api::core::v1::{Container, PodSpec, ResourceRequirements},
    apimachinery::pkg::api::resource::Quantity,
};
pub use room::Room;
use tower_rules::{download, session::Session};

use super::{CopySettings, is_sidecar, quantity};

const MEBIBYTE_IN_KIB: i64 = 1024;
/// More than any amount that is read, and far enough from overflow to be summed.
const UNBOUNDED: i64 = 1_000_000_000_000_000;
/// For the container of a held app.
const WAITING_STORAGE: i64 = 16 * MEBIBYTE_IN_KIB;

/// Amounts are whole numbers: thousandths of a CPU, and KiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Cpu,
    Memory,
    Storage,
}

impl Resource {
    const ALL: [Self; 3] = [Self::Cpu, Self::Memory, Self::Storage];

    fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::Storage => "ephemeral-storage",
        }
    }

    /// The smallest limit under which a shell is of any use.
    pub fn least_limit(self) -> i64 {
        match self {
            Self::Cpu => 10,
            Self::Memory => 32 * MEBIBYTE_IN_KIB,
            Self::Storage => MEBIBYTE_IN_KIB,
        }
    }

    pub fn amount(self, quantity: &Quantity) -> Option<i64> {
        let value = quantity::value(quantity)?;
        Some((if self == Self::Cpu { (value * 1000.0).round() } else { value / 1024.0 }).min(UNBOUNDED as f64) as i64)
    }

    pub fn quantity(self, amount: i64) -> Quantity {
        Quantity(match self {
            Self::Cpu => format!("{amount}m"),
            _ if amount % MEBIBYTE_IN_KIB == 0 => format!("{}Mi", amount / MEBIBYTE_IN_KIB),
            _ => format!("{amount}Ki"),
        })
    }
}

/// A request and a limit of one resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    pub request: i64,
    pub limit: i64,
}

impl Share {
    fn of(resources: Option<&ResourceRequirements>, resource: Resource) -> Self {
        let stated = |all: Option<&std::collections::BTreeMap<_, _>>| resource.amount(all?.get(resource.name())?);
        let limit = stated(resources.and_then(|own| own.limits.as_ref()));
        let request = stated(resources.and_then(|own| own.requests.as_ref())).or(limit);
        Self { request: request.unwrap_or(0), limit: limit.unwrap_or(0) }
    }

    fn combine(self, other: Self, with: fn(i64, i64) -> i64) -> Self {
        Self { request: with(self.request, other.request), limit: with(self.limit, other.limit) }
    }
}

/// What a pod's containers need while they all run, or what the pod states for them together.
fn running_use(spec: &PodSpec, resource: Resource) -> Share {
    let sidecars = spec.init_containers.iter().flatten().filter(|init| is_sidecar(init));
    let shares = spec.containers.iter().chain(sidecars).map(|one| Share::of(one.resources.as_ref(), resource));
    let sum = shares.fold(Share::default(), |sum, share| sum.combine(share, i64::saturating_add));
    sum.combine(Share::of(spec.resources.as_ref(), resource), i64::max)
}

/// Why the namespace has no room for a copy with the containers of `app` and the smallest shell. Absent if it has.
pub fn shortage(room: &Room, app: &PodSpec) -> Option<String> {
    let of_resource = |resource: Resource| {
        let least = Share { request: 1, limit: resource.least_limit() };
        room.fit(resource, least, running_use(app, resource)).err()
    };
    room.pod_shortage().or_else(|| Resource::ALL.into_iter().find_map(of_resource))
}

/// The most ephemeral storage that the debug container can have in any copy of `app` that fits, in bytes.
pub fn storage_room(room: &Room, app: &PodSpec) -> Option<u64> {
    let all = Share { request: UNBOUNDED, limit: UNBOUNDED };
    let waiting = Share { request: WAITING_STORAGE, limit: WAITING_STORAGE };
    let running = running_use(app, Resource::Storage).combine(waiting, i64::max);
    let beside = |others| room.fit(Resource::Storage, all, others).ok();
    let share = [running, waiting, Share::default()].into_iter().find_map(beside)?;
    (share.limit < UNBOUNDED).then(|| share.limit.unsigned_abs() * 1024)
}

/// The resources for the debug container, which joins the containers of `spec`.
pub fn for_shell(spec: &PodSpec, session: &Session, settings: &CopySettings, room: &Room) -> ResourceRequirements {
    let share = |resource: Resource, request, limit| {
        let [request, limit] =
            [request, limit].map(|quantity| resource.amount(quantity).unwrap_or(resource.least_limit()));
        (resource, Share { request, limit })
    };
    // This container's log holds the recording and the downloads.
    let storage =
        download::copy_storage_limit(session).map(|bytes| i64::try_from(bytes.div_ceil(1024)).unwrap_or(i64::MAX));
    let wanted = [
        share(Resource::Cpu, &settings.cpu_request, &settings.cpu_limit),
        share(Resource::Memory, &settings.memory_request, &settings.memory_limit),
    ];
    fitted(wanted, storage, room, |resource| running_use(spec, resource))
}

/// The resources for a held app's container and the init container that installs its program. They are small, since
/// the shell gets what room is left.
pub fn for_waiting(session: &Session, room: &Room) -> ResourceRequirements {
    let memory = Share { request: 16 * MEBIBYTE_IN_KIB, limit: 64 * MEBIBYTE_IN_KIB };
    let wanted = [(Resource::Cpu, Share { request: 10, limit: 200 }), (Resource::Memory, memory)];
    let storage = session.target.ephemeral_storage_limit.map(|_| WAITING_STORAGE);
    fitted(wanted, storage, room, |resource| Share { request: resource.least_limit(), limit: resource.least_limit() })
}

/// Where nothing fits, it states what was wanted, and the API server's refusal says why.
fn fitted(
    wanted: [(Resource, Share); 2],
    storage: Option<i64>,
    room: &Room,
    others: impl Fn(Resource) -> Share,
) -> ResourceRequirements {
    // GKE Autopilot is reported to lower this limit to the request.
    let storage = storage.map(|limit| (Resource::Storage, Share { request: limit, limit }));
    let mut resources = ResourceRequirements::default();
    for (resource, wanted) in wanted.into_iter().chain(storage) {
        let share = room.fit(resource, wanted, others(resource)).unwrap_or(wanted);
        resources.requests.get_or_insert_default().insert(resource.name().into(), resource.quantity(share.request));
        resources.limits.get_or_insert_default().insert(resource.name().into(), resource.quantity(share.limit));
    }
    resources
}

/// Raises the resources that a pod states for all its containers together by those of one more container.
pub fn add_to_pod(pod: &mut ResourceRequirements, container: &Container) {
    for resource in [Resource::Cpu, Resource::Memory] {
        let added = Share::of(container.resources.as_ref(), resource);
        for (all, more) in [(&mut pod.requests, added.request), (&mut pod.limits, added.limit)] {
            if let Some(stated) = all.as_mut().and_then(|all| all.get_mut(resource.name())) {
                // One more, for what was rounded away from a figure that is no whole KiB.
                let rounded = i64::from(
                    resource == Resource::Memory && quantity::bytes(stated).is_some_and(|bytes| bytes % 1024 != 0),
                );
                *stated = resource.quantity(resource.amount(stated).unwrap_or(0) + rounded + more);
            }
        }
    }
}
