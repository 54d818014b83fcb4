//! The stand-in cluster's HTTP side.

use std::convert::Infallible;

use axum::body::{Body, Bytes};
use axum::extract::{Path, Request, State, WebSocketUpgrade};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::{Cluster, Reachability};
use crate::stand_ins::parameter;
use crate::support::{items, merge, text};

const SELF_APPROVED: &str = "ValidatingAdmissionPolicy 'tower-breakglass-rolebinding' denied request: \
                             on Flight a grant needs an approver other than the requester";

pub fn router(cluster: Cluster) -> Router {
    Router::new()
        .route("/api/v1/namespaces/{namespace}/pods/{pod}/attach", get(attach))
        .route("/api/v1/namespaces/{namespace}/pods/{pod}/log", get(log))
        .fallback(answer)
        .layer(middleware::from_fn_with_state(cluster.clone(), apply_reachability))
        .with_state(cluster)
}

async fn apply_reachability(State(cluster): State<Cluster>, request: Request, next: Next) -> Response {
    let now = *cluster.reachability.subscribe().wait_for(|now| *now != Reachability::Stalled).await.unwrap();
    if now == Reachability::Down || (now == Reachability::ReadOnly && request.method() != Method::GET) {
        return Body::from_stream(stream::iter([Err::<Bytes, _>("the stand-in is down")])).into_response();
    }
    if now == Reachability::Slow {
        tokio::time::sleep(std::time::Duration::from_secs(4)).await;
    }
    if request.method() == Method::GET {
        cluster.state().reads.push(request.uri().to_string());
    }
    next.run(request).await
}

/// What a path of the API names.
struct Target<'a> {
    namespace: Option<&'a str>,
    resource: &'a str,
    name: Option<&'a str>,
}

impl<'a> Target<'a> {
    fn of(uri: &'a Uri) -> Self {
        let parts: Vec<_> = uri.path().split('/').skip(if uri.path().starts_with("/apis/") { 4 } else { 3 }).collect();
        match parts[..] {
            ["namespaces", namespace, resource, ref rest @ ..] => {
                Self { namespace: Some(namespace), resource, name: rest.first().copied() }
            }
            _ => Self { namespace: None, resource: parts.first().unwrap_or(&""), name: parts.get(1).copied() },
        }
    }
}

async fn answer(State(cluster): State<Cluster>, method: Method, uri: Uri, body: Bytes) -> Response {
    let Target { namespace, resource, name } = Target::of(&uri);
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let found = name.and_then(|name| cluster.state().objects.get(resource, namespace.unwrap_or_default(), name));
    match (method.as_str(), name, found) {
        ("GET", None, _) if resource.is_empty() => Json(json!({ "gitVersion": "v1.34.0-stand-in" })).into_response(),
        ("GET", None, _) if parameter(&uri, "watch").is_some() => watch(&cluster, uri),
        ("GET", None, _) => list(&cluster, &uri),
        ("GET", _, Some(object)) => Json(object).into_response(),
        ("POST", None, _) if resource.ends_with("reviews") => review(body),
        ("POST", None, _) => create(&cluster, &uri, body),
        ("PATCH", _, Some(pod)) => patch(&cluster, pod, body),
        ("DELETE", Some(name), Some(object)) => {
            cluster.state().writes.push(format!("DELETE {resource}"));
            if resource == "pods" {
                cluster.delete_pod(name)
            } else {
                cluster.remove(resource, name)
            }
            Json(object).into_response()
        }
        _ => failure(StatusCode::NOT_FOUND, "NotFound", &format!("{resource} {name:?} not found")),
    }
}

fn failure(status: StatusCode, reason: &str, message: &str) -> Response {
    let body =
        json!({ "kind": "Status", "status": "Failure", "code": status.as_u16(), "reason": reason, "message": message });
    (status, Json(body)).into_response()
}

/// Whether the object is in the request's namespace and meets its selectors, each a list of `key` or `key=value`.
fn is_selected(uri: &Uri, object: &Value) -> bool {
    let meets = |selector, value_of: &dyn Fn(&str) -> Option<Value>| {
        parameter(uri, selector).unwrap_or_default().split_terminator(',').all(|term| match term.split_once('=') {
            Some((key, wanted)) => value_of(key).is_some_and(|value| value == wanted),
            None => value_of(term).is_some(),
        })
    };
    Target::of(uri).namespace.is_none_or(|namespace| object["metadata"]["namespace"] == namespace)
        && meets("labelSelector", &|key| object["metadata"]["labels"].get(key).cloned())
        && meets("fieldSelector", &|key| object.pointer(&format!("/{}", key.replace('.', "/"))).cloned())
}

fn list(cluster: &Cluster, uri: &Uri) -> Response {
    let number = |name| parameter(uri, name).map(|text| text.parse::<usize>().unwrap());
    if number("limit").is_none() {
        cluster.state().unlimited_lists.push(uri.to_string());
    }
    let (objects, target) = (&cluster.state().objects, Target::of(uri));
    let mut found = objects.list(target.resource, target.namespace);
    found.retain(|object| is_selected(uri, object));
    let from = number("continue").unwrap_or(0);
    let next = number("limit").map(|limit| from + limit).filter(|&next| next < found.len());
    let found = &found[from..next.unwrap_or(found.len())];
    let metadata =
        json!({ "resourceVersion": objects.version().to_string(), "continue": next.map(|next| next.to_string()) });
    Json(json!({ "apiVersion": "v1", "kind": "List", "metadata": metadata, "items": found })).into_response()
}

fn watch(cluster: &Cluster, uri: Uri) -> Response {
    let from: usize = parameter(&uri, "resourceVersion").unwrap().parse().unwrap();
    let changes = cluster.state().objects.changes.subscribe();
    let events = stream::unfold((changes, uri, from), async |(mut changes, uri, mut next)| {
        loop {
            let (resource, event) = changes.wait_for(|all| all.len() > next).await.ok()?[next].clone();
            next += 1;
            if resource == Target::of(&uri).resource && is_selected(&uri, &event["object"]) {
                return Some((Ok::<_, Infallible>(format!("{event}\n")), (changes, uri, next)));
            }
        }
    });
    Body::from_stream(events).into_response()
}

/// Answers every kind of review: the caller is `tower`, and has no right.
fn review(mut review: Value) -> Response {
    review["status"] = json!({
        "userInfo": { "username": "system:serviceaccount:tower:tower" },
        "allowed": false, "incomplete": false, "resourceRules": [], "nonResourceRules": [],
    });
    Json(review).into_response()
}

fn create(cluster: &Cluster, uri: &Uri, mut object: Value) -> Response {
    let Target { namespace, resource, .. } = Target::of(uri);
    let annotation = |role| object["metadata"]["annotations"].get(format!("tower-breakglass/{role}"));
    if annotation("approver").is_some() && annotation("approver") == annotation("requester") {
        return failure(StatusCode::UNPROCESSABLE_ENTITY, "Invalid", SELF_APPROVED);
    }
    if cluster.get(resource, text(&object["metadata"]["name"])).is_some() {
        return failure(StatusCode::CONFLICT, "AlreadyExists", "it exists already");
    }
    if parameter(uri, "dryRun").is_none() {
        object["metadata"]["namespace"] = namespace.into();
        cluster.state().writes.push(format!("POST {resource}"));
        object = cluster.state().objects.put(resource, object);
        if resource == "pods" {
            cluster.run_debug_container(&object);
        }
    }
    (StatusCode::CREATED, Json(object)).into_response()
}

/// Merges, and appends ephemeral containers as a strategic merge would.
fn patch(cluster: &Cluster, mut pod: Value, mut change: Value) -> Response {
    let added = change.pointer_mut("/spec/ephemeralContainers");
    let adds_container = added.is_some();
    if let Some(added) = added {
        let earlier = pod["spec"]["ephemeralContainers"].as_array().into_iter().flatten();
        if earlier.clone().any(|container| container["name"] == added[0]["name"]) {
            return Json(pod).into_response();
        }
        *added = earlier.chain(items(added)).cloned().collect();
    }
    merge(&mut pod, change);
    cluster.state().writes.push("PATCH pods".into());
    cluster.put("pods", pod.clone());
    if adds_container {
        cluster.run_debug_container(&pod);
    }
    Json(pod).into_response()
}

async fn attach(
    State(cluster): State<Cluster>,
    Path((namespace, pod)): Path<(String, String)>,
    uri: Uri,
    upgrade: WebSocketUpgrade,
) -> Response {
    if cluster.state().objects.list("rolebindings", Some(&namespace)).is_empty() {
        return failure(StatusCode::FORBIDDEN, "Forbidden", "pods is forbidden: User \"tower\" cannot attach");
    }
    if cluster.get("pods", &pod).is_none() {
        return failure(StatusCode::NOT_FOUND, "NotFound", &format!("pods {pod:?} not found"));
    }
    let supervisor = cluster.find_supervisor(&parameter(&uri, "container").unwrap());
    match supervisor.filter(|supervisor| !supervisor.has_left()) {
        Some(supervisor) => upgrade.protocols(["v5.channel.k8s.io"]).on_upgrade(|socket| supervisor.attach(socket)),
        None => failure(StatusCode::BAD_REQUEST, "BadRequest", "the container is not running"),
    }
}

/// A log of one line, which says what was asked for. When it is followed, it then stays open.
async fn log(State(cluster): State<Cluster>, Path((namespace, pod)): Path<(String, String)>, uri: Uri) -> Response {
    let logs_off = cluster.state().logs_off;
    if logs_off || cluster.state().objects.list("rolebindings", Some(&namespace)).is_empty() {
        let message = format!("pods {pod:?} is forbidden: User \"tower\" cannot get resource \"pods/log\"");
        return failure(StatusCode::FORBIDDEN, "Forbidden", &message);
    }
    let [container, previous, lines, follow] =
        ["container", "previous", "tailLines", "follow"].map(|name| parameter(&uri, name).unwrap_or("false".into()));
    let line = format!("<b>{pod}/{container}</b> previous={previous} lines={lines}\n");
    let more = stream::pending().take(usize::from(follow == "true"));
    Body::from_stream(stream::iter([Ok::<_, Infallible>(line)]).chain(more)).into_response()
}
