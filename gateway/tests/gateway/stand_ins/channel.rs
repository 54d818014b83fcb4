//! Stand-ins for Slack, a webhook's receiver and Backstage. Each refuses what the real one is documented to refuse.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::get;
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use tokio::sync::watch;
use tower_gateway::Clock;

use crate::support::{items, text, until};

pub const SLACK_PATH: &str = "/services/T0/B0/the-secret-part";
pub const WEBHOOK_SECRET: &str = "a key for the tests' webhook only";
pub const BACKSTAGE_TOKEN: &str = "a-service-token";

#[derive(Clone, Debug)]
pub struct Call {
    pub at: Instant,
    pub path: String,
    pub headers: HeaderMap,
    pub text: String,
    pub json: Value,
    /// Absent until it has been answered.
    pub status: Option<u16>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Behaviour {
    #[default]
    Normal,
    Hang,
    Reply {
        status: u16,
        retry_after: Option<u32>,
        body: &'static str,
    },
}

/// Gives the status and the body with which the service answers a call.
type Service = Arc<dyn Fn(&Call) -> (u16, String) + Send + Sync>;

#[derive(Clone)]
pub struct Channel {
    pub url: String,
    service: Service,
    calls: Arc<Mutex<Vec<Call>>>,
    behaviour: watch::Sender<Behaviour>,
}

impl Channel {
    pub async fn slack() -> Self {
        let service = |call: &Call| {
            let fits = |block: &Value| {
                block["type"] == "section" && (1..=3000).contains(&text(&block["text"]["text"]).chars().count())
            };
            match call.path == SLACK_PATH {
                false => (404, "no_service".into()),
                true if call.json["text"].is_string() && items(&call.json["blocks"]).all(fits) => (200, "ok".into()),
                true => (400, "invalid_payload".into()),
            }
        };
        Self::start(Router::new(), Arc::new(service)).await
    }

    /// Takes a call that is signed as Standard Webhooks describes, within 5 minutes of `clock`.
    pub async fn webhook(clock: &Clock) -> Self {
        let clock = clock.clone();
        let service = move |call: &Call| {
            let header = |name: &str| call.headers[name].to_str().unwrap();
            let (id, time) = (header("webhook-id"), header("webhook-timestamp"));
            let mac = Hmac::<sha2::Sha256>::new_from_slice(WEBHOOK_SECRET.as_bytes()).unwrap();
            let mac = mac.chain_update(format!("{id}.{time}.{}", call.text)).finalize().into_bytes();
            let signed = header("webhook-signature") == format!("v1,{}", BASE64_STANDARD.encode(mac));
            let recent = (clock.now().millis() / 1000).abs_diff(time.parse().unwrap()) < 300;
            (if signed && recent { 204 } else { 401 }, String::new())
        };
        Self::start(Router::new(), Arc::new(service)).await
    }

    /// Its catalog has owner and teammate in shop-team, and admin in no team.
    pub async fn backstage() -> Self {
        let team = json!([{ "type": "memberOf", "targetRef": "group:default/shop-team" }]);
        let users = [("owner", team.clone()), ("teammate", team), ("admin", json!([]))].map(|(name, relations)| {
            let spec = json!({ "profile": { "email": format!("{name}@example.com") } });
            json!({ "kind": "User", "metadata": { "name": name }, "spec": spec, "relations": relations })
        });
        let catalog = axum::Json(json!({ "items": users, "totalItems": 3, "pageInfo": {} }));
        let service = |call: &Call| {
            let payload = &call.json["payload"];
            let valid = ["title", "topic", "scope"].iter().all(|key| text(&payload[key]).chars().count() <= 255)
                && ["critical", "high", "normal", "low"].contains(&text(&payload["severity"]))
                && text(&payload["link"]).starts_with("http://");
            match call.path == "/api/notifications" {
                _ if call.headers["authorization"] != format!("Bearer {BACKSTAGE_TOKEN}") => (401, String::new()),
                false => (404, String::new()),
                true if valid => (200, json!([{ "payload": payload }]).to_string()),
                true => (400, String::new()),
            }
        };
        Self::start(Router::new().route("/api/catalog/entities/by-query", get(catalog)), Arc::new(service)).await
    }

    async fn start(router: Router<Self>, service: Service) -> Self {
        let (listener, url) = super::listen().await;
        let channel = Self { url, service, calls: Arc::default(), behaviour: watch::Sender::default() };
        super::serve(listener, router.fallback(answer).with_state(channel.clone()));
        channel
    }

    /// Answers nothing until [`Self::recover`].
    pub fn hang(&self) {
        self.behaviour.send_replace(Behaviour::Hang);
    }

    /// Gives this answer to every call until [`Self::recover`].
    pub fn reply_with(&self, status: u16, retry_after: Option<u32>, body: &'static str) {
        self.behaviour.send_replace(Behaviour::Reply { status, retry_after, body });
    }

    pub fn recover(&self) {
        self.behaviour.send_replace(Behaviour::Normal);
    }

    /// Every call that holds `words`, such as a session's id.
    pub fn about(&self, words: &str) -> Vec<Call> {
        self.calls.lock().unwrap().iter().filter(|call| call.text.contains(words)).cloned().collect()
    }

    /// The statuses of those that have been answered.
    pub fn statuses(&self, words: &str) -> Vec<u16> {
        self.about(words).iter().filter_map(|call| call.status).collect()
    }

    /// Waits until it has accepted `count` calls that hold `words`, and gives all that it has accepted.
    pub async fn accepted(&self, words: &str, count: usize) -> Vec<Call> {
        until(async || {
            let mut calls = self.about(words);
            calls.retain(|call| call.status.is_some_and(|status| status < 300));
            if calls.len() >= count { Ok(calls) } else { Err(format!("{count} accepted of {:?}", self.about(words))) }
        })
        .await
    }
}

async fn answer(State(channel): State<Channel>, uri: Uri, headers: HeaderMap, text: String) -> Response {
    let json = serde_json::from_str(&text).unwrap_or_default();
    let call = Call { at: Instant::now(), path: uri.path().into(), headers, text, json, status: None };
    let index = {
        let mut calls = channel.calls.lock().unwrap();
        calls.push(call.clone());
        calls.len() - 1
    };
    let behaviour = *channel.behaviour.subscribe().wait_for(|now| *now != Behaviour::Hang).await.unwrap();
    let ((status, body), retry_after) = match behaviour {
        Behaviour::Reply { status, retry_after, body } => ((status, body.into()), retry_after),
        _ => ((channel.service)(&call), None),
    };
    channel.calls.lock().unwrap()[index].status = Some(status);
    let headers = AppendHeaders(retry_after.map(|seconds| ("retry-after", seconds)));
    (StatusCode::from_u16(status).unwrap(), headers, body).into_response()
}
