//! Serves the frontend that `cargo xtask web` built: the assets for good, and the one page for each of the app's URLs.

use std::borrow::Cow;

use axum::{
    body::Bytes,
    extract::Request,
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Response},
};

use super::problem::Problem;

/// `build.rs` sees to it that a release build has the folder.
#[derive(rust_embed::Embed)]
#[folder = "$TOWER_WEB_DIR"]
#[allow_missing = true]
struct Frontend;

/// Nothing comes from another host, and no inline script runs. xterm.js needs inline styles.
const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self'; \
    style-src 'self' 'unsafe-inline'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

/// The best first, each with the suffix of its files.
const ENCODINGS: [(&str, &str); 2] = [("br", ".br"), ("gzip", ".gz")];

pub async fn serve(request: Request) -> Response {
    let path = request.uri().path();
    let found = if !matches!(*request.method(), Method::GET | Method::HEAD) {
        Err(Problem::not_found("There is no such route."))
    } else if let Some(name) = path.strip_prefix("/assets/") {
        asset(name, request.headers()).ok_or_else(|| Problem::not_found("There is no such file. Reload the page."))
    } else {
        page(path).ok_or_else(|| Problem::unavailable("The frontend is not built: run `cargo xtask web`."))
    };
    found.into_response()
}

/// An unknown URL gets the page too, which says that there is nothing there.
fn page(path: &str) -> Option<Response> {
    let known = matches!(
        path.trim_matches('/').split('/').collect::<Vec<_>>()[..],
        ["" | "history" | "inbox" | "health" | "verify"]
            | ["apps" | "sessions", _]
            | ["env", _, _]
            | ["sessions", _, "terminal"]
    );
    let mut response = file("index.html", "text/html; charset=utf-8", "no-cache")?;
    *response.status_mut() = if known { StatusCode::OK } else { StatusCode::NOT_FOUND };
    Some(response)
}

fn asset(name: &str, request: &HeaderMap) -> Option<Response> {
    let (stem, extension) = name.split_once('.')?;
    let media_type = match extension {
        _ if !stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') => return None,
        "js" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "wasm" => "application/wasm",
        "svg" => "image/svg+xml",
        _ => return None,
    };
    let variant = |suffix| file(&format!("assets/{name}{suffix}"), media_type, "public, max-age=31536000, immutable");
    let accepted = request.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let compressed =
        ENCODINGS.into_iter().filter(|(coding, _)| accepts(accepted, coding)).find_map(|(coding, suffix)| {
            let mut response = variant(suffix)?;
            response.headers_mut().insert(header::CONTENT_ENCODING, HeaderValue::from_static(coding));
            Some(response)
        });
    compressed.or_else(|| variant(""))
}

fn file(path: &str, media_type: &'static str, caching: &'static str) -> Option<Response> {
    let body = match Frontend::get(path)?.data {
        Cow::Borrowed(embedded) => Bytes::from_static(embedded),
        Cow::Owned(read) => Bytes::from(read),
    };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CACHE_CONTROL, caching),
        (header::VARY, "Accept-Encoding"),
        // A worker takes its policy from its own script's response.
        (header::CONTENT_SECURITY_POLICY, POLICY),
    ];
    Some((headers, body).into_response())
}

fn accepts(accept_encoding: &str, coding: &str) -> bool {
    accept_encoding.split(',').any(|offer| {
        let (name, weight) = offer.split_once(';').unwrap_or((offer, ""));
        let refused = weight.trim().strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0));
        name.trim().eq_ignore_ascii_case(coding) && !refused
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_encoding_is_used_only_when_it_is_offered_with_some_weight() {
        assert!(accepts("gzip, deflate, br", "br"));
        assert!(accepts("BR;q=0.5", "br"));
        assert!(!accepts("gzip, br; q=0.0", "br"));
        assert!(!accepts("brotli", "br"));
    }

    #[test]
    fn a_name_cannot_leave_the_assets() {
        for name in ["../index.html", "/etc/a.js", "a/b.js", "app.js.br", ""] {
            assert!(asset(name, &HeaderMap::new()).is_none(), "{name}");
        }
    }
}
