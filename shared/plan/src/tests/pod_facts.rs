use tower_rules::{fixtures::seeded, pod::ContainerState};

use super::*;

fn event(uid: &str, second: usize, fields: Value) -> k8s_openapi::api::core::v1::Event {
    let at = format!("2030-01-01T00:00:{second:02}Z");
    let mut event = json!({ "metadata": {}, "involvedObject": { "uid": uid }, "type": "Normal", "lastTimestamp": at });
    merge(&mut event, &fields);
    parse(event)
}

fn with_status(status: Value) -> Pod {
    pod_with(&[], json!({ "metadata": { "uid": "one" }, "status": status }))
}

#[test]
fn a_container_shows_its_last_exit_also_after_a_restart() {
    let exit = json!({ "terminated": { "exitCode": 3, "reason": "Error", "message": format!("{}FATAL\n", "é".repeat(2000)) } });
    for (status, state, failing) in [
        (json!({ "state": exit }), ContainerState::Terminated, true),
        (
            json!({ "state": { "waiting": { "reason": "CrashLoopBackOff" } }, "lastState": exit }),
            ContainerState::Waiting,
            true,
        ),
        (json!({ "state": { "running": {} }, "lastState": exit }), ContainerState::Running, false),
    ] {
        let seen = facts(&with_status(json!({ "containerStatuses": statuses_with("app", status) })), &snapshot());
        let app = seen.container("app").unwrap();
        assert_eq!(
            (app.state, app.is_failing(), app.exit_code, app.reason.as_deref()),
            (state, failing, Some(3), Some("Error"))
        );
        let message = app.message.as_ref().unwrap();
        assert!(message.ends_with("FATAL") && message.chars().count() == 1000);
    }
}

#[test]
fn a_pod_has_its_ten_latest_events_newest_first() {
    let mut events: Vec<_> =
        (0..30).map(|second| event("one", second, json!({ "reason": second.to_string() }))).collect();
    let series = json!({ "count": 9, "lastObservedTime": "2030-01-01T00:00:40.000000Z" });
    events.push(event("one", 0, json!({ "reason": "again", "series": series, "message": "x".repeat(9000) })));
    events.push(event("an earlier pod of this name", 50, json!({})));
    let seen = facts(&with_status(json!({})), &NamespaceSnapshot { events, ..snapshot() }).events;
    assert_eq!(
        seen.iter().map(|event| event.reason.as_str()).collect::<Vec<_>>().join(" "),
        "again 29 28 27 26 25 24 23 22 21"
    );
    assert_eq!((seen[0].count, seen[0].message.len(), seen[1].count), (9, 500, 1));
}

#[test]
fn a_pending_pod_says_why() {
    let unscheduled =
        json!([{ "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "No room." }]);
    let waiting = |fields| statuses_with("app", json!({ "state": { "waiting": fields } }));
    let no_image = waiting(json!({ "reason": "ErrImagePull", "message": "not found" }));
    let creating = waiting(json!({ "reason": "ContainerCreating" }));
    let events =
        vec![event("one", 1, json!({ "type": "Warning", "reason": "FailedMount", "message": "no secret db" }))];
    let snapshot = NamespaceSnapshot { events, ..snapshot() };
    for (status, why) in [
        (json!({ "phase": "Pending", "conditions": unscheduled }), Some("Unschedulable: No room.")),
        (json!({ "phase": "Pending", "containerStatuses": no_image }), Some("ErrImagePull: not found.")),
        (json!({ "phase": "Pending", "containerStatuses": creating }), Some("FailedMount: no secret db.")),
        (json!({ "phase": "Running" }), None),
    ] {
        assert_eq!(facts(&with_status(status), &snapshot).pending_reason.as_deref(), why);
    }
}

/// A pod of the app `api` in a colour of a blue-green release.
fn coloured(colour: &str, status: &str) -> Pod {
    pod_with(&[status], json!({ "metadata": { "labels": { "app": "api", "colour": colour } } }))
}

#[test]
fn a_services_only_ready_pod_is_known_whatever_its_workload_has() {
    let service = |name, selector| parse(json!({ "metadata": { "name": name }, "spec": { "selector": selector } }));
    let services = vec![
        service("all", json!({ "app": "api" })),
        service("external", json!({})),
        service("active", json!({ "colour": "blue" })),
    ];
    let pods = vec![coloured("blue", "ready"), coloured("blue", "crash-looping"), coloured("green", "ready")];
    let last: Vec<_> = all_facts(&NamespaceSnapshot { pods, services, ..snapshot() })
        .into_iter()
        .map(|pod| pod.last_of_service)
        .collect();
    assert_eq!(last, [Some("active".into()), None, None]);
}

#[test]
fn a_budget_protects_a_pod_as_it_would_from_an_eviction() {
    // Of two ready pods and one that is not. Expected: whether a ready one, and the other, is protected.
    for (desired, allowed, observed, policy, expected) in [
        (2, 0, 1, None, [true, false]),
        (1, 1, 1, None, [false, false]),
        (3, 0, 1, None, [true, true]),
        (3, 0, 1, Some("AlwaysAllow"), [true, false]),
        // The status still counts a pod that has gone, already counts an eviction, or is of an earlier spec.
        (2, 1, 1, None, [true, false]),
        (1, 0, 1, None, [true, false]),
        (1, 1, 0, None, [true, true]),
    ] {
        let budget = parse(json!({
            "metadata": { "name": "quorum", "generation": 1 },
            "spec": { "selector": { "matchLabels": { "colour": "blue" } }, "unhealthyPodEvictionPolicy": policy },
            "status": { "observedGeneration": observed, "desiredHealthy": desired, "disruptionsAllowed": allowed },
        }));
        let pods = [("blue", "ready"), ("blue", "ready"), ("blue", "crash-looping"), ("green", "ready")];
        let pods = pods.map(|(colour, status)| coloured(colour, status)).into();
        let seen = all_facts(&NamespaceSnapshot { pods, budgets: vec![budget], ..snapshot() });
        assert_eq!([1, 2].map(|at| seen[at].protected_by.is_some()), expected, "{desired} {allowed} {observed}");
        assert_eq!(seen[3].protected_by, None);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..seeded() })]

    #[test]
    fn a_list_has_the_facts_that_each_pod_has_alone(pods in prop::collection::vec((awkward_pod(), "[ab]"), 0..6)) {
        let with_role = |(mut pod, role): (Pod, String)| {
            pod.metadata.labels.get_or_insert_default().insert("role".into(), role);
            pod
        };
        let spec = json!({ "podSelector": { "matchLabels": { "role": "a" } } });
        let policies = vec![parse(json!({ "metadata": { "name": "a", "namespace": NAMESPACE }, "spec": spec }))];
        let snapshot = NamespaceSnapshot { pods: pods.into_iter().map(with_role).collect(), policies, ..snapshot() };
        let alone: Vec<_> = snapshot.pods.iter().map(|pod| facts(pod, &snapshot)).collect();
        prop_assert_eq!(all_facts(&snapshot), alone);
    }
}

#[test]
fn a_live_shell_is_told_its_share_of_the_memory_limit_that_the_kubelet_gives_the_pod() {
    let limited = |name: &str, memory: &str| json!({ "name": name, "resources": { "limits": { "memory": memory } } });
    let mut sidecar = limited("proxy", "64Mi");
    sidecar["restartPolicy"] = json!("Always");
    let app = limited("app", "256Mi");
    for (spec, mebibytes) in [
        (json!({ "containers": [app] }), Some(256u64)),
        (json!({ "containers": [app, { "name": "unlimited" }] }), None),
        (json!({ "containers": [app], "initContainers": [{ "name": "unlimited" }] }), None),
        (json!({ "containers": [limited("app", "0")] }), None),
        (json!({ "containers": [app], "initContainers": [limited("first", "300Mi"), sidecar] }), Some(320)),
        (json!({ "containers": [app], "initContainers": [sidecar, limited("later", "300Mi")] }), Some(364)),
        (json!({ "containers": [{ "name": "app" }], "resources": { "limits": { "memory": "1Gi" } } }), Some(1024)),
    ] {
        let session = session_on(&parse(json!({ "metadata": { "name": "api" }, "spec": spec })), LIVE, Tier::Ground);
        assert_eq!(session.target.memory_limit, mebibytes.map(|limit| limit << 20), "{spec}");
        let told = mebibytes.map(|limit| json!([{ "name": "TOWER_MEMORY_SHARE", "value": (limit << 18).to_string() }]));
        assert_eq!(json!(ephemeral_container(&session, &[]).env), json!(told), "{spec}");
    }
}
