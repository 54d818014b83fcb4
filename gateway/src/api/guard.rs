//! What stands before every route: the defence against other sites, and the common headers.

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{auth, problem::Problem};
use crate::{acting_client, app::App};

/// Refuses a request that another site's page has made. Programs send no `Origin`, and pass.
fn check_origin(app: &App, headers: &HeaderMap) -> Result<(), Problem> {
    let own = app.config.public_url.origin().ascii_serialization();
    match headers.get(header::ORIGIN) {
        Some(origin) if *origin != own => Err(Problem::forbidden(format!("The Origin must be {own}."))),
        _ => Ok(()),
    }
}

/// Guards a GET that has effects. A link on another site carries the cookie, and no `Origin`.
pub fn refuse_other_sites(request: &Parts) -> Result<(), Problem> {
    if request.method != Method::GET {
        return Err(Problem::new(StatusCode::METHOD_NOT_ALLOWED, "This route has no such method."));
    }
    match request.headers.get("sec-fetch-site") {
        Some(site) if site != "same-origin" => {
            Err(Problem::forbidden("Start the download from the session's own page."))
        }
        _ => Ok(()),
    }
}

fn check(app: &App, request: &Request) -> Result<(), Problem> {
    let headers = request.headers();
    let writes = !request.method().is_safe();
    if writes || headers.contains_key(header::UPGRADE) {
        check_origin(app, headers)?;
    }
    // A form on another site cannot send this type.
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let json = content_type.split(';').next().unwrap_or_default().trim().eq_ignore_ascii_case("application/json");
    if writes && !json {
        return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "The Content-Type must be application/json."));
    }
    Ok(())
}

/// axum's own extractors refuse in plain text.
async fn as_problem(response: Response) -> Response {
    let (status, content_type) = (response.status(), response.headers().get(header::CONTENT_TYPE));
    if !status.is_client_error() || !content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/plain")) {
        return response;
    }
    let text = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
    Problem::new(status, String::from_utf8_lossy(&text)).into_response()
}

pub async fn guard(State(app): State<App>, request: Request, next: Next) -> Response {
    let client = Some(auth::client_of(request.headers()));
    let mut response = match check(&app, &request) {
        Ok(()) => as_problem(acting_client::scope(client, next.run(request)).await).await,
        Err(problem) => problem.into_response(),
    };
    let status = response.status();
    app.metrics.responses.get_or_create(&vec![("status", status.as_str().to_owned())]).inc();
    let headers = response.headers_mut();
    let https = app.config.public_url.scheme() == "https";
    for (applies, name, value) in [
        (true, header::CACHE_CONTROL, "no-store"),
        (true, header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (true, header::REFERRER_POLICY, "same-origin"),
        (
            status != StatusCode::NOT_MODIFIED,
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; frame-ancestors 'none'",
        ),
        (https, header::STRICT_TRANSPORT_SECURITY, "max-age=31536000"),
        (status == StatusCode::TOO_MANY_REQUESTS, header::RETRY_AFTER, "1"),
    ] {
        if applies {
            headers.entry(name).or_insert(HeaderValue::from_static(value));
        }
    }
    response
}
