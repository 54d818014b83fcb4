//! The routes with which admins manage service tokens, and the routes that a token may read.

use axum::{
    extract::{MatchedPath, Path, State},
    http::{HeaderMap, Method, StatusCode, request::Parts},
};
use tower_shared::{
    person::Actor,
    service_token::{CreatedToken, NewToken, PREFIX, ServiceToken, TokenScope},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    auth::{Admin, bearer_token},
    extract::Json,
    problem::Problem,
};
use crate::{app::App, auth::service_tokens, sessions::authorize};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_tokens, create_token)).routes(routes!(revoke_token))
}

/// A route that is not listed here is closed to every token.
fn scope_of(request: &Parts) -> Option<TokenScope> {
    match request.extensions.get::<MatchedPath>().filter(|_| request.method == Method::GET)?.as_str() {
        "/api/v1/audit" => Some(TokenScope::AuditLog),
        "/api/v1/sessions" | "/api/v1/sessions/{id}" | "/api/v1/history/export" => Some(TokenScope::History),
        _ => None,
    }
}

pub fn offered_secret(headers: &HeaderMap) -> Option<&str> {
    bearer_token(headers, PREFIX)
}

/// Who a token acts as, or an audited 403 on a route outside its scopes. `None` unless the token is valid.
pub async fn caller(app: &App, request: &Parts, secret: &str) -> Result<Option<Actor>, Problem> {
    let Some(token) = service_tokens::authenticate(&app.db, secret).await? else { return Ok(None) };
    let actor = token.actor();
    app.rate_limit.count(&actor.person.key())?;
    match token.may_read(scope_of(request)) {
        Ok(()) => Ok(Some(actor)),
        Err(refusal) => Err(authorize::refuse(app, &actor, "use_token", None, refusal).await.into()),
    }
}

/// Every service token, newest first, without its secret. For admins.
#[utoipa::path(get, path = "/api/v1/tokens", responses((status = 200, body = Vec<ServiceToken>)))]
async fn list_tokens(State(app): State<App>, Admin(permit): Admin) -> Result<Json<Vec<ServiceToken>>, Problem> {
    Ok(Json(app.db.service_tokens(&permit).await?))
}

/// Makes a read-only token. Only this answer has its secret. For admins.
#[utoipa::path(post, path = "/api/v1/tokens", request_body = NewToken, responses((status = 201, body = CreatedToken)))]
async fn create_token(
    State(app): State<App>,
    Admin(permit): Admin,
    Json(asked): Json<NewToken>,
) -> Result<(StatusCode, Json<CreatedToken>), Problem> {
    Ok((StatusCode::CREATED, Json(service_tokens::create(&app.db, &permit, asked).await??)))
}

/// Deletes a token. For admins.
#[utoipa::path(post, path = "/api/v1/tokens/{token}/revoke", params(("token" = String, Path)), responses((status = 204)))]
async fn revoke_token(
    State(app): State<App>,
    Admin(permit): Admin,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    let revoked = service_tokens::revoke(&app.db, &permit, &id).await?;
    revoked.then_some(StatusCode::NO_CONTENT).ok_or_else(|| Problem::not_found("There is no such service token."))
}
