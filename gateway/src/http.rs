//! The router, and what every route has in common.

mod events;
mod extract;
mod guard;
mod listen;
mod probes;

use axum::{
    Router,
    extract::Request,
    http::StatusCode,
    middleware,
    response::{IntoResponse, Response},
    routing::get,
};
pub use extract::{Json, Query};
pub use guard::RateLimit;
pub use listen::listen;
use tower_shared::api::ProblemDetails;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::{
    app::App, assets, audit, auth, directory, doctor, history, notify, problem::Problem, recording, sessions, stream,
};

/// Every route needs the sign-in cookie. Every error is a `ProblemDetails`, as `application/problem+json`.
#[derive(OpenApi)]
#[openapi(info(title = "Tower"), components(schemas(ProblemDetails)))]
struct Api;

pub fn router(app: App) -> Router {
    let (api, document) = [
        auth::routes(),
        directory::routes(),
        sessions::routes(),
        events::routes(),
        stream::routes(),
        recording::routes(),
        audit::routes(),
        notify::routes(),
        history::routes(),
        doctor::routes(),
    ]
    .into_iter()
    .fold(OpenApiRouter::with_openapi(Api::openapi()), OpenApiRouter::merge)
    .split_for_parts();
    api.route("/api/v1/openapi.json", get(Json(document)))
        .merge(probes::routes())
        .method_not_allowed_fallback(Problem::new(StatusCode::METHOD_NOT_ALLOWED, "This route has no such method."))
        .fallback(page_or_not_found)
        .layer(middleware::from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}

async fn page_or_not_found(request: Request) -> Response {
    if request.uri().path().starts_with("/api/") {
        return Problem::not_found("There is no such route.").into_response();
    }
    assets::serve(request).await
}
