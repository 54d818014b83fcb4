//! Reads the audit log: whole, for one session, or for one app.

use axum::extract::{Path, State};
use serde::Deserialize;
use tower_shared::{
    access::{self, Action},
    audit::{Activity, AuditPage, Entry, Timeline},
    refusal::Refusal,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::App,
    auth::SignedIn,
    db::from_json,
    history,
    http::{Json, Query},
    problem::Problem,
    sessions,
};

const MAX_PAGE_ENTRIES: i64 = 1000;
const ACTIVITY_ENTRIES: i64 = 50;
/// How many plays, downloads and refusals a timeline shows.
const TIMELINE_VISITS: usize = 100;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_entries)).routes(routes!(get_timeline)).routes(routes!(get_activity))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Page {
    /// The `next_cursor` of the page before. Without it the log is read from its start.
    cursor: Option<i64>,
    /// Entries on a page: 1 to 1,000, which is the default.
    limit: Option<i64>,
}

/// The audit log, oldest first, for admins and auditors.
#[utoipa::path(get, path = "/api/v1/audit", params(Page), responses((status = 200, body = AuditPage)))]
async fn list_entries(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Query(page): Query<Page>,
) -> Result<Json<AuditPage>, Problem> {
    if !access::sees_everything(&actor) {
        let refusal = Refusal::forbidden("Only admins and auditors can read the audit log.");
        return Err(sessions::refused(&app, &actor, "read_audit_log", None, refusal).await);
    }
    let (cursor, limit) = (page.cursor.unwrap_or(0), page.limit.unwrap_or(MAX_PAGE_ENTRIES));
    if !(1..=MAX_PAGE_ENTRIES).contains(&limit) {
        return Err(Problem::invalid("limit", format!("must be 1 to {MAX_PAGE_ENTRIES}")));
    }
    let head = super::head(&app).await?;
    // After a restore from a backup, an empty page would hide every new entry up to the old cursor.
    if !(0..=head.seq).contains(&cursor) {
        return Err(Problem::invalid("cursor", format!("must be 0 to {}, where the log ends", head.seq)));
    }
    let query = sqlx::query_scalar("SELECT body FROM audit WHERE seq > $1 AND seq <= $2 ORDER BY seq LIMIT $3");
    let entries = decode(query.bind(cursor).bind(head.seq).bind(limit).fetch_all(app.db.pool()).await?)?;
    Ok(Json(AuditPage { next_cursor: entries.last().map_or(cursor, |entry| entry.seq), entries, head }))
}

/// A session's entries in the audit log.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/timeline", params(("id" = String, Path)),
    responses((status = 200, body = Timeline)))]
async fn get_timeline(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<Json<Timeline>, Problem> {
    sessions::visible(&app, &actor, &id, Action::See).await?;
    let latest = |is_step: bool, limit: i64| {
        sqlx::query_scalar("SELECT body FROM audit WHERE session_id = $1 AND is_step = $2 ORDER BY seq DESC LIMIT $3")
            .bind(&id)
            .bind(i64::from(is_step))
            .bind(limit)
            .fetch_all(app.db.pool())
    };
    let mut entries = decode(latest(false, TIMELINE_VISITS as i64 + 1).await?)?;
    let shortened = entries.len() > TIMELINE_VISITS;
    entries.truncate(TIMELINE_VISITS);
    entries.extend(decode(latest(true, i64::MAX).await?)?);
    entries.sort_by_key(|entry| entry.seq);
    Ok(Json(Timeline { entries, shortened }))
}

/// The latest steps of an app's sessions.
#[utoipa::path(get, path = "/api/v1/apps/{app}/activity", params(("app" = String, Path)),
    responses((status = 200, body = Activity)))]
async fn get_activity(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(name): Path<String>,
) -> Result<Json<Activity>, Problem> {
    history::check_app(&app, &actor, &name).await?;
    let rows: Vec<(String, Option<String>)> = sqlx::query_as(
        "SELECT body, (SELECT team FROM sessions WHERE id = session_id) FROM audit \
         WHERE app = $1 AND is_step = 1 ORDER BY seq DESC LIMIT $2",
    )
    .bind(&name)
    .bind(ACTIVITY_ENTRIES)
    .fetch_all(app.db.pool())
    .await?;
    // The environments of one app may belong to different teams.
    let visible = rows.into_iter().filter(|(_, team)| access::may_see_app(&actor, team.as_deref()).is_ok());
    Ok(Json(Activity { entries: decode(visible.map(|(body, _)| body).collect())? }))
}

fn decode(bodies: Vec<String>) -> sqlx::Result<Vec<Entry>> {
    bodies.iter().map(|body| from_json(body)).collect()
}
