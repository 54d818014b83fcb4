//! What every client here shares: a deadline, no redirects, a bounded reply, and errors that never hold a URL.

use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Certificate, Client, RequestBuilder, Response, StatusCode, redirect};
use serde::de::DeserializeOwned;
use url::Url;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const EXCERPT_CHARS: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the CA file holds no PEM certificate")]
    ReadCertificates,
    #[error("could not set up an HTTP client: {0}")]
    BuildClient(String),
    #[error("no answer in time")]
    TimedOut,
    #[error("could not be reached: {0}")]
    Send(String),
    #[error("the reply broke off: {0}")]
    ReadReply(String),
    #[error("the reply is larger than {0} bytes")]
    ReplyTooLarge(usize),
    #[error("the reply is not the expected JSON: {0}")]
    ParseReply(#[from] serde_json::Error),
}

/// A client whose calls end after `timeout`, reply included. `ca_pem` replaces the system's roots.
///
/// It follows no redirect, so a token or a signed body only ever goes where the config says.
pub fn client(timeout: Duration, ca_pem: Option<&[u8]>) -> Result<Client, Error> {
    let mut builder = Client::builder()
        .user_agent(concat!("tower/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(timeout);
    if let Some(pem) = ca_pem {
        let roots = Certificate::from_pem_bundle(pem).ok().filter(|roots| !roots.is_empty());
        builder = builder.tls_certs_only(roots.ok_or(Error::ReadCertificates)?);
    }
    builder.build().map_err(|error| Error::BuildClient(root_cause(error)))
}

/// `base` with `segments` added to its path, each escaped. A base under a path prefix keeps the prefix.
pub fn endpoint(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// Sends the request and reads at most `max_bytes` of the reply. Any status is `Ok`.
pub async fn send(request: RequestBuilder, max_bytes: usize) -> Result<Reply, Error> {
    let (reply, body) = exchange(request, max_bytes).await?;
    Ok(Reply { body: body?, ..reply })
}

/// Like [`send`], for a caller to whom the status counts even if the body can't be read.
pub(crate) async fn exchange(
    request: RequestBuilder,
    max_bytes: usize,
) -> Result<(Reply, Result<Vec<u8>, Error>), Error> {
    let mut response = request.send().await.map_err(|error| classify(error, Error::Send))?;
    let head = Reply { status: response.status(), headers: std::mem::take(response.headers_mut()), body: Vec::new() };
    Ok((head, read_body(response, max_bytes).await))
}

async fn read_body(mut response: Response, max_bytes: usize) -> Result<Vec<u8>, Error> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| classify(error, Error::ReadReply))? {
        if body.len() + chunk.len() > max_bytes {
            return Err(Error::ReplyTooLarge(max_bytes));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        Ok(serde_json::from_slice(&self.body)?)
    }

    /// Whether the same request may be taken later.
    pub fn is_transient(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500..)
    }

    /// The status and the start of the body on one line, for an error message.
    pub fn summary(&self) -> String {
        let body = String::from_utf8_lossy(&self.body);
        let words = body.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        let excerpt: String = words.flat_map(|word| " ".chars().chain(word.chars())).take(EXCERPT_CHARS).collect();
        format!("HTTP {}{excerpt}", self.status.as_u16())
    }

    /// `Retry-After`, in either of its forms: seconds, or an HTTP date.
    pub fn retry_after(&self, now: SystemTime) -> Option<Duration> {
        let value = self.headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
        match value.parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => Some(httpdate::parse_http_date(value).ok()?.duration_since(now).unwrap_or_default()),
        }
    }
}

fn classify(error: reqwest::Error, otherwise: fn(String) -> Error) -> Error {
    if error.is_timeout() { Error::TimedOut } else { otherwise(root_cause(error)) }
}

/// The innermost message, such as "Connection refused". The URL is dropped because a webhook's is a secret.
fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    cause.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(retry_after: &str, body: &str) -> Reply {
        let headers = HeaderMap::from_iter([(RETRY_AFTER, retry_after.parse().unwrap())]);
        Reply { status: StatusCode::TOO_MANY_REQUESTS, headers, body: body.into() }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:49:37 GMT").unwrap();
        let wait = |value| reply(value, "").retry_after(now).map(|wait| wait.as_secs());
        assert_eq!(wait("30"), Some(30));
        assert_eq!(wait("Sun, 06 Nov 1994 08:50:37 GMT"), Some(60));
        assert_eq!(wait("Sun, 06 Nov 1994 08:00:00 GMT"), Some(0));
        assert_eq!(wait("-1"), None);
    }

    #[test]
    fn a_summary_is_one_short_line() {
        assert_eq!(reply("1", "slow\r\n\x1b down").summary(), "HTTP 429 slow down");
        assert!(reply("1", &"x".repeat(10_000)).summary().len() < 220);
    }

    #[test]
    fn an_endpoint_keeps_the_prefix_and_escapes_segments() {
        for base in ["https://example.com/portal", "https://example.com/portal/"] {
            let url = endpoint(&base.parse().unwrap(), &["api", "a/b"]);
            assert_eq!(url.as_str(), "https://example.com/portal/api/a%2Fb");
        }
    }

    #[test]
    fn a_ca_file_without_certificates_is_refused() {
        assert!(matches!(client(Duration::from_secs(1), Some(b"hello")), Err(Error::ReadCertificates)));
    }
}
