use tower_rules::{download, exposure, fixtures::seeded};

use super::*;

fn quota(hard: Value, used: Value, spec: Value) -> Room {
    let quota = json!({ "metadata": { "name": "team" }, "spec": spec, "status": { "hard": hard, "used": used } });
    Room { quotas: vec![parse(quota)], ..Room::default() }
}

fn with_range(room: Room, item: Value) -> Room {
    Room { limit_ranges: vec![parse(json!({ "metadata": { "name": "range" }, "spec": { "limits": [item] } }))], ..room }
}

fn app() -> Pod {
    pod_with(
        &["ready"],
        json!({ "spec": { "containers": [{ "name": "app", "resources": { "limits": { "cpu": "200m" } } }] } }),
    )
}

fn fitted_copy(pod: &Pod, options: Options, settings: &CopySettings, room: &Room) -> Value {
    let context = CopyContext { installation: "one", shell_args: &[], footprint: Footprint::Stated, settings, room };
    json!(copy_with(pod, &session_on(pod, options, Tier::Ground), context))
}

/// The CPU request and limit of the shell in a copy of [`app`], in thousandths.
fn shell_cpu(options: Options, room: &Room) -> [i64; 2] {
    let copy = fitted_copy(&app(), options, &CopySettings::default(), room);
    let shell = copy["spec"]["containers"].as_array().unwrap().iter().find(|one| one["name"] == DEBUG).unwrap();
    ["requests", "limits"]
        .map(|kind| shell["resources"][kind]["cpu"].as_str().unwrap().trim_end_matches('m').parse().unwrap())
}

#[test]
fn the_shell_gets_the_room_that_is_left() {
    let limits = |spec| quota(json!({ "limits.cpu": "1" }), json!({ "limits.cpu": "200m" }), spec);
    let range = |item| with_range(Room::default(), item);
    for (room, options, expected) in [
        (Room::default(), COPY, [50, 1000]),
        (limits(json!({})), Options::HELD_COPY, [50, 800]),
        (limits(json!({})), COPY, [50, 600]),
        (limits(json!({})), HELD_APP, [50, 600]),
        (limits(json!({ "scopes": ["Terminating"] })), COPY, [50, 600]),
        (limits(json!({ "scopes": ["NotTerminating"] })), COPY, [50, 1000]),
        (quota(json!({ "cpu": "220m" }), json!({}), json!({})), COPY, [20, 1000]),
        (range(json!({ "type": "Pod", "max": { "cpu": "500m" } })), COPY, [50, 300]),
        (range(json!({ "type": "Container", "min": { "cpu": "100m" }, "max": { "cpu": "400m" } })), COPY, [100, 400]),
        (range(json!({ "type": "Container", "maxLimitRequestRatio": { "cpu": "4" } })), COPY, [250, 1000]),
    ] {
        assert_eq!(shell_cpu(options, &room), expected, "{room:?}");
    }
}

#[test]
fn a_request_is_warned_when_nothing_fits() {
    let warning = |room: Room, options| {
        let pod = facts(&app(), &NamespaceSnapshot { room, ..snapshot() });
        let mut told = exposure::describe(&pod, "app", &options, Tier::Ground).into_iter();
        told.find_map(|statement| {
            Some(statement.text.strip_prefix("As things stand the copy cannot start: ")?.to_owned())
        })
    };
    let tight = || quota(json!({ "limits.cpu": "300m" }), json!({ "limits.cpu": "200m" }), json!({}));
    assert_eq!(warning(tight(), Options::HELD_COPY), None);
    assert_eq!(
        warning(tight(), COPY).unwrap(),
        "the ResourceQuota team leaves too little cpu. Hold the app in the copy, or use live mode."
    );
    let full = || quota(json!({ "pods": "2" }), json!({ "pods": "2" }), json!({}));
    assert_eq!(
        warning(full(), Options::HELD_COPY).unwrap(),
        "the ResourceQuota team allows no more pods. Live mode needs no room."
    );
    assert_eq!(warning(full(), LIVE), None);
}

#[test]
fn a_namespace_with_little_storage_lowers_the_download_limit_and_the_copy_is_admitted() {
    let limits = json!({ "limits": { "ephemeral-storage": "100Mi" } });
    let pod = pod_with(&["ready"], json!({ "spec": { "containers": [{ "name": "app", "resources": limits }] } }));
    for (max, file_mebibytes) in [("2Gi", 512), ("400Mi", 100), ("8Gi", 1024)] {
        let room = with_range(Room::default(), json!({ "type": "Container", "max": { "ephemeral-storage": max } }));
        let target = facts(&pod, &NamespaceSnapshot { room: room.clone(), ..snapshot() });
        let options = Options { download: true, ..Options::HELD_COPY };
        let limit = download::limit(&target, &options, download::DEFAULT_BYTES);
        assert_eq!(limit, file_mebibytes << 20, "{max}");

        let plain = session_on(&pod, Options::HELD_COPY, Tier::Ground);
        let session = Session { target, options, download_limit: Some(limit), ..plain };
        let (settings, footprint) = (&CopySettings::default(), Footprint::Stated);
        let context = CopyContext { installation: "one", shell_args: &[], footprint, settings, room: &room };
        assert_eq!(check_admitted(&copy_with(&pod, &session, context), &session), Ok(()), "{max}");
    }
}

#[test]
fn a_running_copy_keeps_the_pods_own_resources_and_adds_the_shells() {
    let copy = |options| {
        fitted_copy(&pod_with(&["for the pod"], json!({})), options, &CopySettings::default(), &Room::default())
    };
    assert_eq!(copy(COPY)["spec"]["resources"], json!({ "limits": { "cpu": "1010m", "memory": "272Mi" } }));
    assert_eq!(copy(Options::HELD_COPY)["spec"].get("resources"), None);
}

#[test]
fn a_copy_has_the_operators_settings_and_adds_to_the_sources_skip_list() {
    let skip = "eks.amazonaws.com/skip-containers";
    let pod = pod_with(
        &[],
        json!({ "metadata": { "annotations": { skip: "logs" } }, "spec": { "imagePullSecrets": [{ "name": "own" }] } }),
    );
    let settings = parse(json!({
        "memory_limit": "1Gi", "labels": { "agent": "off" }, "annotations": { "dapr.io/enabled": "true" }, "image_pull_secrets": ["tower"],
    }));
    let copy = fitted_copy(&pod, Options::HELD_COPY, &settings, &Room::default());
    let (metadata, spec) = (&copy["metadata"], &copy["spec"]);
    assert_eq!(spec["containers"][0]["resources"]["limits"]["memory"], "1024Mi");
    assert_eq!(spec["imagePullSecrets"], json!([{ "name": "own" }, { "name": "tower" }]));
    assert_eq!([&metadata["labels"]["agent"], &metadata["annotations"]["dapr.io/enabled"]], ["off", "true"]);
    assert_eq!(metadata["annotations"][skip], format!("logs,{DEBUG}"));
    assert_eq!(metadata["annotations"]["karpenter.sh/do-not-disrupt"], "true");
    assert!(spec["readinessGates"].is_array());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_shell_that_is_said_to_fit_is_within_every_bound(
        limits in 0..2000i64, requests in 0..600i64, min in 0..150i64, span in 0..1500i64, ratio in 1..30i64,
    ) {
        let cpu = |amount: i64| json!({ "cpu": format!("{amount}m") });
        let hard = json!({ "limits.cpu": format!("{limits}m"), "requests.cpu": format!("{requests}m") });
        let item = json!({ "type": "Container", "min": cpu(min), "max": cpu(min + span), "maxLimitRequestRatio": { "cpu": ratio.to_string() } });
        let room = with_range(quota(hard, json!({}), json!({})), item);
        if facts(&app(), &NamespaceSnapshot { room: room.clone(), ..snapshot() }).no_room_for_running_copy.is_none() {
            let [request, limit] = shell_cpu(COPY, &room);
            prop_assert!(limit + 200 <= limits && request + 200 <= requests);
            prop_assert!(min <= request && request <= limit && limit <= min + span && limit <= request * ratio);
        }
    }
}
