//! The stand-in cluster's objects, and the history of their changes that watches read.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tokio::sync::watch;

use crate::support::text;

#[derive(Default)]
pub struct Objects {
    /// By resource, namespace and name.
    current: BTreeMap<[String; 3], Value>,
    /// Each change's resource and watch event. A resource version counts these.
    pub changes: watch::Sender<Vec<(String, Value)>>,
}

impl Objects {
    pub fn version(&self) -> usize {
        self.changes.borrow().len()
    }

    pub fn get(&self, resource: &str, namespace: &str, name: &str) -> Option<Value> {
        self.current.get(&[resource, namespace, name].map(String::from)).cloned()
    }

    pub fn list(&self, resource: &str, namespace: Option<&str>) -> Vec<Value> {
        let wanted = |key: &[String; 3]| key[0] == resource && namespace.is_none_or(|namespace| key[1] == namespace);
        self.current.iter().filter(|(key, _)| wanted(key)).map(|(_, object)| object.clone()).collect()
    }

    pub fn put(&mut self, resource: &str, mut object: Value) -> Value {
        let metadata = &mut object["metadata"];
        metadata["resourceVersion"] = (self.version() + 1).to_string().into();
        if metadata["uid"].is_null() {
            metadata["uid"] = format!("uid-{}", self.version()).into();
        }
        let namespace = metadata.get("namespace").map_or("", text);
        let key = [resource, namespace, text(&metadata["name"])].map(String::from);
        let kind = if self.current.insert(key, object.clone()).is_some() { "MODIFIED" } else { "ADDED" };
        self.record(resource, kind, &object);
        object
    }

    pub fn remove(&mut self, resource: &str, namespace: &str, name: &str) {
        if let Some(mut object) = self.current.remove(&[resource, namespace, name].map(String::from)) {
            object["metadata"]["resourceVersion"] = (self.version() + 1).to_string().into();
            self.record(resource, "DELETED", &object);
        }
    }

    fn record(&self, resource: &str, kind: &str, object: &Value) {
        self.changes.send_modify(|changes| changes.push((resource.into(), json!({ "type": kind, "object": object }))));
    }
}

/// A ready pod of a Deployment, with the container `app` and one volume.
pub fn pod(namespace: &str, deployment: &str, name: &str) -> Value {
    let image = "registry.example.test/shop:1.4.2";
    let conditions = ["Initialized", "Ready"].map(|kind| json!({ "type": kind, "status": "True" }));
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name,
            "namespace": namespace,
            "labels": { "app": deployment, "pod-template-hash": "5d9", "app.kubernetes.io/version": "1.4.2" },
            "ownerReferences": [{
                "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("{deployment}-5d9"),
                "uid": format!("uid-{deployment}"), "controller": true,
            }],
        },
        "spec": {
            "containers": [{ "name": "app", "image": image, "volumeMounts": [{ "name": "data", "mountPath": "/data" }] }],
            "volumes": [{ "name": "data", "emptyDir": {} }],
        },
        "status": {
            "phase": "Running",
            "conditions": conditions,
            "containerStatuses": [{
                "name": "app", "image": image, "imageID": format!("{image}@sha256:{}", "a".repeat(64)),
                "ready": true, "restartCount": 0, "state": { "running": {} },
            }],
        },
    })
}
