//! People, pods and sessions for tests, also those of other crates.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use crate::{
    api::Environment,
    lifecycle::{self, Opening, Step},
    limits::Times,
    person::{Actor, Person},
    pod::{ContainerFacts, ContainerState, Controller, Mount, PodFacts, SpecialPod, Stage, VolumeFacts, VolumeKind},
    request::Request,
    rights::{GroupRight, Right},
    session::{DebugTarget, Session},
    tier::Tier,
    time::Time,
};

/// Quick, and the same cases on every run.
pub fn seeded() -> Config {
    Config { cases: 256, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// So many seconds after the request.
pub fn at(seconds: u32) -> Time {
    Time::from_millis(1_900_000_000_000).plus_seconds(seconds)
}

pub fn person(name: &str) -> Person {
    let email = Some(format!("{name}@example.test"));
    Person { issuer: "https://id.example.test".into(), subject: name.into(), name: name.into(), email }
}

/// One of `owner`, `teammate`, `admin`, `reviewer` and `auditor`; any other name has no role.
pub fn actor(name: &str) -> Actor {
    Actor {
        person: person(name),
        teams: if matches!(name, "owner" | "teammate") { vec!["shop-team".into()] } else { Vec::new() },
        admin: name == "admin",
        fallback_reviewer: name == "reviewer",
        auditor: name == "auditor",
        rights: Vec::new(),
    }
}

/// Someone with no team and no role, whose group has one right over `shop`.
pub fn holder(right: Right) -> Actor {
    let held = GroupRight { group: "staff".into(), right, apps: Some(vec!["shop".into()]), tier: None };
    Actor { rights: vec![held], ..actor("holder") }
}

pub fn request() -> Request {
    Request {
        cluster: "prod".into(),
        namespace: "shop-prod".into(),
        pod: "api-1".into(),
        container: "app".into(),
        minutes: 15,
        reason: "Checkout times out".into(),
        ..Request::default()
    }
}

/// A running pod, as the API would send it, so that facts added later take their defaults.
pub fn pod(name: &str) -> PodFacts {
    let mut pod = PodFacts::unread(name);
    let (mut controller, mut container) = (Controller::default(), ContainerFacts::default());
    (controller.kind, controller.name, controller.uid) = ("ReplicaSet".into(), "api-7d".into(), "uid-api".into());
    (container.name, container.image, container.digest) = ("app".into(), "shop/api:1".into(), Some("sha256:1".into()));
    container.state = ContainerState::Running;
    (pod.uid, pod.status, pod.ready) = (format!("uid-{name}"), "Running".into(), true);
    (pod.controller, pod.containers) = (Some(controller), vec![container]);
    pod
}

/// A pod whose container keeps exiting with code 3.
pub fn crashing(name: &str) -> PodFacts {
    let mut pod = PodFacts { status: "CrashLoopBackOff".into(), ready: false, restarts: 4, ..pod(name) };
    let app = &mut pod.containers[0];
    (app.stopped, app.state, app.waiting_reason) = (true, ContainerState::Waiting, Some("CrashLoopBackOff".into()));
    (app.restarts, app.exit_code, app.reason) = (4, Some(3), Some("Error".into()));
    pod
}

/// Linux pods of an app in any state, with the containers `app` and `migrate` (an init container) and one volume.
pub fn any_pod() -> impl Strategy<Value = PodFacts> {
    use VolumeKind::*;
    let stage =
        prop::sample::select(vec![Stage::Started, Stage::Started, Stage::Waiting, Stage::Finished, Stage::Terminating]);
    let kind = prop::sample::select(vec![Config, Token, Host, Scratch, Shared, OneNode, Unshareable]);
    let name = prop::sample::select(vec!["data", "data", "data", "tower-tmp", "tower-bin"]);
    let storage = prop::option::of(prop::sample::select(vec![100_000, 5 << 20, 1 << 32]));
    let flags = prop::array::uniform8(prop::bool::weighted(0.25));
    (stage, kind, name, storage, flags).prop_map(|(stage, kind, name, ephemeral_storage_limit, flags)| {
        let [crashes, stuck, meshed, shares_processes, host_network, privileged, is_static, failed] = flags;
        let mut pod = if crashes || stuck { crashing("api-1") } else { pod("api-1") };
        pod.volumes = vec![VolumeFacts { name: name.into(), kind, secrets: Vec::new() }];
        pod.containers[0].mounts = vec![Mount { volume: name.into(), ..Mount::default() }];
        let mut init = ContainerFacts { name: "migrate".into(), stopped: true, ..pod.containers[0].clone() };
        (init.state, init.exit_code) = (ContainerState::Terminated, Some(stuck.into()));
        PodFacts {
            init_containers: vec![init],
            stuck_in_init: stuck.then(|| "migrate".into()),
            privileges: privileged.then(|| "a privileged container".into()).into_iter().collect(),
            oddity: is_static.then_some(SpecialPod::Static),
            stage,
            failed,
            meshed,
            shares_processes,
            host_network,
            ephemeral_storage_limit,
            ..pod
        }
    })
}

pub fn opening(by: &Actor, tier: Tier, request: Request) -> Opening<'_> {
    let environment = Environment {
        app: "shop".into(),
        env: "prod".into(),
        tier,
        team: Some("shop-team".into()),
        ..Environment::unread(&request.cluster, &request.namespace)
    };
    let target = Some(pod(&request.pod));
    Opening { id: "abcdefghijkl".into(), request, by, environment, target, image: "debug@sha256:2" }
}

/// Requested by `by` at second 0.
pub fn session(by: &str, tier: Tier, request: Request) -> Session {
    lifecycle::open(opening(&actor(by), tier, request), &Times::default(), at(0)).unwrap().0
}

pub fn start(by: &str, target: PodFacts, tier: Tier) -> Step {
    let debug = DebugTarget { pod: target.name.clone(), container: "debug-abcdefghijkl".into() };
    Step::Start { by: actor(by), target: Box::new(target), tier, debug }
}
