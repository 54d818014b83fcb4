//! Large answers carry an `ETag`, so that a page which has the latest one costs no body.

use axum::{
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use tower_shared::evidence::Digest;

/// 304 if the request names `digest`, and else the JSON that `body` then makes.
pub async fn json(request: &HeaderMap, digest: Digest, body: impl Future<Output = Bytes>) -> Response {
    let tag = format!("\"{digest}\"");
    let mut held = request.get_all(header::IF_NONE_MATCH).iter().filter_map(|line| line.to_str().ok());
    // A proxy that compresses puts `W/` before the tag.
    if held.any(|line| line.contains(&tag)) {
        return (StatusCode::NOT_MODIFIED, [(header::ETAG, tag)]).into_response();
    }
    ([(header::ETAG, tag), (header::CONTENT_TYPE, "application/json".into())], body.await).into_response()
}
