//! Breaks off every streamed answer, such as a followed log or a download, when the caller's sign-in ends.

use axum::{
    body::{Body, HttpBody},
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use futures::{StreamExt, stream};

use super::auth::sign_in_of;
use crate::app::App;

pub async fn end_streams(State(app): State<App>, request: Request, next: Next) -> Response {
    let sign_in = sign_in_of(&app, request.headers());
    let response = next.run(request).await;
    if sign_in.is_none() || response.body().size_hint().exact().is_some() {
        return response;
    }
    let ended = Box::pin(app.open_sign_ins.ended(sign_in));
    response.map(|body| {
        // An error breaks the connection off, so a part never passes for the whole.
        Body::from_stream(stream::try_unfold((body.into_data_stream(), ended), |(mut pieces, mut ended)| async {
            let piece = tokio::select! {
                biased;
                () = &mut ended => return Err(axum::Error::new("the sign-in has ended")),
                piece = pieces.next() => piece.transpose()?,
            };
            Ok(piece.map(|piece| (piece, (pieces, ended))))
        }))
    })
}
