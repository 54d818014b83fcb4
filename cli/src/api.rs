//! Calls to the gateway. They share one connection where they can, and a WebSocket takes that over.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{Certificate, Method, RequestBuilder, Response, StatusCode, Upgraded, header, redirect};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{handshake::client::generate_key, protocol::Role},
};
use tower_rules::{
    api::{ActionBody, DebugSettings, ProblemDetails, SessionView},
    person::Actor,
    time::Time,
};
use url::Url;

use crate::sign_in::{self, SignIn};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the gateway waits for a cluster, or for the replica that runs a session.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub type Socket = WebSocketStream<Upgraded>;

/// Why a call gave no result, with what to do about it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// Absent when no answer came.
    pub status: Option<StatusCode>,
    /// The field of the request that is wrong.
    pub field: Option<String>,
    /// The session that the request opened before its start failed.
    pub session: Option<String>,
    pub message: String,
    /// Something else answered, such as a proxy that has no gateway behind it.
    pub is_foreign: bool,
}

impl Failure {
    /// Whether the same call may work in a moment.
    pub fn is_transient(&self) -> bool {
        self.status.is_none_or(|status| status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS)
    }

    pub fn is_signed_out(&self) -> bool {
        self.status == Some(StatusCode::UNAUTHORIZED)
    }

    pub fn is_conflict(&self) -> bool {
        self.status == Some(StatusCode::CONFLICT)
    }

    pub fn is_not_found(&self) -> bool {
        self.status == Some(StatusCode::NOT_FOUND)
    }

    /// The step needs a passkey, and so a browser.
    pub fn needs_signature(&self) -> bool {
        self.field.as_deref() == Some("signature")
    }
}

/// The part of `GET /me` that is used here. The rest would refuse a newer gateway's fields.
#[derive(Deserialize)]
pub struct Me {
    pub actor: Actor,
    pub debug: DebugSettings,
    pub now: Time,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Api {
    http: reqwest::Client,
    url: Url,
    token: String,
}

impl Api {
    pub fn signed_in() -> Result<Self> {
        let stored = SignIn::load(&sign_in::path()?)?;
        Self::new(&stored.context("You are not signed in. Run `kubectl tower login URL`, with Tower's address.")?)
    }

    pub fn new(SignIn { url, certificate_authority, token, .. }: &SignIn) -> Result<Self> {
        let mut http = reqwest::Client::builder()
            .user_agent(concat!("kubectl-tower/", env!("CARGO_PKG_VERSION")))
            .http1_only()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        if let Some(pem) = certificate_authority {
            let roots = Certificate::from_pem_bundle(pem.as_bytes()).unwrap_or_default();
            ensure!(!roots.is_empty(), "--certificate-authority must be a file of certificates in PEM.");
            http = http.tls_certs_only(roots);
        } else if url.scheme() == "http" {
            // Reading the system's authorities takes longer than a call does.
            http = http.tls_certs_only([]);
        }
        if sign_in::is_loopback(url) {
            http = http.no_proxy();
        }
        Ok(Self { http: http.build().context("Cannot set up TLS")?, url: url.clone(), token: token.clone() })
    }

    pub fn with_token(self, token: String) -> Self {
        Self { token, ..self }
    }

    /// The address of a page. No path leads to another host.
    pub fn page(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        url.set_path(path);
        url
    }

    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// A path that does not start with `/` is under `/api/v1`.
    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let base = if path.starts_with('/') { "" } else { "/api/v1/" };
        let request = self.http.request(method, self.page(&format!("{base}{path}")));
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        self.parse(self.request(Method::GET, path)).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, Failure> {
        self.parse(self.request(Method::POST, path).json(body)).await
    }

    pub async fn session(&self, id: &str) -> Result<SessionView, Failure> {
        self.get(&format!("sessions/{id}")).await
    }

    /// Approves, denies, starts, extends or ends.
    pub async fn step(&self, id: &str, step: &str, body: ActionBody) -> Result<SessionView, Failure> {
        self.post(&format!("sessions/{id}/{step}"), &body).await
    }

    /// An answer whose body is still to be read, for as long as that takes.
    pub async fn stream(&self, path: &str, query: &[(&str, String)]) -> Result<Response, Failure> {
        self.send(self.request(Method::GET, path).query(query)).await
    }

    pub async fn socket(&self, path: &str, protocols: Option<String>) -> Result<Socket, Failure> {
        let request = (self.request(Method::GET, path))
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let request =
            protocols.into_iter().fold(request, |request, list| request.header("sec-websocket-protocol", list));
        let response = self.send(request).await?;
        let status = response.status();
        let upgraded = response.upgrade().await.map_err(|_| self.not_from_tower(status))?;
        Ok(WebSocketStream::from_raw_socket(upgraded, Role::Client, None).await)
    }

    async fn parse<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        let response = self.send(request.timeout(ANSWER_TIMEOUT)).await?;
        let status = response.status();
        let body = response.bytes().await.map_err(|error| self.unreachable(&error))?;
        serde_json::from_slice(if body.is_empty() { b"null" } else { &body }).map_err(|error| {
            let message = format!("This version cannot read Tower's answer ({error}). Upgrade kubectl tower.");
            if error.is_data() {
                Failure { message, is_foreign: false, ..self.not_from_tower(status) }
            } else {
                self.not_from_tower(status)
            }
        })
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let sent = tokio::time::timeout(ANSWER_TIMEOUT, request.send()).await;
        let response = sent.map_err(|late| self.unreachable(&late))?.map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if status.is_success() || status == StatusCode::SWITCHING_PROTOCOLS {
            return Ok(response);
        }
        let ProblemDetails { detail, field, session, .. } =
            response.json().await.map_err(|_| self.not_from_tower(status))?;
        let detail = detail.trim_end_matches('.');
        let message = match status {
            StatusCode::UNAUTHORIZED => format!("Your sign-in has ended. Run `kubectl tower login {}`.", self.origin()),
            StatusCode::FORBIDDEN => format!("{detail}. Your rights are listed at {}.", self.page("/access")),
            _ if status.is_server_error() => format!("{detail}. If that lasts, see {}.", self.page("/health")),
            _ => format!("{detail}."),
        };
        Err(Failure { status: Some(status), field, session, message, is_foreign: false })
    }

    fn unreachable(&self, error: &(dyn std::error::Error + 'static)) -> Failure {
        let causes = std::iter::successors(Some(error), |error| error.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        let advice = match cause.contains("certificate") {
            true => "If it has a private authority, log in with --certificate-authority FILE.",
            false => "Check the address and your network.",
        };
        Failure {
            status: None,
            field: None,
            session: None,
            message: format!("Cannot reach {}: {cause}. {advice}", self.origin()),
            is_foreign: false,
        }
    }

    fn not_from_tower(&self, status: StatusCode) -> Failure {
        let advice = "Check the address, and that a proxy in front of it passes this client and its WebSockets.";
        let message = format!("{} answered {status}, but not as Tower does. {advice}", self.origin());
        Failure { status: Some(status), field: None, session: None, message, is_foreign: true }
    }
}

/// Waits before another try: longer after each failure in a row.
pub async fn back_off(failures: u32) {
    tokio::time::sleep(FIRST_PAUSE.saturating_mul(2u32.saturating_pow(failures)).min(LONGEST_PAUSE)).await;
}
