//! `tests/cluster/signed-approvals.spec.js` shows that the policy spells a pod as the statement does.

use tower_rules::{session::EndReason, signing::Signing};

use super::*;

const WITH_VOLUMES: Options = Options { volume_access: true, ..Options::HELD_COPY };

fn signed_session(pod: &Pod, options: Options) -> Session {
    Session { signing: Some(Signing::default()), ..session_on(pod, options, Tier::Flight) }
}

fn signing_of(pod: &Pod, options: Options) -> Result<Signing, String> {
    let session = session_on(pod, options, Tier::Flight);
    signing(pod, &session, "key", &CopySettings::default()).map_err(|refusal| refusal.to_string())
}

/// The statement's source for a volume that the app mounts.
fn source_of(mut volume: Value, options: Options) -> Result<String, String> {
    volume["name"] = json!("extra");
    let app = json!({ "name": "app", "volumeMounts": [{ "name": "extra", "mountPath": "/extra" }] });
    let signing = signing_of(&pod_with(&[], json!({ "spec": { "volumes": [volume], "containers": [app] } })), options)?;
    Ok(signing.volumes.into_iter().find(|volume| volume.name == "extra").unwrap().source)
}

#[test]
fn a_volume_is_stated_as_the_shell_would_have_it() {
    let live = Options { volume_access: true, ..LIVE };
    let claim = |name| json!({ "persistentVolumeClaim": { "claimName": name } });
    assert_eq!(source_of(claim("data"), WITH_VOLUMES).unwrap(), "claim:data");
    assert_eq!(source_of(claim("unbound"), WITH_VOLUMES).unwrap(), "empty");
    assert_eq!(source_of(claim("unbound"), live).unwrap(), "claim:unbound");

    let nfs = json!({ "nfs": { "server": "files", "path": "/" } });
    assert_eq!(source_of(nfs.clone(), live).unwrap(), "other");
    assert!(source_of(nfs, WITH_VOLUMES).unwrap_err().contains("can't mount a volume of the kind that extra is"));
}

#[test]
fn a_copy_with_a_second_container_cannot_be_signed() {
    let pod = pod_with(&[], json!({}));
    assert!(signing_of(&pod, COPY).unwrap_err().starts_with("hold:"));
    assert!(signing_of(&pod, HELD_APP).unwrap_err().starts_with("process_access:"));
    assert_eq!(signing_of(&pod, Options { process_access: true, ..LIVE }).unwrap().copy, [""; 0]);
}

#[test]
fn its_grants_bind_the_role_without_logs() {
    let issuer = Issuer { identity: "tower", installation: "installation" };
    let session = signed_session(&pod_with(&[], json!({})), LIVE);
    for grant in [grant(&session, issuer), cleanup_grant(&session, issuer)] {
        assert_eq!(grant.role_ref.name, names::SIGNED_ROLE);
    }
}

#[test]
fn the_supervisors_refusal_is_the_sessions_ending() {
    for (exit, words) in [
        (json!({ "exitCode": 77, "message": "it is late" }), "refused the signed approval: it is late."),
        (json!({ "exitCode": 2 }), "debug image is too old for signed approvals"),
    ] {
        let statuses = statuses_with(DEBUG, json!({ "state": { "terminated": exit } }));
        let pod = pod_with(&["ready"], json!({ "status": { "ephemeralContainerStatuses": statuses } }));
        let ended = ending(Some(&pod), &signed_session(&pod, LIVE)).unwrap();
        assert_eq!(ended.reason, EndReason::FailedToStart);
        assert!(ended.detail.unwrap().contains(words));
        let unsigned = session_on(&pod, LIVE, Tier::Flight);
        assert_eq!(ending(Some(&pod), &unsigned).unwrap().reason, EndReason::SupervisorLost);
    }
}

proptest! {
    #![proptest_config(fixtures::seeded())]

    #[test]
    fn a_signed_copy_has_only_what_the_policy_names(pod in awkward_pod()) {
        let policy = include_str!("../../../../policies/rules/signed-approvals.yaml");
        let copy = json!(copy_of(&pod, &signed_session(&pod, WITH_VOLUMES)));
        let keys = |value: &Value| value.as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect::<Vec<_>>();
        let spec = &copy["spec"];
        prop_assert_eq!(spec["containers"].as_array().unwrap().len(), 1);
        for field in [spec, &spec["securityContext"], &spec["containers"][0]].into_iter().flat_map(keys) {
            prop_assert!(policy.contains(&format!("'{field}'")), "{}", field);
        }
        for key in keys(&copy["metadata"]["annotations"]) {
            let by_prefix = key.starts_with(names::KEY_PREFIX) || key.starts_with("instrumentation.opentelemetry.io/");
            prop_assert!(by_prefix || policy.contains(&format!("'{key}")), "{}", key);
        }
    }
}
