//! Each person's notices. They are filed by team and role, so the inbox follows the reader's rights of today.

use axum::{extract::State, http::StatusCode};
use sqlx::AssertSqlSafe;
use tower_shared::{
    notice::{Audience, INBOX_DAYS, INBOX_ITEMS, Inbox, InboxItem, MarkRead},
    person::Actor,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::Stored;
use crate::{
    app::{App, now},
    auth::SignedIn,
    db::{Tx, from_json},
    http::Json,
    problem::Problem,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_inbox)).routes(routes!(mark_read))
}

pub(super) async fn add(tx: &mut Tx<'_>, id: i64, stored: &Stored) -> sqlx::Result<()> {
    for address in stored.audience.addresses() {
        sqlx::query("INSERT INTO notice_addresses (address, noticed_at, notice_id) VALUES ($1, $2, $3)")
            .bind(address)
            .bind(stored.notice.at.millis())
            .bind(id)
            .execute(tx.conn())
            .await?;
    }
    Ok(())
}

/// The caller's latest 100 notices of the last 30 days.
#[utoipa::path(get, path = "/api/v1/inbox", responses((status = 200, body = Inbox)))]
async fn get_inbox(State(app): State<App>, SignedIn(actor): SignedIn) -> Result<Json<Inbox>, Problem> {
    let items = items(&app, &actor).await?;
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
    let mut unread = items(&app, &actor).await?;
    unread.retain(|item| !item.read && ids.contains(&item.id));
    if !unread.is_empty() {
        let mut tx = app.db.write().await?;
        for item in unread {
            sqlx::query("INSERT INTO notices_read (person_key, notice_id) VALUES ($1, $2) ON CONFLICT DO NOTHING")
                .bind(actor.person.key())
                .bind(item.id)
                .execute(tx.conn())
                .await?;
        }
        tx.commit().await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn items(app: &App, actor: &Actor) -> sqlx::Result<Vec<InboxItem>> {
    let mut items = Vec::new();
    let mut before = i64::MAX;
    // A notice to the caller's team may leave the caller out, so one batch does not always fill the inbox.
    loop {
        let batch = addressed_to(app, actor, before).await?;
        let last_batch = batch.len() < INBOX_ITEMS;
        for (id, body, read) in batch {
            let Stored { notice, audience, .. } = from_json(&body)?;
            items.extend(audience.includes(actor).then_some(InboxItem { id, read: read > 0, notice }));
            before = id;
        }
        if last_batch || items.len() >= INBOX_ITEMS {
            items.truncate(INBOX_ITEMS);
            return Ok(items);
        }
    }
}

async fn addressed_to(app: &App, actor: &Actor, before: i64) -> sqlx::Result<Vec<(i64, String, i64)>> {
    let addresses = Audience::addresses_of(actor);
    let placeholders: Vec<String> = (4..).take(addresses.len()).map(|number| format!("${number}")).collect();
    let sql = format!(
        "SELECT id, body, (SELECT COUNT(*) FROM notices_read WHERE person_key = $1 AND notice_id = id) FROM notices \
         WHERE id IN (SELECT DISTINCT notice_id FROM notice_addresses \
             WHERE noticed_at > $2 AND notice_id < $3 AND address IN ({}) ORDER BY notice_id DESC LIMIT {INBOX_ITEMS}) \
         ORDER BY id DESC",
        placeholders.join(", ")
    );
    let since = now().millis() - i64::from(INBOX_DAYS) * 24 * 3600 * 1000;
    let query = sqlx::query_as(AssertSqlSafe(sql)).bind(actor.person.key()).bind(since).bind(before);
    addresses.into_iter().fold(query, |query, address| query.bind(address)).fetch_all(app.db.pool()).await
}
