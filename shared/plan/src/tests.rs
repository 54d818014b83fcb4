//! `tests/cluster/copies.spec.js` shows the real API server copies of the same awkward pods.

mod admission;
mod copies;
mod pod_facts;
mod process_access;
mod room;
mod signed;
mod statuses;

use k8s_openapi::api::core::v1::Pod;
use proptest::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::*;
use tower_rules::{
    fixtures, names,
    request::{Mode, Options},
    session::Session,
    tier::Tier,
};

const NAMESPACE: &str = "shop-prod";
const DEBUG: &str = "debug-abcdefghijkl";
const COPY: Options = Options { hold: false, ..Options::HELD_COPY };
const HELD_APP: Options = Options { process_access: true, ..Options::HELD_COPY };
const LIVE: Options = Options { mode: Mode::Live, ..COPY };

fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn catalogue() -> Value {
    serde_json::from_str(include_str!("awkward_pods.json")).unwrap()
}

fn merge(into: &mut Value, from: &Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            from.iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(into), Value::Array(from)) => {
            for item in from {
                match into.iter_mut().find(|own| own["name"].is_string() && own["name"] == item["name"]) {
                    Some(own) => merge(own, item),
                    None => into.push(item.clone()),
                }
            }
        }
        (into, from) => *into = from.clone(),
    }
}

/// The base pod with these traits, and then `extra`.
fn pod_with(traits: &[&str], extra: Value) -> Pod {
    let catalogue = catalogue();
    let mut pod = catalogue["base"].clone();
    for name in traits {
        let mut groups = catalogue["groups"].as_object().unwrap().values();
        merge(&mut pod, groups.find_map(|group| group.get(name)).unwrap());
    }
    merge(&mut pod, &extra);
    parse(pod)
}

fn awkward_pod() -> impl Strategy<Value = Pod> {
    let catalogue = catalogue();
    let groups = catalogue["groups"].as_object().unwrap().values();
    let traits = |group: &Value| group.as_object().unwrap().values().cloned().collect::<Vec<_>>();
    let choices: Vec<_> = groups.map(|group| prop::option::of(prop::sample::select(traits(group)))).collect();
    choices.prop_map(move |chosen| {
        let mut pod = catalogue["base"].clone();
        chosen.iter().flatten().for_each(|fragment| merge(&mut pod, fragment));
        parse(pod)
    })
}

/// A namespace with the bound claim `data`.
fn snapshot() -> NamespaceSnapshot {
    let claim = json!({
        "metadata": { "name": "data" }, "spec": { "accessModes": ["ReadWriteOnce"] }, "status": { "phase": "Bound" },
    });
    NamespaceSnapshot { namespace: NAMESPACE.into(), claims: vec![parse(claim)], ..NamespaceSnapshot::default() }
}

fn session_on(pod: &Pod, options: Options, tier: Tier) -> Session {
    let session = fixtures::session("owner", tier, fixtures::request());
    Session { target: facts(pod, &snapshot()), options, ..session }
}

/// A list of container statuses with one entry, which has `fields` besides the required ones.
fn statuses_with(name: &str, fields: Value) -> Value {
    let mut status = json!({ "name": name, "image": "", "imageID": "", "ready": false, "restartCount": 0 });
    merge(&mut status, &fields);
    json!([status])
}

fn copy_of(pod: &Pod, session: &Session) -> Pod {
    copy(pod, session, "installation", &[], Footprint::Stated)
}

#[test]
fn process_access_borrows_the_apps_user_only_when_it_is_known_and_not_root() {
    for (context, user) in [
        (json!({ "runAsUser": 1000, "runAsGroup": 2000 }), (1000, 2000)),
        (json!({ "runAsUser": 1000 }), (65532, 65532)),
        (json!({ "runAsUser": 1000, "runAsGroup": 0 }), (65532, 65532)),
    ] {
        let pod = pod_with(&[], json!({ "spec": { "securityContext": context } }));
        let identity = |options| {
            let added = ephemeral_container(&session_on(&pod, options, Tier::Flight), &[]);
            let context = added.security_context.unwrap();
            (added.target_container_name, context.run_as_user.zip(context.run_as_group).unwrap())
        };
        assert_eq!(identity(Options { process_access: true, ..LIVE }), (Some("app".into()), user));
        assert_eq!(identity(LIVE), (None, (65532, 65532)));
    }
}

#[test]
fn argo_cds_annotation_counts_only_on_the_object_that_it_names() {
    let tracked = json!({ "argocd.argoproj.io/tracking-id": "team_shop:apps/Deployment:shop/api" });
    let object = |name: &str| parse(json!({ "name": name, "namespace": "shop", "annotations": tracked }));
    assert_eq!(argo_application("Deployment", &object("api")).as_deref(), Some("team_shop"));
    assert_eq!(argo_application("ReplicaSet", &object("api-7d")), None);
    let labelled =
        parse(json!({ "name": "api", "namespace": "shop", "labels": { "app.kubernetes.io/instance": "shop" } }));
    assert_eq!(argo_application("Deployment", &labelled).as_deref(), Some("shop"));
}

#[test]
fn a_grant_names_the_gateway_in_the_form_that_rbac_expects() {
    let session = session_on(&pod_with(&[], json!({})), LIVE, Tier::Flight);
    let subject = |identity| json!(grant(&session, Issuer { identity, installation: "one" }).subjects.unwrap());
    let account = json!([{ "kind": "ServiceAccount", "namespace": "tower", "name": "gateway" }]);
    assert_eq!(subject("system:serviceaccount:tower:gateway"), account);
    assert_eq!(
        subject("oidc:tower"),
        json!([{ "kind": "User", "apiGroup": "rbac.authorization.k8s.io", "name": "oidc:tower" }])
    );
}

#[test]
fn a_deployments_replicas_span_its_replica_sets_and_leave_out_pods_on_their_way_out() {
    let replica = |hash: &str, status: &str, deleted: Option<&str>| {
        let owner = json!({ "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("api-{hash}"), "uid": hash, "controller": true });
        let metadata = json!({ "labels": { "pod-template-hash": hash }, "ownerReferences": [owner], "deletionTimestamp": deleted });
        pod_with(&[status], json!({ "metadata": metadata }))
    };
    let pods = vec![
        replica("old", "ready", None),
        replica("new", "ready", None),
        replica("new", "crash-looping", None),
        replica("old", "ready", Some("2030-01-01T00:00:00Z")),
        pod_with(&["ready"], json!({})),
    ];
    let namespace = NamespaceSnapshot { pods, ..snapshot() };
    let replicas = facts(&namespace.pods[0], &namespace).replicas.unwrap();
    assert_eq!((replicas.ready, replicas.total), (2, 3));
}
