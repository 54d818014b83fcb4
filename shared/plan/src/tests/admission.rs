use super::*;

#[test]
fn what_a_webhook_adds_to_the_debug_container_is_refused_by_name() {
    let pod = pod_with(&["cloud token"], json!({}));
    let session = session_on(&pod, COPY, Tier::Ground);
    let after = |addition: Value| {
        let mut copy = json!(copy_of(&pod, &session));
        merge(&mut copy, &json!({ "spec": addition }));
        check_admitted(&parse(copy), &session).map_err(|refusal| refusal.to_string())
    };
    let debug = |key: &str, item: Value| json!({ "containers": [{ "name": DEBUG, key: [item] }] });
    assert_eq!(after(debug("env", json!({ "name": "TZ", "value": "UTC" }))), Ok(()));
    let own_name = json!({ "name": "POD", "valueFrom": { "fieldRef": { "fieldPath": "metadata.name" } } });
    assert_eq!(after(debug("env", own_name)), Ok(()));
    for (addition, words) in [
        (debug("env", json!({ "name": "vault_token", "value": "s.1" })), "the variable vault_token"),
        (
            debug("env", json!({ "name": "A", "valueFrom": { "secretKeyRef": { "name": "a", "key": "a" } } })),
            "variable A",
        ),
        (debug("envFrom", json!({ "secretRef": { "name": "database" } })), "a Secret or ConfigMap"),
        (debug("volumeMounts", json!({ "name": "aws-iam-token", "mountPath": "/eks" })), "aws-iam-token at /eks"),
        (json!({ "volumes": [{ "name": "tower-no-token", "emptyDir": null, "secret": {} }] }), "volume tower-no-token"),
        (json!({ "volumes": [{ "name": "tower-tmp", "emptyDir": null, "secret": {} }] }), "volume tower-tmp"),
        (json!({ "shareProcessNamespace": true }), "share its processes"),
    ] {
        let refusal = after(addition).unwrap_err();
        assert!(refusal.contains(words), "{refusal}");
    }
}

fn check_after(session: &Session, copy: &Pod, change: Value) -> Result<(), String> {
    let mut copy = json!(copy);
    merge(&mut copy, &json!({ "spec": change }));
    check_admitted(&parse(copy), session).map_err(|refusal| refusal.to_string())
}

#[test]
fn a_copy_that_shares_its_processes_has_only_the_planned_containers() {
    let pod = pod_with(&["ready"], json!({}));
    let injected = json!({ "containers": [{ "name": "vault-agent" }] });
    for (options, change, words) in [
        (HELD_APP, injected.clone(), "added the container vault-agent"),
        (Options { hold: false, ..HELD_APP }, injected, "added the container vault-agent"),
        (HELD_APP, json!({ "containers": [{ "name": "app", "command": ["/app"] }] }), "changed the command of app"),
        (HELD_APP, json!({ "hostPID": true }), "share its processes"),
    ] {
        let session = session_on(&pod, options, Tier::Ground);
        let refusal = check_after(&session, &copy_of(&pod, &session), change).unwrap_err();
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn a_copy_has_room_for_its_downloads_or_is_refused() {
    let limited = |name, limit| json!({ "containers": [{ "name": name, "resources": { "limits": { "ephemeral-storage": limit } } }] });
    let pod = pod_with(&["ready"], json!({ "spec": limited("app", "5Mi") }));
    let plain = session_on(&pod, COPY, Tier::Ground);
    let session =
        Session { download_limit: Some(1 << 30), ..session_on(&pod, Options { download: true, ..COPY }, Tier::Ground) };
    let stated = copy_of(&pod, &session);
    assert_eq!(json!(stated)["spec"]["containers"][0]["resources"]["limits"]["ephemeral-storage"], "3072Mi");
    assert_eq!(check_admitted(&stated, &session), Ok(()));

    let unstated = copy(&pod, &session, "installation", &[], Footprint::NamespaceDefault);
    for (change, limit) in [(json!({}), "to 5 MiB"), (limited(DEBUG, "1Gi"), "to 1 GiB")] {
        let refusal = check_after(&session, &unstated, change.clone()).unwrap_err();
        assert!(refusal.contains(limit) && refusal.contains("without downloads"), "{refusal}");
        assert_eq!(check_after(&plain, &unstated, change), Ok(()));
    }
}

#[test]
fn a_refusal_by_an_older_chart_names_the_upgrade() {
    let pod = pod_with(&[], json!({}));
    let session = Session { toolbox: Some("jvm".into()), ..session_on(&pod, HELD_APP, Tier::Ground) };
    let explained = |clause: &str| explain_refusal(&session, &format!("denied request: {clause}"));
    let sharing = explained("a copy does not share its process namespace").unwrap();
    assert!(sharing.contains("needs an upgrade of the policies chart on the cluster prod"), "{sharing}");
    let mut clauses = include_str!("../../../../policies/rules/debug-container.yaml").lines();
    let image = clauses.find_map(|line| explained(line.strip_prefix("  - message: ")?)).unwrap();
    assert!(image.contains("has not approved the toolbox jvm. Add debug@sha256:2 to debugImages"), "{image}");
    assert_eq!(explained("exceeded quota"), None);
}
