//! The routes of each person's inbox.

use axum::{extract::State, http::StatusCode};
use tower_shared::notice::{INBOX_ITEMS, Inbox, MarkRead};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{auth::SignedIn, extract::Json, problem::Problem};
use crate::app::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_inbox)).routes(routes!(mark_read))
}

/// The caller's latest 100 notices of the last 30 days. Each says what has become of its session.
#[utoipa::path(get, path = "/api/v1/inbox", responses((status = 200, body = Inbox)))]
async fn get_inbox(State(app): State<App>, SignedIn(actor): SignedIn) -> Result<Json<Inbox>, Problem> {
    let items = app.db.inbox(&actor).await?;
    Ok(Json(Inbox { unread: items.iter().filter(|item| !item.read).count(), items }))
}

/// Marks notices as read, for the caller alone.
#[utoipa::path(post, path = "/api/v1/inbox/read", request_body = MarkRead, responses((status = 204)))]
async fn mark_read(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Json(MarkRead { ids }): Json<MarkRead>,
) -> Result<StatusCode, Problem> {
    if ids.len() > INBOX_ITEMS {
        return Err(Problem::invalid("ids", format!("must be at most {INBOX_ITEMS}")));
    }
    let mut unread = app.db.inbox_as_sent(&actor).await?;
    unread.retain(|item| !item.read && ids.contains(&item.id));
    if !unread.is_empty() {
        let mut tx = app.db.write().await?;
        for item in unread {
            tx.mark_notice_read(&actor.person, item.id).await?;
        }
        tx.commit().await?;
    }
    Ok(StatusCode::NO_CONTENT)
}
