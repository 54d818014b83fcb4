//! A stand-in for a Kubernetes cluster: an API server that keeps objects in memory, and a kubelet that runs each debug
//! container as an in-memory [`Supervisor`].
//!
//! It asks only that a grant exists, and refuses a self-approved one. RBAC and the policies are tested in the lab.

mod api;
mod objects;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tokio::sync::watch;
use tower_shared::wire::Features;

use self::objects::Objects;
pub use self::objects::pod;
use super::Supervisor;
use crate::support::{items, merge, text, until};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Reachability {
    #[default]
    Up,
    /// Every connection breaks.
    Down,
    /// Calls get no answer.
    Stalled,
    /// Every call takes four seconds.
    Slow,
    /// Reads work, and the connection of every write breaks.
    ReadOnly,
}

#[derive(Clone)]
pub struct Cluster {
    pub url: String,
    /// Its one app's namespace.
    pub namespace: String,
    reachability: watch::Sender<Reachability>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    objects: Objects,
    /// By the name of their container.
    supervisors: HashMap<String, Supervisor>,
    /// Each change that the gateway has made, as `METHOD resource`.
    writes: Vec<String>,
    /// The path and query of each GET.
    reads: Vec<String>,
    /// Those of them that asked for a whole list at once.
    unlimited_lists: Vec<String>,
    /// Whether new supervisors are those of release 0.1.0, which have no optional feature.
    old_debug_image: bool,
    logs_off: bool,
    pulls_fail: bool,
}

impl Cluster {
    /// A cluster with the app `shop` of `shop-team` in `shop-ENV`: the pods `api-0` and `api-1` of one Deployment.
    pub async fn start(env: &str) -> Self {
        let (listener, url) = super::listen().await;
        let namespace = format!("shop-{env}");
        let cluster = Self { url, namespace, reachability: watch::Sender::default(), state: Arc::default() };
        cluster.add_environment("shop", env, "shop-team");
        cluster.add_deployment(&cluster.namespace, "api");
        for name in ["api-0", "api-1"] {
            cluster.put("pods", pod(&cluster.namespace, "api", name));
        }
        super::serve(listener, api::router(cluster.clone()));
        cluster
    }

    pub fn kubeconfig(&self) -> Value {
        json!({
            "current-context": "stand-in",
            "clusters": [{ "name": "stand-in", "cluster": { "server": self.url } }],
            "users": [{ "name": "tower", "user": {} }],
            "contexts": [{ "name": "stand-in", "context": { "cluster": "stand-in", "user": "tower" } }],
        })
    }

    pub fn set(&self, reachability: Reachability) {
        self.reachability.send_replace(reachability);
    }

    pub fn use_old_debug_image(&self) {
        self.state().old_debug_image = true;
    }

    pub fn fail_image_pulls(&self, fail: bool) {
        self.state().pulls_fail = fail;
    }

    /// As when the chart leaves `pods/log` out of the grant's role.
    pub fn turn_logs_off(&self) {
        self.state().logs_off = true;
    }

    /// Adds the namespace `APP-ENV`.
    pub fn add_environment(&self, app: &str, env: &str, team: &str) {
        let labels =
            json!({ "tower-breakglass/app": app, "tower-breakglass/env": env, "tower-breakglass/owner": team });
        let metadata = json!({ "name": format!("{app}-{env}"), "labels": labels });
        self.put("namespaces", json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata }));
    }

    pub fn add_deployment(&self, namespace: &str, name: &str) {
        let metadata = json!({ "namespace": namespace, "name": name });
        self.put("deployments", json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata }));
    }

    /// Adds or replaces an object.
    pub fn put(&self, resource: &str, object: Value) {
        self.state().objects.put(resource, object);
    }

    pub fn get(&self, resource: &str, name: &str) -> Option<Value> {
        self.state().objects.get(resource, &self.namespace, name)
    }

    pub fn remove(&self, resource: &str, name: &str) {
        self.state().objects.remove(resource, &self.namespace, name);
    }

    /// Merges `change` into a pod, if it is still there.
    pub fn change_pod(&self, name: &str, change: Value) {
        let objects = &mut self.state().objects;
        if let Some(mut pod) = objects.get("pods", &self.namespace, name) {
            merge(&mut pod, change);
            objects.put("pods", pod);
        }
    }

    /// Marks a pod as being deleted and signals its supervisor. The pod goes when that has left.
    pub fn delete_pod(&self, name: &str) {
        let Some(pod) = self.get("pods", name) else { return };
        let running = debug_container(&pod).and_then(|(_, debug)| self.find_supervisor(text(&debug["name"])));
        match running.filter(|supervisor| !supervisor.has_left()) {
            Some(supervisor) => {
                self.change_pod(name, json!({ "metadata": { "deletionTimestamp": "2030-01-01T00:00:00Z" } }));
                supervisor.terminate();
            }
            None => self.remove("pods", name),
        }
    }

    /// Shows the pod's debug container in this state, whatever its supervisor does.
    pub fn report_debug_container(&self, pod: &str, state: Value) {
        let Some(found) = self.get("pods", pod) else { return };
        let (statuses, debug) = debug_container(&found).unwrap();
        let status = json!({
            "name": debug["name"], "image": debug["image"], "imageID": "", "ready": false, "restartCount": 0,
            "state": state,
        });
        self.change_pod(pod, json!({ "status": { "phase": "Running", statuses: [status] } }));
    }

    /// The session's supervisor, once its container has been added.
    pub async fn supervisor(&self, id: &str) -> Supervisor {
        until(async || self.find_supervisor(&format!("debug-{id}")).ok_or("the debug container".into())).await
    }

    /// Each change that the gateway has made, as `METHOD resource`. Dry runs and reviews change nothing.
    pub fn writes(&self) -> Vec<String> {
        self.state().writes.clone()
    }

    /// The path and query of each GET.
    pub fn reads(&self) -> Vec<String> {
        self.state().reads.clone()
    }

    /// The calls that asked for a whole list at once.
    pub fn unlimited_lists(&self) -> Vec<String> {
        self.state().unlimited_lists.clone()
    }

    /// The names of the session's grant and copy, if they exist.
    pub fn leftovers(&self, id: &str) -> Vec<String> {
        let all = ["rolebindings", "pods"].map(|resource| self.state().objects.list(resource, None)).concat();
        let names = all.iter().map(|object| text(&object["metadata"]["name"]).to_owned());
        names.filter(|name| name.ends_with(id)).collect()
    }

    fn find_supervisor(&self, container: &str) -> Option<Supervisor> {
        self.state().supervisors.get(container).cloned()
    }

    /// Runs the pod's newest debug container, and reports its exit.
    fn run_debug_container(&self, pod: &Value) {
        let (name, (_, debug)) = (text(&pod["metadata"]["name"]).to_owned(), debug_container(pod).unwrap());
        if self.state().pulls_fail {
            return self.report_debug_container(&name, json!({ "waiting": { "reason": "ErrImagePull" } }));
        }
        let features = if self.state().old_debug_image { Features::NONE } else { Features::ALL };
        let supervisor = Supervisor::new(items(&debug["args"]).map(|arg| text(arg).to_owned()), features);
        self.report_debug_container(&name, json!({ "running": {} }));
        self.state().supervisors.insert(text(&debug["name"]).into(), supervisor.clone());
        let cluster = self.clone();
        tokio::spawn(async move {
            let code = supervisor.left().await;
            cluster.report_debug_container(&name, json!({ "terminated": { "exitCode": code, "reason": "Error" } }));
            if cluster.get("pods", &name).is_some_and(|pod| pod["metadata"]["deletionTimestamp"].is_string()) {
                cluster.remove("pods", &name);
            }
        });
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

/// The key of the pod's status that lists its newest debug container, and that container.
fn debug_container(pod: &Value) -> Option<(&'static str, &Value)> {
    let kinds = [("ephemeralContainerStatuses", "ephemeralContainers"), ("containerStatuses", "containers")];
    kinds.into_iter().find_map(|(statuses, containers)| {
        let containers = pod["spec"][containers].as_array()?;
        Some((statuses, containers.iter().rfind(|container| text(&container["name"]).starts_with("debug-"))?))
    })
}
