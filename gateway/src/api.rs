//! HTTP: every route, and what they have in common. No other module knows a path or a status code.

mod address;
mod apps;
mod assets;
mod audit;
mod auth;
mod cli_logins;
mod download;
mod events;
mod export;
mod extract;
mod guard;
mod health;
mod history;
mod inbox;
mod listen;
mod logs;
mod passkeys;
mod people;
mod probes;
mod problem;
mod recordings;
mod refused_sign_in;
mod relay;
mod service_tokens;
mod sessions;
mod sign_out;
mod socket;
mod tagged;
mod terminal;

use axum::{
    Router,
    extract::Request,
    http::StatusCode,
    middleware,
    response::{IntoResponse, Response},
    routing::get,
};
use extract::Json;
pub(crate) use listen::listen;
use problem::Problem;
use tower_shared::api::ProblemDetails;
use utoipa::{OpenApi, openapi};
use utoipa_axum::router::OpenApiRouter;

use crate::app::App;

/// Every route needs the sign-in cookie or the token of `kubectl tower`; the audit log and the history also take a service token.
/// Every error is a `ProblemDetails`, as `application/problem+json`.
#[derive(OpenApi)]
#[openapi(info(title = "Tower"), components(schemas(ProblemDetails)))]
struct Api;

pub fn router(app: App) -> Router {
    let (api, mut document) = [
        auth::routes(),
        cli_logins::routes(),
        people::routes(),
        passkeys::routes(),
        service_tokens::routes(),
        apps::routes(),
        sessions::routes(),
        events::routes(),
        terminal::routes(),
        logs::routes(),
        download::routes(),
        recordings::routes(),
        audit::routes(),
        inbox::routes(),
        history::routes(),
        health::routes(),
    ]
    .into_iter()
    .fold(OpenApiRouter::with_openapi(Api::openapi()), OpenApiRouter::merge)
    .split_for_parts();
    describe_responses(&mut document);
    api.route_layer(middleware::from_fn_with_state(app.clone(), sign_out::end_streams))
        .route("/api/v1/openapi.json", get(Json(document)))
        .merge(probes::routes())
        .method_not_allowed_fallback(Problem::new(StatusCode::METHOD_NOT_ALLOWED, "This route has no such method."))
        .fallback(page_or_not_found)
        .layer(middleware::from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}

/// Names each response after its status, since OpenAPI requires a description.
fn describe_responses(document: &mut openapi::OpenApi) {
    let operations = document.paths.paths.values_mut().flat_map(|path| path.get.iter_mut().chain(&mut path.post));
    for (status, response) in operations.flat_map(|operation| &mut operation.responses.responses) {
        if let (Ok(status), openapi::RefOr::T(response)) = (status.parse::<StatusCode>(), response) {
            response.description = status.canonical_reason().unwrap_or_default().into();
        }
    }
}

async fn page_or_not_found(request: Request) -> Response {
    if request.uri().path().starts_with("/api/") {
        return Problem::not_found("There is no such route.").into_response();
    }
    assets::serve(request).await
}
