//! One person's calls to the gateway.

use std::sync::LazyLock;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tower_shared::{cli_login, service_token};

use super::{TIMEOUT, assert_contains, column, includes, items, text, until};

/// It keeps no connection, since a connection belongs to one test's runtime and to one run of its gateway.
static HTTP: LazyLock<reqwest::Client> =
    LazyLock::new(|| reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).timeout(TIMEOUT).build().unwrap());

#[derive(Clone, Default)]
pub struct Client {
    pub name: String,
    pub url: String,
    /// The value of the sign-in cookie, or a bearer token. Empty for someone who has not signed in.
    pub token: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null unless the text is JSON.
    pub body: Value,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = String::from_utf8_lossy(&response.bytes().await.unwrap()).into_owned();
        Self { status, headers, body: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    /// The body of a call that has to succeed.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.status < 300, "the gateway answered {}: {}", self.status, self.text);
        self.body
    }

    /// Asserts a problem with this status whose detail holds these words.
    #[track_caller]
    pub fn assert_problem(&self, status: u16, detail: &str) {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert_contains(text(&self.body["detail"]), detail);
    }
}

impl Client {
    /// A path that does not start with `/` is under `/api/v1`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let base = if path.starts_with('/') { "" } else { "/api/v1/" };
        let request = HTTP.request(method, format!("{}{base}{path}", self.url));
        if [service_token::PREFIX, cli_login::TOKEN_PREFIX].iter().any(|prefix| self.token.starts_with(prefix)) {
            return request.bearer_auth(&self.token);
        }
        request.header("cookie", format!("tower={}", self.token))
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(&body)).await
    }

    /// The body of a GET that has to succeed.
    pub async fn read(&self, path: &str) -> Value {
        self.get(path).await.ok()
    }

    pub async fn session(&self, id: &str) -> Value {
        self.read(&format!("sessions/{id}")).await
    }

    /// Approves, denies, starts, extends, ends, invites or reviews.
    pub async fn try_step(&self, id: &str, step: &str, body: Value) -> Reply {
        self.post(&format!("sessions/{id}/{step}"), body).await
    }

    /// A step with no body that has to succeed.
    pub async fn step(&self, id: &str, step: &str) -> Value {
        self.try_step(id, step, json!({})).await.ok()
    }

    /// Gives the session once it includes `expected`.
    pub async fn wait_for(&self, id: &str, expected: Value) -> Value {
        self.wait_until(id, &expected.to_string(), |session| includes(session, &expected)).await
    }

    pub async fn wait_until(&self, id: &str, awaited: &str, condition: impl Fn(&Value) -> bool) -> Value {
        until(async || {
            let session = self.session(id).await;
            if condition(&session) { Ok(session) } else { Err(format!("{awaited} in {session:#}")) }
        })
        .await
    }

    /// Gives the session once it has ended, been cleaned up after and been sealed.
    pub async fn finalized(&self, id: &str) -> Value {
        let is_final =
            |session: &Value| session["cleanup"]["done"] == true && session["recording"]["sha256"].is_string();
        self.wait_until(id, "the clean-up and the seal", is_final).await
    }

    /// Ends a session that has started, and waits for its clean-up and its seal.
    pub async fn end(&self, id: &str) -> Value {
        self.step(id, "end").await;
        self.finalized(id).await
    }

    /// The sealed cast's header, and all its output joined.
    pub async fn recording(&self, id: &str) -> (Value, String) {
        let reply = self.get(&format!("sessions/{id}/recording")).await;
        assert_eq!(reply.status, 200, "{}", reply.text);
        let mut lines = reply.text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let header = lines.next().unwrap();
        (header, lines.filter(|event| event[1] == "o").map(|event| text(&event[2]).to_owned()).collect())
    }

    /// The session's `record.json`.
    pub async fn signed_record(&self, id: &str) -> Value {
        serde_json::from_str(text(&self.read(&format!("sessions/{id}/proof")).await["record"])).unwrap()
    }

    /// The session's audit entries whose action starts with `prefix`.
    pub async fn audited(&self, id: &str, prefix: &str) -> Value {
        let timeline = self.read(&format!("sessions/{id}/timeline")).await;
        items(&timeline["entries"]).filter(|entry| text(&entry["action"]).starts_with(prefix)).cloned().collect()
    }

    /// This person's notices about a session, oldest first.
    pub async fn notices(&self, id: &str) -> Value {
        items(&self.read("inbox").await["items"]).rev().filter(|item| item["session"] == id).cloned().collect()
    }

    /// The ids in one list of this person's queue.
    pub async fn queue(&self, list: &str) -> Vec<String> {
        column(&self.read("queue").await[list], "id")
    }

    /// One finding of the Health page, or null.
    pub async fn finding(&self, area: &str, check: &str) -> Value {
        let report = self.read("health").await;
        items(&report["findings"]).find(|one| one["area"] == area && one["check"] == check).cloned().unwrap_or_default()
    }

    /// Asserts that a step is refused with this status and exactly this detail, and leaves the session as it was.
    pub async fn assert_refused(&self, id: &str, step: &str, body: Value, status: u16, detail: &str) {
        let before = self.session(id).await;
        let reply = self.try_step(id, step, body).await;
        assert_eq!((reply.status, &reply.body["detail"]), (status, &json!(detail)), "{step} as {}", self.name);
        assert_eq!(self.session(id).await, before);
    }
}
