use tower_rules::{exposure, fixtures::seeded, pod::VolumeKind};

use super::*;

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_held_app_runs_none_of_its_code_and_has_no_privilege(pod in awkward_pod(), pick: prop::sample::Index, flight: bool) {
        let tier = if flight { Tier::Flight } else { Tier::Ground };
        let mut session = session_on(&pod, HELD_APP, tier);
        let names: Vec<_> = session.target.all_containers().map(|container| container.name.clone()).collect();
        session.container = pick.get(&names).clone();
        prop_assert_eq!(exposure::admit(&session.target, &session.container, &HELD_APP, tier), Ok(()));
        let copy = copy_of(&pod, &session);
        prop_assert_eq!(check_admitted(&copy, &session), Ok(()));

        let (spec, seen) = (copy.spec.as_ref().unwrap(), facts(&copy, &snapshot()));
        prop_assert_eq!(&copy.metadata.annotations.as_ref().unwrap()[names::PROCESS_ACCESS_ANNOTATION], &session.id);
        prop_assert!(seen.shares_processes && seen.privileges.iter().all(|_| !flight && seen.host_network));
        let in_order: Vec<_> = all_containers(spec).map(|container| container.name.as_str()).collect();
        prop_assert_eq!(in_order, ["tower-install", &session.container, DEBUG]);
        for container in all_containers(spec) {
            prop_assert!(container.command.as_ref().unwrap()[0].ends_with("/tower-shell"));
            prop_assert!(container.lifecycle.is_none() && container.liveness_probe.is_none() && container.ports.is_none());
            prop_assert_eq!(&container.security_context, &spec.containers[1].security_context);
            for mount in container.volume_mounts.iter().flatten() {
                let kind = seen.volume(&mount.name).unwrap().kind;
                prop_assert!(!matches!(kind, VolumeKind::Host | VolumeKind::Unshareable));
                prop_assert!(!volumes::outlives_pod(kind) || mount.read_only == Some(true));
            }
        }
    }
}

#[test]
fn a_held_app_starts_without_the_secret_that_the_real_one_lacks() {
    let app = json!({
        "name": "app",
        "env": [
            { "name": "URL", "valueFrom": { "secretKeyRef": { "name": "db", "key": "url" } } },
            { "name": "OTHER", "valueFrom": { "resourceFieldRef": { "containerName": "proxy", "resource": "limits.cpu" } } },
        ],
        "envFrom": [{ "configMapRef": { "name": "settings" } }],
    });
    let mut pod = pod_with(&[], json!({}));
    pod.spec.as_mut().unwrap().containers = vec![parse(app)];
    let held = &json!(copy_of(&pod, &session_on(&pod, HELD_APP, Tier::Flight)))["spec"]["containers"][0];
    let url =
        json!({ "name": "URL", "valueFrom": { "secretKeyRef": { "name": "db", "key": "url", "optional": true } } });
    assert_eq!(held["env"], json!([url]));
    assert_eq!(held["envFrom"][0]["configMapRef"]["optional"], true);
}
