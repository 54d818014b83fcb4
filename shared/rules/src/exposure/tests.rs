use proptest::prelude::*;

use super::*;
use crate::{
    fixtures::{self, seeded},
    pod::{GapKind, Mount, PolicyGap, Replicas, VolumeFacts, VolumeKind},
};

const COPY: Options = Options { hold: false, ..HELD };
const HELD: Options = Options::HELD_COPY;
const LIVE: Options = Options { mode: Mode::Live, ..COPY };
const PROCESSES: Options = Options { process_access: true, ..LIVE };
const HELD_APP: Options = Options { process_access: true, ..HELD };

fn pod() -> PodFacts {
    let mut pod = fixtures::pod("api-1");
    let volume = |name: &str, kind, secrets: &[&str]| VolumeFacts {
        name: name.into(),
        kind,
        secrets: secrets.iter().map(|&secret| secret.into()).collect(),
    };
    pod.volumes = vec![
        volume("keys", VolumeKind::Config, &["tls"]),
        volume("aws", VolumeKind::Token, &[]),
        volume("cache", VolumeKind::Scratch, &[]),
    ];
    let mount = |volume: &str, sub_path: Option<&str>| Mount {
        volume: volume.into(),
        path: format!("/app/{volume}"),
        sub_path: sub_path.map(Into::into),
    };
    pod.secrets = vec!["db".into(), "tls".into()];
    pod.containers[0].secrets = pod.secrets.clone();
    pod.containers[0].mounts = vec![mount("keys", Some("ca.crt")), mount("aws", None), mount("cache", None)];
    pod.replicas = Some(Replicas { ready: 2, total: 3 });
    pod
}

#[track_caller]
fn assert_says(pod: &PodFacts, options: Options, words: &str) {
    let text: Vec<_> = describe(pod, "app", &options, Tier::Ground).into_iter().map(|line| line.text).collect();
    assert!(text.iter().any(|line| line.contains(words)), "{words:?} is not in {text:#?}");
}

#[test]
fn a_refusal_names_the_field_and_the_way_out() {
    let mut stopped = pod();
    stopped.containers[0].stopped = true;
    let mut namesake = pod();
    namesake.volumes[0].name = "tower-tmp".into();
    let privileged = PodFacts { privileges: vec!["the node's network".into()], ..pod() };
    for (pod, refused, admitted, message) in [
        (
            privileged,
            COPY,
            HELD,
            "hold: on Flight this pod is only copied with the app held, because it has the node's",
        ),
        (PodFacts { stage: Stage::Finished, ..pod() }, LIVE, COPY, "mode: the pod has finished; use a copy"),
        (PodFacts { stage: Stage::Waiting, ..pod() }, LIVE, COPY, "mode: the pod has not started"),
        (PodFacts { stage: Stage::Terminating, ..pod() }, LIVE, COPY, "mode: the pod is being deleted"),
        (PodFacts { oddity: Some(SpecialPod::Static), ..pod() }, LIVE, HELD, "mode: a static pod"),
        (PodFacts { shares_processes: true, ..pod() }, LIVE, PROCESSES, "process_access: the pod shares processes"),
        (PodFacts { host_processes: true, ..pod() }, LIVE, PROCESSES, "process_access: the pod shares its node's"),
        (namesake, COPY, HELD, "hold: Tower needs the name tower-tmp"),
        (stopped, PROCESSES, LIVE, "process_access: app is not running"),
        (PodFacts { ephemeral_storage_limit: Some(100_000), ..pod() }, LIVE, COPY, "mode: the pod's ephemeral-storage"),
    ] {
        let refusal = admit(&pod, "app", &refused, Tier::Flight).unwrap_err().to_string();
        assert!(refusal.starts_with(message), "{refusal}");
        assert_eq!(admit(&pod, "app", &admitted, Tier::Flight), Ok(()), "{message}");
    }
    for oddity in [SpecialPod::Copy, SpecialPod::Windows] {
        assert!(admit(&PodFacts { oddity: Some(oddity), ..pod() }, "app", &HELD, Tier::Ground).is_err());
    }
    let refusal = admit(&pod(), "web", &COPY, Tier::Ground).unwrap_err();
    assert_eq!(refusal.to_string(), "container: the pod has no such container; it has app");
}

#[test]
fn a_copy_says_whether_the_app_runs_and_what_no_longer_guards_it() {
    assert_says(&pod(), COPY, "and with the Secrets db and tls");
    assert!(describe(&pod(), "app", &HELD, Tier::Flight).iter().all(|statement| !statement.warning));
    let policy_gaps = vec![PolicyGap { kind: GapKind::NotCovered, policy: "api-egress".into() }];
    assert_says(&PodFacts { policy_gaps, ..pod() }, HELD, "not covered by the NetworkPolicy api-egress");
}

#[test]
fn what_comes_from_the_node_or_the_cloud_is_said() {
    assert_says(&PodFacts { service_account: "api".into(), ..pod() }, HELD, "the identity of the ServiceAccount api.");
    assert_says(&PodFacts { host_network: true, ..pod() }, COPY, "can take a port that is free, and its traffic");
    assert_says(&PodFacts { host_ipc: true, ..pod() }, LIVE, "/dev/shm is the node's");
}

#[test]
fn a_live_session_says_whether_the_pod_restarts() {
    assert_says(&pod(), LIVE, "it is deleted and replaced. Ready replicas: 2 of 3.");
    let last = PodFacts { ready: true, replicas: Some(Replicas { ready: 1, total: 1 }), ..pod() };
    assert_says(&last, LIVE, "not restarted at the end, because it is its workload's last ready pod");
    assert_says(&last, Options { recycle_last_pod: true, ..LIVE }, "the app is down");
    assert_says(&PodFacts { ephemeral_storage_limit: Some(5 << 20), ..pod() }, LIVE, "about 640 KiB of output");
}

#[test]
fn a_live_session_gets_a_quarter_of_the_pods_memory() {
    let limited = |mebibytes: u64| PodFacts { memory_limit: Some(mebibytes << 20), ..pod() };
    assert_says(&limited(1024), LIVE, "is 1 GiB. Tower kills a command that takes the session to more than 256 MiB");
    assert_eq!(memory_share(&limited(32), &LIVE), Some(16 << 20));
    assert_eq!((memory_share(&pod(), &LIVE), memory_share(&limited(1024), &COPY)), (None, None));
}

#[test]
fn process_access_promises_no_more_and_no_less_than_it_gives() {
    for (user, group, words) in [
        (Some(1000), Some(2000), "1000:2000. It reads the app's environment, files and token, with the Secrets db and"),
        (Some(1000), Some(0), "root's user or group, so only the process list"),
        (Some(1000), None, "both the user and the group of app, so only the process list"),
        (None, None, "But if its image runs as 65532"),
        (Some(65532), Some(0), "may also be able to signal it"),
    ] {
        let mut pod = pod();
        (pod.containers[0].user, pod.containers[0].group) = (user, group);
        assert_says(&pod, PROCESSES, words);
    }
}

#[test]
fn volume_access_lists_the_paths_and_flags_a_sub_path() {
    let options = Options { volume_access: true, ..HELD };
    assert_says(
        &pod(),
        options,
        "keys is read-only at /pod-volumes/keys, with the Secret tls. The app has it at /app/keys.",
    );
    assert_says(&pod(), options, "only the subPath ca.crt; the session sees the whole volume");
    assert_says(&pod(), options, "/app/cache. In a copy it starts empty");
    assert_says(&pod(), options, "never mounted: aws.");
}

fn running_as(user: Option<i64>, group: Option<i64>) -> PodFacts {
    let mut pod = pod();
    (pod.containers[0].user, pod.containers[0].group) = (user, group);
    pod
}

#[test]
fn only_an_unknown_user_or_group_can_be_named() {
    let (none, id) = (None, Some);
    for (stated, options, named, expected) in [
        ((none, none), PROCESSES, (id(7), id(8)), Ok((7, 8))),
        ((id(7), none), PROCESSES, (none, id(8)), Ok((7, 8))),
        ((id(7), none), PROCESSES, (id(7), id(8)), Ok((7, 8))),
        ((id(7), id(0)), HELD_APP, (none, none), Ok((7, DEBUG_USER))),
        ((none, none), HELD_APP, (id(7), none), Ok((7, DEBUG_USER))),
        ((id(0), id(0)), HELD_APP, (none, none), Ok((DEBUG_USER, DEBUG_USER))),
        ((none, none), PROCESSES, (id(7), none), Err("group: name the group too")),
        ((id(7), none), PROCESSES, (id(9), id(8)), Err("user: the pod states that app has the user 7")),
        ((id(0), none), HELD_APP, (id(9), none), Err("user: the pod states that app has the user 0")),
        ((none, id(0)), PROCESSES, (id(7), none), Err("group: app has root's group")),
    ] {
        let (pod, options) = (running_as(stated.0, stated.1), Options { user: named.0, group: named.1, ..options });
        let outcome = admit(&pod, "app", &options, Tier::Flight).map_err(|refusal| refusal.to_string());
        match expected {
            Ok(ids) => assert_eq!((outcome, shell_identity(&pod.containers[0], &options)), (Ok(()), ids)),
            Err(words) => assert!(outcome.unwrap_err().starts_with(words), "{words}"),
        }
    }
    let named = Options { user: id(7), group: id(8), ..PROCESSES };
    assert_says(&pod(), named, "The requester named the user 7 and the group 8 for app.");
    assert_says(&pod(), named, "7:8. It reads the app's environment");
}

#[test]
fn process_access_in_a_copy_says_what_it_reads() {
    assert_says(&pod(), HELD_APP, "the shell and the container app, which only waits");
    assert_says(&pod(), HELD_APP, "the mounts and the token of app, with the Secrets db and tls.");
    assert_says(&pod(), HELD_APP, "files private to them may be unreadable");
    let with_sidecar = PodFacts { secrets: vec!["proxy-key".into()], ..running_as(Some(7), Some(8)) };
    let running = Options { process_access: true, ..COPY };
    assert_says(&with_sidecar, running, "with the Secret proxy-key, and can write");
    assert_says(&with_sidecar, running, "every process in the copy");

    let stuck = PodFacts { stuck_in_init: Some("migrate".into()), ..pod() };
    let refusal = admit(&stuck, "app", &running, Tier::Ground).unwrap_err().to_string();
    assert!(refusal.starts_with("hold: app would not run beside the shell"), "{refusal}");
    assert_eq!(admit(&stuck, "app", &HELD_APP, Tier::Ground), Ok(()));
}

#[test]
fn volume_access_says_which_option_reads_private_files() {
    let volumes = Options { volume_access: true, ..LIVE };
    assert_says(&running_as(Some(7), Some(8)), volumes, "private to the app's user. Process access can, since");
    assert_says(&pod(), volumes, "if you name the app's user and group");
    assert_says(&running_as(Some(0), None), volumes, "no option does");
    let both =
        describe(&running_as(Some(7), Some(8)), "app", &Options { process_access: true, ..volumes }, Tier::Ground);
    assert!(!both.iter().any(|statement| statement.text.contains("private")));
}

#[test]
fn every_session_says_that_logs_can_be_read() {
    assert_says(&pod(), LIVE, "can read the logs of every container of api-1, unless");
    assert_says(&pod(), HELD, "api-1 and of its copy");
    assert_says(&pod(), Options { keep_pod: true, ..LIVE }, "not restarted at the end, because the request asked");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn all_sessions_on_a_pod_leave_the_app_half_its_storage(limit: u64, sessions in 0..100u32) {
        let cap = |debug_containers| {
            output_cap(&PodFacts { ephemeral_storage_limit: Some(limit), debug_containers, ..pod() }, &LIVE).unwrap()
        };
        prop_assert!((0..sessions).map(cap).sum::<u64>() <= limit / 2);
    }
}
