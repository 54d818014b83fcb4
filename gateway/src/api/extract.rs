//! Bodies and queries whose errors name the field.

use std::time::Duration;

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use serde::{Serialize, de::DeserializeOwned};

use super::problem::Problem;

const MAX_BODY_BYTES: usize = 64 * 1024;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// A JSON body. An empty one counts as `{}`.
#[derive(Clone)]
pub struct Json<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let body = tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(request.into_body(), MAX_BODY_BYTES))
            .await
            .map_err(|_| Problem::new(StatusCode::REQUEST_TIMEOUT, "The body did not arrive within 10 seconds."))?
            .map_err(|_| Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "The body must be at most 64 KiB."))?;
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body).trim_ascii();
        let value: serde_json::Value = serde_json::from_slice(if body.is_empty() { b"{}" } else { body })
            .map_err(|error| Problem::bad_request(format!("The body is not JSON: {error}.")))?;
        if !value.is_object() {
            return Err(Problem::bad_request("The body must be a JSON object."));
        }
        serde_path_to_error::deserialize(value).map(Self).map_err(|error| {
            let problem = error.inner().to_string();
            match problem.strip_prefix("missing field `") {
                Some(field) => Problem::invalid(field.trim_end_matches('`'), "is required"),
                None => Problem::invalid(&error.path().to_string(), problem),
            }
        })
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|rejection| Problem::bad_request(rejection.body_text()))
    }
}
