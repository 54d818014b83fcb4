//! The routes that read the audit log: whole, for one session, or for one app.

use axum::extract::{Path, State};
use serde::Deserialize;
use tower_shared::audit::{Activity, AuditFilter, AuditPage, AuditResults, Timeline};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    apps::authorize_whole_app,
    auth::SignedIn,
    extract::{Json, Query},
    problem::Problem,
};
use crate::{app::App, sessions::authorize};

const MAX_PAGE_ENTRIES: i64 = 1000;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_entries))
        .routes(routes!(search_entries))
        .routes(routes!(get_timeline))
        .routes(routes!(get_activity))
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
    let permit = authorize::audit_log(&app, &actor).await?;
    let (cursor, limit) = (page.cursor.unwrap_or(0), page.limit.unwrap_or(MAX_PAGE_ENTRIES));
    if !(1..=MAX_PAGE_ENTRIES).contains(&limit) {
        return Err(Problem::invalid("limit", format!("must be 1 to {MAX_PAGE_ENTRIES}")));
    }
    let head = app.db.audit_head().await?;
    // After a restore from a backup, an empty page would hide every new entry up to the old cursor.
    if !(0..=head.seq).contains(&cursor) {
        return Err(Problem::invalid("cursor", format!("must be 0 to {}, where the log ends", head.seq)));
    }
    let entries = app.db.audit_entries(&permit, cursor, head.seq, limit).await?;
    Ok(Json(AuditPage { next_cursor: entries.last().map_or(cursor, |entry| entry.seq), entries, head }))
}

/// The audit log's entries that match, newest first, for admins and auditors.
#[utoipa::path(get, path = "/api/v1/audit/search", params(AuditFilter), responses((status = 200, body = AuditResults)))]
async fn search_entries(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Query(filter): Query<AuditFilter>,
) -> Result<Json<AuditResults>, Problem> {
    let permit = authorize::audit_log(&app, &actor).await?;
    Ok(Json(app.db.search_audit(&permit, &filter.search()?).await?))
}

/// A session's entries in the audit log.
#[utoipa::path(get, path = "/api/v1/sessions/{id}/timeline", params(("id" = String, Path)),
    responses((status = 200, body = Timeline)))]
async fn get_timeline(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<Json<Timeline>, Problem> {
    Ok(Json(app.db.timeline(&authorize::session(&app, &actor, &id).await?).await?))
}

/// The latest steps of an app's sessions.
#[utoipa::path(get, path = "/api/v1/apps/{app}/activity", params(("app" = String, Path)),
    responses((status = 200, body = Activity)))]
async fn get_activity(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(name): Path<String>,
) -> Result<Json<Activity>, Problem> {
    let permit = authorize_whole_app(&app, &actor, &name).await?;
    Ok(Json(app.db.activity(&permit).await?))
}
