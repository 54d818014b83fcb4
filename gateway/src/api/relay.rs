//! Gets a request for a session's terminal or files to the replica that runs the session.
//!
//! That hop may be plain HTTP, so it carries a single-use ticket and never the sign-in cookie.

use std::time::Duration;

use axum::{
    body::Body,
    http::{StatusCode, header, request::Parts},
    response::Response,
};
use futures::stream;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::time::{Instant, timeout};

use super::problem::Problem;
use crate::{app::App, db::LeaseHolder, terminal::Terminal};

/// Marks a request that has been passed on once, so that a wrong `replica_url` makes no loop.
const RELAYED: &str = "tower-relayed";
/// Carries the ticket of a request that is not a WebSocket.
pub const TICKET: &str = "tower-ticket";
/// How long a caller waits for a session that is being launched or taken over.
const HOLDER_TIMEOUT: Duration = Duration::from_secs(25);
const ROUTE_POLL: Duration = Duration::from_millis(200);
const TAKEOVER_POLL: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const BUFFER_BYTES: usize = 32 * 1024;

pub enum Destination {
    Here(Terminal),
    /// Another replica's answer.
    Relayed(Response),
}

/// Waits until this replica runs the session, or the one that does has answered.
pub async fn route(app: &App, id: &str, parts: &mut Parts) -> Result<Destination, Problem> {
    let give_up = Instant::now() + HOLDER_TIMEOUT;
    while Instant::now() < give_up && !app.shutdown.is_cancelled() {
        if !app.db.session(id).await?.is_running() {
            return Err(Problem::conflict("This session has ended."));
        }
        if let LeaseHolder::Other(url) = app.db.lease_holder(id).await?
            && let Some(response) = forward(app, id, url, parts).await?
        {
            return Ok(Destination::Relayed(response));
        }
        if let Ok(Some(terminal)) = timeout(ROUTE_POLL, app.terminals.wait_for(id)).await {
            return Ok(Destination::Here(terminal));
        }
    }
    Err(Problem::unavailable("No gateway that can be reached is running this session just now. Try again."))
}

/// `None` when the holder does not answer, as when it has died and its lease has yet to lapse.
async fn forward(app: &App, id: &str, url: Option<String>, parts: &mut Parts) -> Result<Option<Response>, Problem> {
    let Some(url) = url.filter(|_| !parts.headers.contains_key(RELAYED)) else {
        return Err(Problem::unavailable(
            "Another replica runs this session, and its replica_url does not lead to it.",
        ));
    };
    let client = reqwest::Client::builder().no_proxy().http1_only().connect_timeout(CONNECT_TIMEOUT);
    let client = client.redirect(reqwest::redirect::Policy::none()).build().map_err(Problem::internal)?;
    let target = parts.uri.path_and_query().map_or("/", |target| target.as_str());
    let mut request = client.get(format!("{}{target}", url.trim_end_matches('/'))).header(RELAYED, "1");
    let is_socket = parts.headers.contains_key(header::UPGRADE);
    for (name, value) in &parts.headers {
        let of_socket =
            name == header::CONNECTION || name == header::UPGRADE || name.as_str().starts_with("sec-websocket-");
        if (is_socket && of_socket) || (!is_socket && name == TICKET) {
            request = request.header(name, value);
        }
    }
    let holder = RemoteReplica { app: app.clone(), id: id.to_owned(), url };
    let reply = tokio::select! {
        reply = request.send() => reply.inspect_err(|error| tracing::debug!(%error, "could not reach the holder")).ok(),
        () = holder.is_replaced() => None,
    };
    let Some(reply) = reply else { return Ok(None) };
    let (status, headers) = (reply.status(), reply.headers().clone());
    let body = match parts.extensions.remove::<OnUpgrade>() {
        Some(browser) if status == StatusCode::SWITCHING_PROTOCOLS => {
            tokio::spawn(holder.copy_both_ways(browser, reply));
            Body::empty()
        }
        _ => holder.stream_body(reply),
    };
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    Ok(Some(response))
}

/// The replica at `url`, which runs the session `id`.
struct RemoteReplica {
    app: App,
    id: String,
    url: String,
}

impl RemoteReplica {
    async fn copy_both_ways(self, browser: OnUpgrade, reply: reqwest::Response) {
        let (Ok(browser), Ok(mut holder)) = tokio::join!(browser, reply.upgrade()) else { return };
        let mut browser = TokioIo::new(browser);
        tokio::select! {
            _ = tokio::io::copy_bidirectional_with_sizes(&mut browser, &mut holder, BUFFER_BYTES, BUFFER_BYTES) => {}
            () = self.is_replaced() => {}
            () = self.app.shutdown.cancelled() => {}
        }
    }

    /// A reply that breaks off breaks the relayed one off too.
    fn stream_body(self, reply: reqwest::Response) -> Body {
        Body::from_stream(stream::try_unfold((self, reply), |(holder, mut reply)| async {
            let piece = tokio::select! {
                piece = reply.chunk() => piece.map_err(|error| error.to_string())?,
                () = holder.is_replaced() => return Err("another replica has taken the session over".to_owned()),
            };
            Ok(piece.map(|piece| (piece, (holder, reply))))
        }))
    }

    /// Resolves when another replica has the session. One that froze, or whose node went dark, closes no socket.
    async fn is_replaced(&self) {
        loop {
            tokio::time::sleep(TAKEOVER_POLL).await;
            match self.app.db.lease_holder(&self.id).await {
                Ok(LeaseHolder::This) => return,
                Ok(LeaseHolder::Other(other)) if other.as_ref() != Some(&self.url) => return,
                _ => {}
            }
        }
    }
}
