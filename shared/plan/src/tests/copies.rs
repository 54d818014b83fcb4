use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::NetworkPolicy;

use super::*;
use tower_rules::{
    exposure,
    fixtures::seeded,
    pod::{GapKind, VolumeKind},
};

type Labels = BTreeMap<String, String>;

fn policy(name: &str, spec: Value) -> NetworkPolicy {
    parse(json!({ "metadata": { "name": name, "namespace": NAMESPACE }, "spec": spec }))
}

fn some_labels() -> impl Strategy<Value = Labels> {
    prop::collection::btree_map("[a-c]|sidecar\\.istio\\.io/inject", "true|false", 0..4)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_copy_keeps_every_promise(pod in awkward_pod(), hold: bool, volume_access: bool, flight: bool) {
        let (options, tier) = (Options { hold, volume_access, ..COPY }, if flight { Tier::Flight } else { Tier::Ground });
        let mut session = session_on(&pod, options, tier);
        session.options.hold |= exposure::admit(&session.target, "app", &options, tier).is_err();
        let copy = copy_of(&pod, &session);
        prop_assert_eq!(check_admitted(&copy, &session), Ok(()));

        let (metadata, spec, seen) = (&copy.metadata, copy.spec.as_ref().unwrap(), facts(&copy, &snapshot()));
        prop_assert!(metadata.owner_references.is_none() && metadata.finalizers.is_none());
        prop_assert!(!metadata.labels.as_ref().unwrap().contains_key("app"));
        prop_assert_eq!(&metadata.labels.as_ref().unwrap()[names::TTL_LABEL], "30m");
        prop_assert_eq!(spec.active_deadline_seconds, Some(1800));
        prop_assert!(!seen.shares_processes && !seen.host_processes);
        prop_assert!(!flight || seen.privileges.is_empty());
        if session.options.hold {
            prop_assert_eq!(all_containers(spec).map(|one| one.name.as_str()).collect::<Vec<_>>(), [DEBUG]);
            prop_assert!(seen.volumes.iter().all(|volume| volume.kind.is_mountable()));
        }
        for container in all_containers(spec) {
            prop_assert!(container.liveness_probe.is_none() && container.lifecycle.is_none());
            prop_assert!(container.volume_devices.is_none());
            prop_assert!(container.ports.iter().flatten().all(|port| port.host_port.is_none()));
            for mount in container.volume_mounts.iter().flatten() {
                let kind = seen.volume(&mount.name).unwrap().kind;
                prop_assert_ne!(kind, VolumeKind::Unshareable);
                prop_assert!(!volumes::outlives_pod(kind) || mount.read_only == Some(true));
            }
        }
    }

    #[test]
    fn volume_access_mounts_no_token_and_nothing_writable(pod in awkward_pod()) {
        let added = ephemeral_container(&session_on(&pod, Options { volume_access: true, ..LIVE }, Tier::Ground), &[]);
        for mount in added.volume_mounts.unwrap() {
            let source = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten()).find(|one| one.name == mount.name);
            prop_assert!(source.unwrap().host_path.is_none());
            prop_assert!(!["aws-iam-token", "innocent"].contains(&mount.name.as_str()));
            prop_assert_eq!((mount.read_only, mount.sub_path), (Some(true), None));
            prop_assert_eq!(mount.mount_path, format!("/pod-volumes/{}", mount.name));
        }
    }

    #[test]
    fn a_policy_covers_the_copy_or_is_named_and_nothing_claims_it(
        own in some_labels(),
        covers in prop::collection::vec(some_labels(), 0..4),
        claims in prop::collection::vec(some_labels(), 0..3),
    ) {
        let pod = pod_with(&[], json!({ "metadata": { "labels": own } }));
        let mut namespace = snapshot();
        namespace.claimants.add_labels(claims.clone());
        let covering = |(at, labels): (usize, _)| policy(&at.to_string(), json!({ "podSelector": { "matchLabels": labels } }));
        namespace.policies = covers.iter().enumerate().map(covering).collect();

        let seen = facts(&pod, &namespace);
        let selects = |selector: &Labels, labels: &Labels| selector.iter().all(|(key, value)| labels.get(key) == Some(value));
        let session = Session { target: seen.clone(), ..session_on(&pod, COPY, Tier::Ground) };
        let labels = copy_of(&pod, &session).metadata.labels.unwrap();
        let reads_the_apps = |claim: &&Labels| claim.keys().any(|key| key.len() == 1);
        prop_assert!(claims.iter().filter(reads_the_apps).all(|claim| !selects(claim, &labels)));
        for (at, cover) in covers.iter().enumerate() {
            let named = seen.policy_gaps.iter().any(|gap| gap.policy == at.to_string());
            prop_assert_eq!(named, selects(cover, &own) != selects(cover, &labels));
        }
    }
}

#[test]
fn a_copy_keeps_the_labels_that_only_policies_read() {
    let selector = |key: &str, value: &str| json!({ "podSelector": { "matchLabels": { key: value } } });
    let mut namespace = snapshot();
    namespace.claimants.add_labels([Labels::from([("app".into(), "api".into())])]);
    namespace.policies = vec![
        policy("backends", selector("role", "backend")),
        policy("api", selector("app", "api")),
        policy("database", json!({ "podSelector": {}, "ingress": [{ "from": [selector("app", "api")] }] })),
    ];
    let seen = facts(&pod_with(&[], json!({})), &namespace);
    assert_eq!(json!(seen.copy_labels), json!({ "role": "backend" }));
    let gaps: Vec<_> = seen.policy_gaps.iter().map(|gap| (gap.kind, gap.policy.as_str())).collect();
    assert_eq!(gaps, [(GapKind::NotCovered, "api"), (GapKind::NotAdmitted, "database")]);
}

#[test]
fn a_policy_that_reads_a_label_of_towers_is_named() {
    let others = json!({ "matchExpressions": [{ "key": names::COPY_LABEL, "operator": "DoesNotExist" }] });
    let namespace =
        NamespaceSnapshot { policies: vec![policy("others", json!({ "podSelector": others }))], ..snapshot() };
    let gaps = facts(&pod_with(&[], json!({})), &namespace).policy_gaps;
    assert_eq!(json!(gaps), json!([{ "kind": "not_covered", "policy": "others" }]));
}

#[test]
fn a_proxy_is_not_injected_again_and_a_held_copy_has_none() {
    let pod = pod_with(&["ready", "mesh"], json!({}));
    let copy = |hold| json!(copy_of(&pod, &session_on(&pod, Options { hold, ..COPY }, Tier::Ground)));
    let (running, held) = (copy(false), copy(true));
    for copy in [&running, &held] {
        assert_eq!(copy["metadata"]["labels"]["sidecar.istio.io/inject"], "false");
        assert_eq!(copy["metadata"]["annotations"]["linkerd.io/inject"], "disabled");
    }
    assert_eq!([0, 1, 2].map(|at| &running["spec"]["containers"][at]["name"]), [DEBUG, "app", "istio-proxy"]);
    // Either would send the held copy's traffic to a proxy that is not there.
    assert_eq!(held["spec"].get("initContainers"), None);
    assert_eq!(held["metadata"]["annotations"].get("sidecar.istio.io/status"), None);
}

#[test]
fn a_copy_runs_the_digest_that_the_pod_runs() {
    let image = |status| {
        let pod = pod_with(&[status], json!({}));
        let spec = copy_of(&pod, &session_on(&pod, COPY, Tier::Ground)).spec.unwrap();
        spec.containers.into_iter().find(|one| one.name == "app").unwrap().image.unwrap()
    };
    assert_eq!(image("ready"), format!("shop.example/api:1@sha256:{}", "1".repeat(64)));
    // This node reports the image's own ID, which no registry serves.
    assert_eq!(image("crash-looping"), "shop.example/api:1");
}

#[test]
fn a_volume_for_one_node_keeps_the_copy_on_that_node() {
    let node = |traits: &[&str]| {
        let pod = pod_with(traits, json!({ "spec": { "nodeName": "node-1" } }));
        copy_of(&pod, &session_on(&pod, COPY, Tier::Ground)).spec.unwrap().node_name
    };
    assert_eq!(node(&["ready", "claim"]).as_deref(), Some("node-1"));
    assert_eq!(node(&["evicted", "claim"]), None);
    assert_eq!(node(&["ready", "network shares"]), None);
}

#[test]
fn annotations_at_the_limit_still_leave_room_for_towers() {
    let pod = pod_with(&["files"], json!({ "metadata": { "annotations": { "dump": "x".repeat(249 * 1024) } } }));
    let annotations = copy_of(&pod, &session_on(&pod, COPY, Tier::Ground)).metadata.annotations.unwrap();
    assert!(annotations.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() <= 256 * 1024);
    assert_eq!(annotations["tower-breakglass/source"], "api");
}

#[test]
fn a_meshed_app_starts_after_its_proxy_and_istios_check_of_the_cni_plugin_is_left_out() {
    let wait = json!({ "exec": { "command": ["pilot-agent", "wait"] } });
    let container =
        |name: &str| json!({ "name": name, "startupProbe": wait, "lifecycle": { "postStart": wait, "preStop": wait } });
    let copy_of = |inits: Value, containers: Value| {
        let status = json!({ "phase": "Running", "conditions": [{ "type": "Initialized", "status": "True" }, { "type": "Ready", "status": "True" }] });
        let pod: Pod =
            parse(json!({ "spec": { "initContainers": inits, "containers": containers }, "status": status }));
        json!(copy(&pod, &session_on(&pod, COPY, Tier::Ground), "one", &[], Footprint::Stated).spec)
    };
    let mut sidecar = container("istio-proxy");
    sidecar["restartPolicy"] = json!("Always");
    let native = copy_of(json!([{ "name": "istio-validation" }, sidecar]), json!([container("app")]));
    let classic = copy_of(json!([{ "name": "istio-validation" }]), json!([container("istio-proxy"), container("app")]));
    let kept = |list: &Value| {
        let apps = list.as_array().unwrap().iter().filter(|one| !names::is_reserved(one["name"].as_str().unwrap()));
        json!(apps.map(|one| [&one["name"], &one["startupProbe"], &one["lifecycle"]]).collect::<Vec<_>>())
    };
    assert_eq!(kept(&native["initContainers"]), json!([["istio-proxy", wait, { "postStart": wait }]]));
    assert_eq!(kept(&classic["initContainers"]), json!([]));
    assert_eq!(classic["containers"][0]["name"], DEBUG, "the shell does not wait for the proxy's hook");
    let mut database = container("cloud-sql-proxy");
    database["restartPolicy"] = json!("Always");
    let other = copy_of(json!([database]), json!([container("app")]));
    assert_eq!(kept(&other["initContainers"]), json!([["cloud-sql-proxy", wait, null]]));
    assert_eq!(
        kept(&classic["containers"]),
        json!([["istio-proxy", null, { "postStart": wait }], ["app", null, null]])
    );
}
