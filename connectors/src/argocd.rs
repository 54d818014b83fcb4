//! Argo CD: whether an application holds a pod, deleting that pod, and whether the token may.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

use crate::http;

const TIMEOUT: Duration = Duration::from_secs(8);
const MAX_TREE_BYTES: usize = 32 * 1024 * 1024;
const MAX_REPLY_BYTES: usize = 64 * 1024;
/// Without it, the list has each application's whole status.
const LISTED_FIELDS: &str = "items.metadata.name,items.metadata.namespace,items.spec";
/// Kubernetes allows no underscore in a pod's name, so a delete of this one can never delete anything.
const IMPOSSIBLE_POD: &str = "tower_doctor_no_such_pod";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Argo CD: {0}")]
    Http(#[from] http::Error),
    #[error("Argo CD refused to {action}: {summary}")]
    Refused { action: &'static str, summary: String },
    #[error("Argo CD refused the token: {0}")]
    TokenRefused(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Application {
    /// As `namespace_name`.
    pub name: String,
    pub project: String,
    /// The namespace that it deploys to. Empty when it names none.
    pub destination: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Pod<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub uid: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Membership {
    Managed,
    /// Also when the pod is only among the application's orphans.
    NotManaged,
    /// Argo CD gives one answer for an application that does not exist and one that the token may not read.
    NoSuchApplication,
}

pub struct ArgoCd {
    client: Client,
    url: Url,
    token: SecretString,
}

impl ArgoCd {
    pub fn new(url: Url, token: SecretString, ca_pem: Option<&[u8]>) -> Result<Self, Error> {
        Ok(Self { client: http::client(TIMEOUT, ca_pem)?, url, token })
    }

    /// `application` is as Argo CD marks it on what it applies: `name`, or `namespace_name`.
    pub async fn membership(&self, application: &str, pod: Pod<'_>) -> Result<Membership, Error> {
        let reply = http::send(self.request(Method::GET, application, "resource-tree"), MAX_TREE_BYTES).await?;
        match reply.status {
            StatusCode::OK => {
                let tree: Tree = reply.json()?;
                let managed = tree.nodes.iter().flatten().any(|node| node.kind == "Pod" && node.uid == pod.uid);
                Ok(if managed { Membership::Managed } else { Membership::NotManaged })
            }
            StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => Ok(Membership::NoSuchApplication),
            _ => Err(Error::Refused { action: "show the application", summary: reply.summary() }),
        }
    }

    /// Deletes by name: Argo CD has no UID precondition, so the caller checks the UID just before.
    pub async fn delete_pod(&self, application: &str, pod: Pod<'_>) -> Result<(), Error> {
        let reply = self.delete(application, pod.namespace, pod.name).await?;
        match reply.status {
            StatusCode::OK => Ok(()),
            _ => Err(Error::Refused { action: "delete the pod", summary: reply.summary() }),
        }
    }

    /// The applications that the token may read.
    pub async fn applications(&self) -> Result<Vec<Application>, Error> {
        let request = self.client.get(http::endpoint(&self.url, &["api", "v1", "applications"]));
        let request = request.query(&[("fields", LISTED_FIELDS)]).bearer_auth(self.token.expose_secret());
        let reply = http::send(request, MAX_TREE_BYTES).await?;
        match reply.status {
            StatusCode::OK => Ok(reply.json::<List>()?.items.into_iter().flatten().map(Application::from).collect()),
            StatusCode::UNAUTHORIZED => {
                Err(Error::TokenRefused(reply.json().map_or_else(|_| reply.summary(), |Problem { message }| message)))
            }
            _ => Err(Error::Refused { action: "list the applications", summary: reply.summary() }),
        }
    }

    /// Argo CD's `can-i` knows no right over one kind. But a delete checks the right before it looks for the pod.
    pub async fn may_delete_pods(&self, application: &Application) -> Result<bool, Error> {
        let reply = self.delete(&application.name, &application.destination, IMPOSSIBLE_POD).await?;
        match reply.status {
            StatusCode::BAD_REQUEST if reply.summary().contains(IMPOSSIBLE_POD) => Ok(true),
            StatusCode::FORBIDDEN => Ok(false),
            _ => Err(Error::Refused { action: "say whether Tower may delete pods", summary: reply.summary() }),
        }
    }

    async fn delete(&self, application: &str, namespace: &str, pod: &str) -> Result<http::Reply, Error> {
        let request = self
            .request(Method::DELETE, application, "resource")
            .query(&[("namespace", namespace), ("resourceName", pod), ("version", "v1"), ("kind", "Pod")])
            // Without it the answer is 415, although there is no body.
            .header(CONTENT_TYPE, "application/json");
        Ok(http::send(request, MAX_REPLY_BYTES).await?)
    }

    fn request(&self, method: Method, application: &str, route: &str) -> RequestBuilder {
        let (namespace, name) = match application.split_once('_') {
            Some((namespace, name)) => (Some(namespace), name),
            None => (None, application),
        };
        let url = http::endpoint(&self.url, &["api", "v1", "applications", name, route]);
        let request = self.client.request(method, url).bearer_auth(self.token.expose_secret());
        match namespace {
            Some(namespace) => request.query(&[("appNamespace", namespace)]),
            None => request,
        }
    }
}

#[derive(Deserialize)]
struct Problem {
    message: String,
}

#[derive(Deserialize)]
struct List {
    items: Option<Vec<serde_json::Value>>,
}

impl From<serde_json::Value> for Application {
    fn from(listed: serde_json::Value) -> Self {
        let text = |pointer| listed.pointer(pointer).and_then(|value| value.as_str()).unwrap_or_default().to_owned();
        Self {
            name: format!("{}_{}", text("/metadata/namespace"), text("/metadata/name")),
            project: text("/spec/project"),
            destination: text("/spec/destination/namespace"),
        }
    }
}

#[derive(Deserialize)]
struct Tree {
    nodes: Option<Vec<Node>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    kind: String,
    uid: String,
}

#[cfg(test)]
mod tests {
    use axum::extract::{Path, RawQuery};
    use axum::routing::{delete, get};
    use axum::{Json, Router};
    use serde_json::json;

    use super::*;

    const POD: Pod = Pod { namespace: "shop", name: "api-1", uid: "managed" };

    /// The answers that the lab's real Argo CD is not set up to give.
    async fn stand_in() -> ArgoCd {
        let tree = async |Path(name): Path<String>, RawQuery(query): RawQuery| match (name.as_str(), query.as_deref()) {
            ("shop", Some("appNamespace=team")) => Ok(Json(json!({
                "nodes": [{"kind": "Service"}, {"kind": "Pod", "uid": "managed"}],
                "orphanedNodes": [{"kind": "Pod", "uid": "orphan"}],
            }))),
            ("empty", None) => Ok(Json(json!({}))),
            ("expired", None) => Err((StatusCode::UNAUTHORIZED, "invalid session")),
            _ => Err((StatusCode::FORBIDDEN, "permission denied")),
        };
        let routes = Router::new()
            .route("/api/v1/applications/{name}/resource-tree", get(tree))
            .route("/api/v1/applications/shop/resource", delete(async || (StatusCode::FORBIDDEN, "permission denied")));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        tokio::spawn(async { axum::serve(listener, routes).await });
        ArgoCd::new(url, "token".into(), None).unwrap()
    }

    #[tokio::test]
    async fn only_a_pod_in_the_tree_is_managed() {
        let argo = stand_in().await;
        for (application, uid, membership) in [
            ("team_shop", "managed", Membership::Managed),
            ("team_shop", "orphan", Membership::NotManaged),
            ("empty", "managed", Membership::NotManaged),
            ("helm-release", "managed", Membership::NoSuchApplication),
        ] {
            assert_eq!(argo.membership(application, Pod { uid, ..POD }).await.unwrap(), membership, "{application}");
        }
    }

    #[tokio::test]
    async fn a_refusal_keeps_its_words() {
        let argo = stand_in().await;
        let expired = argo.membership("expired", POD).await.unwrap_err();
        assert_eq!(expired.to_string(), "Argo CD refused to show the application: HTTP 401 invalid session");
        let denied = argo.delete_pod("shop", POD).await.unwrap_err();
        assert_eq!(denied.to_string(), "Argo CD refused to delete the pod: HTTP 403 permission denied");
    }
}
