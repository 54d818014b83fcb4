//! Passes a terminal's socket, byte for byte, to the replica that runs its session. That replica spends the ticket.

use std::time::Duration;

use axum::{
    body::Body,
    http::{StatusCode, header, request::Parts},
    response::Response,
};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use super::problem::Problem;
use crate::{app::App, db::LeaseHolder};

/// Marks a request that has been passed on once, so that a wrong `replica_url` makes no loop.
const RELAYED: &str = "tower-relayed";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const HOLDER_POLL: Duration = Duration::from_secs(2);
const BUFFER_BYTES: usize = 32 * 1024;

/// `None` when the holder does not answer, as when it has died and its lease has yet to lapse.
pub async fn forward(app: &App, id: &str, url: Option<String>, parts: &mut Parts) -> Result<Option<Response>, Problem> {
    let Some(url) = url.filter(|_| !parts.headers.contains_key(RELAYED)) else {
        return Err(Problem::unavailable(
            "Another replica runs this session, and its replica_url does not lead to it.",
        ));
    };
    let client = reqwest::Client::builder().no_proxy().http1_only().connect_timeout(CONNECT_TIMEOUT);
    let client = client.redirect(reqwest::redirect::Policy::none()).build().map_err(Problem::internal)?;
    let mut request = client.get(format!("{}{}", url.trim_end_matches('/'), parts.uri.path())).header(RELAYED, "1");
    for (name, value) in &parts.headers {
        if name == header::CONNECTION || name == header::UPGRADE || name.as_str().starts_with("sec-websocket-") {
            request = request.header(name, value);
        }
    }
    let reply = tokio::select! {
        reply = request.send() => reply.inspect_err(|error| tracing::debug!(%error, "could not reach the holder")).ok(),
        () = holder_changes(app, id, &url) => None,
    };
    let Some(reply) = reply else { return Ok(None) };
    let (status, headers) = (reply.status(), reply.headers().clone());
    let body = match parts.extensions.remove::<OnUpgrade>() {
        Some(browser) if status == StatusCode::SWITCHING_PROTOCOLS => {
            tokio::spawn(copy_both_ways(app.clone(), id.to_owned(), url, browser, reply));
            Body::empty()
        }
        _ => Body::from(reply.bytes().await.map_err(Problem::internal)?),
    };
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    Ok(Some(response))
}

async fn copy_both_ways(app: App, id: String, url: String, browser: OnUpgrade, holder: reqwest::Response) {
    let (Ok(browser), Ok(mut holder)) = tokio::join!(browser, holder.upgrade()) else { return };
    let mut browser = TokioIo::new(browser);
    tokio::select! {
        _ = tokio::io::copy_bidirectional_with_sizes(&mut browser, &mut holder, BUFFER_BYTES, BUFFER_BYTES) => {}
        () = holder_changes(&app, &id, &url) => {}
        () = app.shutdown.cancelled() => {}
    }
}

/// Resolves when another replica has the session. One that froze, or whose node went dark, closes no socket.
async fn holder_changes(app: &App, id: &str, url: &str) {
    loop {
        tokio::time::sleep(HOLDER_POLL).await;
        match app.db.lease_holder(id).await {
            Ok(LeaseHolder::This) => return,
            Ok(LeaseHolder::Other(other)) if other.as_deref() != Some(url) => return,
            _ => {}
        }
    }
}
