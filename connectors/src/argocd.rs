//! Argo CD: whether an application holds a pod, and deleting that pod.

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

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Argo CD: {0}")]
    Http(#[from] http::Error),
    #[error("Argo CD refused to {action}: {summary}")]
    Refused { action: &'static str, summary: String },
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
        let request = self
            .request(Method::DELETE, application, "resource")
            .query(&[("namespace", pod.namespace), ("resourceName", pod.name), ("version", "v1"), ("kind", "Pod")])
            // Without it the answer is 415, although there is no body.
            .header(CONTENT_TYPE, "application/json");
        let reply = http::send(request, MAX_REPLY_BYTES).await?;
        match reply.status {
            StatusCode::OK => Ok(()),
            _ => Err(Error::Refused { action: "delete the pod", summary: reply.summary() }),
        }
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
