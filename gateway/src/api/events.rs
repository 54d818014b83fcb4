//! Tells open pages that something has changed. It never says what: they fetch that with their own rights.

use std::time::Duration;

use axum::{
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use tower_shared::api::Changed;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::auth::SignedIn;
use crate::app::App;

/// A burst of changes makes a page fetch once.
const SPACING: Duration = Duration::from_millis(200);
/// Proxies close quiet connections.
const PING_EVERY: Duration = Duration::from_secs(20);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(follow_changes))
}

/// A WebSocket that sends `{"revision": N}` when it opens, and after each change.
#[utoipa::path(get, path = "/api/v1/events", responses((status = 101)))]
async fn follow_changes(State(app): State<App>, _: SignedIn, upgrade: WebSocketUpgrade) -> Response {
    upgrade.read_buffer_size(256).max_message_size(256).max_frame_size(256).on_upgrade(|socket| async move {
        app.shutdown.run_until_cancelled(send_changes(&app, socket)).await;
    })
}

async fn send_changes(app: &App, mut socket: WebSocket) -> Option<()> {
    let mut changes = app.db.changes();
    changes.mark_changed();
    loop {
        let message = tokio::select! {
            changed = changes.changed() => {
                changed.ok()?;
                Message::text(serde_json::to_string(&Changed { revision: *changes.borrow_and_update() }).ok()?)
            }
            () = tokio::time::sleep(PING_EVERY) => Message::Ping(Default::default()),
            received = socket.recv() => {
                received?.ok()?;
                continue;
            }
        };
        socket.send(message).await.ok()?;
        tokio::time::sleep(SPACING).await;
    }
}
