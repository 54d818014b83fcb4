//! Tells an open page which of its documents are out of date. It fetches those with its own rights.

use std::{collections::BTreeSet, time::Duration};

use axum::{
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::HeaderMap,
    response::Response,
};
use tokio::time::{Instant, interval_at, sleep};
use tower_shared::{
    live::{EVERYTHING, Update},
    person::Actor,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::auth::{self, SignedIn};
use crate::app::App;

/// A burst of changes makes a page fetch once.
const SPACING: Duration = Duration::from_millis(200);
/// Proxies close quiet connections.
const PING_EVERY: Duration = Duration::from_secs(20);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(follow_changes))
}

/// A WebSocket that sends `{"revision": N, "topics": [...]}` when it opens, and after each change that concerns the caller.
#[utoipa::path(get, path = "/api/v1/events", responses((status = 101)))]
async fn follow_changes(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade.read_buffer_size(256).max_message_size(256).max_frame_size(256).on_upgrade(|socket| async move {
        app.shutdown.run_until_cancelled(send_changes(&app, actor, &headers, socket)).await;
    })
}

/// Returns when the socket closes or the sign-in is over.
async fn send_changes(app: &App, mut actor: Actor, headers: &HeaderMap, mut socket: WebSocket) -> Option<()> {
    let mut changes = app.changes.subscribe();
    let mut pings = interval_at(Instant::now() + PING_EVERY, PING_EVERY);
    let mut topics = BTreeSet::from([EVERYTHING.to_owned()]);
    loop {
        while topics.is_empty() || !changes.is_empty() {
            tokio::select! {
                subjects = changes.recv() => match subjects {
                    Ok(subjects) => topics.extend(subjects.iter().flat_map(|subject| subject.topics(&actor))),
                    // This socket has fallen behind.
                    Err(_) => topics.extend([EVERYTHING.to_owned()]),
                },
                _ = pings.tick() => break,
                received = socket.recv() => drop(received?.ok()?),
            }
        }
        // A database that is down signs nobody out.
        if let Ok(current) = auth::caller(app, headers).await {
            actor = current?;
        }
        let update =
            Update { revision: *app.db.changes().borrow(), topics: Vec::from_iter(std::mem::take(&mut topics)) };
        if update.topics.is_empty() {
            socket.send(Message::Ping(Default::default())).await.ok()?;
        } else {
            socket.send(Message::text(serde_json::to_string(&update).ok()?)).await.ok()?;
            sleep(SPACING).await;
        }
    }
}
