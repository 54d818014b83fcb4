//! Serves the frontend that `cargo xtask web` built: the assets for good, and the one page for each of the app's URLs.

use std::borrow::Cow;

use axum::{
    body::Bytes,
    extract::Request,
    http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header},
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

/// The routes of `frontend/src/shell/mod.rs`. A test keeps the two lists the same.
const PAGES: &[&str] = &[
    "/",
    "/apps/:app",
    "/env/:cluster/:namespace",
    "/sessions/:id",
    "/sessions/:id/terminal",
    "/cli/:id",
    "/history",
    "/audit",
    "/inbox",
    "/access",
    "/access/people",
    "/access/tokens",
    "/passkeys",
    "/health",
    "/verify",
];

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
    page_with("", if is_page(path) { StatusCode::OK } else { StatusCode::NOT_FOUND })
}

fn is_page(path: &str) -> bool {
    let parts = |path: &str| path.trim_matches('/').split('/').map(str::to_owned).collect::<Vec<_>>();
    let asked = parts(path);
    let fits = |(own, asked): (&String, &String)| own == asked || own.starts_with(':');
    PAGES.iter().map(|page| parts(page)).any(|own| own.len() == asked.len() && own.iter().zip(&asked).all(fits))
}

/// The page, with `tag` at the end of its head.
pub fn page_with(tag: &str, status: StatusCode) -> Option<Response> {
    let html =
        String::from_utf8_lossy(&Frontend::get("index.html")?.data).replacen("</head>", &format!("{tag}</head>"), 1);
    Some((status, headers("text/html; charset=utf-8", "no-cache"), html).into_response())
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
    Some((headers(media_type, caching), body).into_response())
}

fn headers(media_type: &'static str, caching: &'static str) -> [(HeaderName, &'static str); 4] {
    [
        (header::CONTENT_TYPE, media_type),
        (header::CACHE_CONTROL, caching),
        (header::VARY, "Accept-Encoding"),
        // A worker takes its policy from its own script's response.
        (header::CONTENT_SECURITY_POLICY, POLICY),
    ]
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
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn an_encoding_is_used_only_when_it_is_offered_with_some_weight() {
        assert!(accepts("gzip, deflate, br", "br"));
        assert!(accepts("BR;q=0.5", "br"));
        assert!(!accepts("gzip, br; q=0.0", "br"));
        assert!(!accepts("brotli", "br"));
    }

    #[test]
    fn the_pages_are_the_frontends_routes() {
        let routes = include_str!("../../../frontend/src/shell/mod.rs").split("path!(\"").skip(1);
        let routes: BTreeSet<_> = routes.filter_map(|rest| rest.split('"').next()).collect();
        assert_eq!(routes, PAGES.iter().copied().collect());
        assert_eq!(["/", "/audit/", "/access/people", "/env/a/b", "/sessions/a/terminal"].map(is_page), [true; 5]);
        assert_eq!(["/audits", "/access/a", "/env/a", "/apps/", "/sessions/a/b"].map(is_page), [false; 5]);
    }

    #[test]
    fn a_name_cannot_leave_the_assets() {
        for name in ["../index.html", "/etc/a.js", "a/b.js", "app.js.br", ""] {
            assert!(asset(name, &HeaderMap::new()).is_none(), "{name}");
        }
    }
}
