//! The routes that say what the caller may do, and with which admins revoke and restore people.

use axum::{extract::State, http::StatusCode};
use serde::Deserialize;
use tower_shared::{
    revocation::{Accounts, PersonBody, Revoked},
    rights::Explanation,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    auth::{Admin, SignedIn},
    extract::{Json, Query},
    problem::Problem,
};
use crate::{app::App, apps, sessions::revoke};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_my_rights))
        .routes(routes!(list_people))
        .routes(routes!(revoke_person))
        .routes(routes!(restore_person))
}

/// What the caller may do, over which apps, and why.
#[utoipa::path(get, path = "/api/v1/me/rights", responses((status = 200, body = Explanation)))]
async fn get_my_rights(State(app): State<App>, SignedIn(actor): SignedIn) -> Result<Json<Explanation>, Problem> {
    let environments = apps::owned_by(&app, &actor).await?;
    Ok(Json(app.people.explain(&actor, &environments).await?))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct PeopleSearch {
    /// Part of a name, an e-mail address or a subject, in any letter case.
    #[serde(default)]
    search: String,
}

/// The accounts that have signed in, for admins: at most 50 with access, and 50 that are revoked.
#[utoipa::path(get, path = "/api/v1/people", params(PeopleSearch), responses((status = 200, body = Accounts)))]
async fn list_people(
    State(app): State<App>,
    Admin(permit): Admin,
    Query(PeopleSearch { search }): Query<PeopleSearch>,
) -> Result<Json<Accounts>, Problem> {
    Ok(Json(Accounts::matching(app.db.accounts(&permit).await?, &search)?))
}

/// Ends a person's sign-ins, requests, sessions, watches, unused approvals and service tokens, and keeps them out.
#[utoipa::path(post, path = "/api/v1/people/revoke", request_body = PersonBody, responses((status = 200, body = Revoked)))]
async fn revoke_person(
    State(app): State<App>,
    Admin(permit): Admin,
    Json(body): Json<PersonBody>,
) -> Result<Json<Revoked>, Problem> {
    Ok(Json(revoke::revoke(&app, &permit, &body).await?))
}

/// Lets a revoked person sign in again.
#[utoipa::path(post, path = "/api/v1/people/restore", request_body = PersonBody, responses((status = 204)))]
async fn restore_person(
    State(app): State<App>,
    Admin(permit): Admin,
    Json(body): Json<PersonBody>,
) -> Result<StatusCode, Problem> {
    revoke::restore(&app, &permit, &body).await?;
    Ok(StatusCode::NO_CONTENT)
}
