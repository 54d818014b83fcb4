//! Stand-ins for the services that the gateway calls. Each does what these tests need and no more.

mod bucket;
mod channel;
mod cluster;
mod provider;
mod supervisor;

pub use bucket::Bucket;
pub use channel::{BACKSTAGE_TOKEN, Channel, SLACK_PATH, WEBHOOK_SECRET};
pub use cluster::{Cluster, Reachability, pod};
pub use provider::Provider;
pub use supervisor::{DOWNLOAD_CHUNK, File, Supervisor};

/// A listener on a free port of loopback, and its URL.
async fn listen() -> (tokio::net::TcpListener, String) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

/// Serves until the test's runtime ends.
fn serve(listener: tokio::net::TcpListener, router: axum::Router) {
    use axum::serve::ListenerExt;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let router = router.layer(axum::extract::DefaultBodyLimit::disable());
    tokio::spawn(async { axum::serve(listener, router).await });
}

/// The first value of a query parameter.
fn parameter(uri: &axum::http::Uri, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(uri.query()?.as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
