//! A stand-in for an S3 bucket with versions, checksums and object lock. It checks no signature.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

const CHECKSUM: &str = "x-amz-checksum-sha256";
const VERSION: &str = "x-amz-version-id";

#[derive(Clone)]
pub struct Bucket {
    pub url: String,
    contents: Arc<Mutex<Contents>>,
}

#[derive(Default)]
struct Contents {
    /// Each key's versions, oldest first. A version's id is its index.
    objects: BTreeMap<String, Vec<Bytes>>,
    calls: Vec<(Instant, String)>,
    refusing: bool,
}

impl Bucket {
    pub async fn start() -> Self {
        let (listener, url) = super::listen().await;
        let bucket = Self { url, contents: Arc::default() };
        super::serve(listener, Router::new().fallback(answer).with_state(bucket.clone()));
        bucket
    }

    /// While it is set, every call gets 403.
    pub fn set_refusing(&self, refusing: bool) {
        self.contents().refusing = refusing;
    }

    /// When each call came whose key holds `part`.
    pub fn calls(&self, part: &str) -> Vec<Instant> {
        self.contents().calls.iter().filter(|(_, key)| key.contains(part)).map(|(at, _)| *at).collect()
    }

    /// How often each key that holds `part` has been put.
    pub fn puts(&self, part: &str) -> BTreeMap<String, usize> {
        let contents = self.contents();
        let objects = contents.objects.iter().filter(|(key, _)| key.contains(part));
        objects.map(|(key, versions)| (key.clone(), versions.len())).collect()
    }

    /// Whether any version of any object holds `text`.
    pub fn holds(&self, text: &str) -> bool {
        self.contents().objects.values().flatten().any(|content| String::from_utf8_lossy(content).contains(text))
    }

    /// Replaces text in what is stored already, as a faulty bucket might.
    pub fn corrupt(&self, from: &str, to: &str) {
        for content in self.contents().objects.values_mut().flatten() {
            *content = String::from_utf8_lossy(content).replace(from, to).into();
        }
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap()
    }
}

async fn answer(State(bucket): State<Bucket>, method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let (key, mut contents) = (uri.path().to_owned(), bucket.contents());
    contents.calls.push((Instant::now(), key.clone()));
    if contents.refusing {
        return error(StatusCode::FORBIDDEN, "AccessDenied");
    }
    if method == Method::PUT {
        if headers.get(CHECKSUM).is_none_or(|stated| *stated != checksum(&body)) {
            return error(StatusCode::BAD_REQUEST, "BadDigest");
        }
        let versions = contents.objects.entry(key).or_default();
        versions.push(body);
        return [(VERSION, (versions.len() - 1).to_string())].into_response();
    }
    let Some(versions) = contents.objects.get(&key) else {
        // Tower's key may not list, and S3 then does not tell a missing object from a forbidden one.
        return error(StatusCode::FORBIDDEN, "AccessDenied");
    };
    let index = super::parameter(&uri, "versionId").map_or(versions.len() - 1, |id| id.parse().unwrap());
    let content = versions[index].clone();
    let mut reply = vec![
        (VERSION, index.to_string()),
        ("x-amz-object-lock-mode", "COMPLIANCE".into()),
        ("x-amz-object-lock-retain-until-date", "2999-01-01T00:00:00Z".into()),
    ];
    reply.extend(headers.contains_key("x-amz-checksum-mode").then(|| (CHECKSUM, checksum(&content))));
    (AppendHeaders(reply), content).into_response()
}

fn checksum(content: &[u8]) -> String {
    BASE64_STANDARD.encode(Sha256::digest(content))
}

fn error(status: StatusCode, code: &str) -> Response {
    (status, format!("<Error><Code>{code}</Code></Error>")).into_response()
}
