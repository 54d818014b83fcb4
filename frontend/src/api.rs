//! Calls to the gateway.

use std::fmt;

use gloo_net::http::{Request, Response};
use serde::{Serialize, de::DeserializeOwned};
use tower_shared::{api::ProblemDetails, refusal::Refusal};

use crate::live;

const NOT_MODIFIED: u16 = 304;

/// Why a call gave no result, in words for the person who is looking.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Failure {
    /// Absent when no answer came.
    pub status: Option<u16>,
    pub detail: String,
    /// The field of the request that is wrong.
    pub field: Option<String>,
    /// The session that the call opened before it failed.
    pub session: Option<String>,
}

impl Failure {
    fn unanswered(detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..Self::default() }
    }

    pub fn unreachable() -> Self {
        Self::unanswered("Tower can't be reached. Check your connection.")
    }

    /// Whether the gateway said no, as opposed to being unable to say anything just now.
    pub fn is_refusal(&self) -> bool {
        matches!(self.status, Some(400 | 403 | 404 | 409 | 422))
    }

    pub fn is_signed_out(&self) -> bool {
        self.status == Some(401)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.detail)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let field = if let Refusal::Invalid { field, .. } = &refusal { Some((*field).to_owned()) } else { None };
        Self { detail: as_sentence(&refusal.to_string(), field.as_deref()), field, ..Self::default() }
    }
}

/// Turns "process_access: needs live mode" into a sentence.
fn as_sentence(detail: &str, field: Option<&str>) -> String {
    let Some((field, problem)) = field.and_then(|field| Some((field, detail.strip_prefix(field)?))) else {
        return detail.to_owned();
    };
    let mut sentence = format!("{}{}.", field.replace('_', " "), problem.trim_end_matches('.'));
    if let Some(first) = sentence.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    sentence
}

pub async fn get<T: DeserializeOwned>(path: &str) -> Result<T, Failure> {
    parse(&get_text(path).await?)
}

pub async fn get_text(path: &str) -> Result<String, Failure> {
    send(Request::get(path).build()).await
}

/// The body and its `ETag`, or nothing if the document still has the tag `held`.
pub async fn get_if_changed(path: &str, held: Option<&str>) -> Result<Option<(String, Option<String>)>, Failure> {
    let request = held.into_iter().fold(Request::get(path), |request, tag| request.header("If-None-Match", tag));
    let response = respond(request.build()).await?;
    if response.status() == NOT_MODIFIED {
        return Ok(None);
    }
    Ok(Some((response.text().await.map_err(|_| Failure::unreachable())?, response.headers().get("ETag"))))
}

/// Gives the answer's body, for [`parse`] where the caller needs it.
pub async fn post(path: &str, json: String) -> Result<String, Failure> {
    let answer = send(Request::post(path).header("Content-Type", "application/json").body(json)).await;
    // Also after a refusal, which often means that the page showed an old state.
    live::refresh();
    answer
}

pub fn json(body: &impl Serialize) -> String {
    serde_json::to_string(body).unwrap_or_default()
}

pub fn parse<T: DeserializeOwned>(body: &str) -> Result<T, Failure> {
    serde_json::from_str(body).map_err(|error| {
        Failure::unanswered(format!("This page can't read Tower's answer ({error}). Reload to update it."))
    })
}

async fn send(request: Result<Request, gloo_net::Error>) -> Result<String, Failure> {
    respond(request).await?.text().await.map_err(|_| Failure::unreachable())
}

/// Gives a successful response whose body is still to be read.
pub async fn respond(request: Result<Request, gloo_net::Error>) -> Result<Response, Failure> {
    let unreachable = |_| Failure::unreachable();
    let response = request.map_err(unreachable)?.send().await.map_err(unreachable)?;
    let succeeded = response.ok() || response.status() == NOT_MODIFIED;
    if succeeded || response.status() == 401 {
        live::set_signed_in(succeeded);
    }
    if succeeded { Ok(response) } else { Err(failure(&response, &response.text().await.map_err(unreachable)?)) }
}

fn failure(response: &Response, body: &str) -> Failure {
    let status = response.status();
    match serde_json::from_str::<ProblemDetails>(body) {
        Ok(ProblemDetails { detail, field, session, .. }) => {
            Failure { status: Some(status), detail: as_sentence(&detail, field.as_deref()), field, session }
        }
        // A proxy in front of the gateway answers with pages of its own.
        Err(_) => Failure {
            status: Some(status),
            detail: format!("Tower, or a proxy in front of it, answered with HTTP status {status}."),
            ..Failure::default()
        },
    }
}

/// The WebSocket URL of a path on the gateway.
pub fn socket_url(path: &str) -> String {
    let origin = leptos::prelude::location().origin().unwrap_or_default();
    format!("{}{path}", origin.replacen("http", "ws", 1))
}
