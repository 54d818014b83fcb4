//! Accepts connections, within the limits on their number and on the size and pace of their headers.

use std::{net::SocketAddr, time::Duration};

use axum::{Extension, Router, extract::ConnectInfo};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use prometheus_client::metrics::gauge::Gauge;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::{io::InspectReader, task::TaskTracker};

use crate::app::App;

/// Also how long an idle connection is kept. A proxy must be the one to close it, and Google's keeps one for 600 s.
const HEADER_TIMEOUT: Duration = Duration::from_secs(620);
const MAX_HEADER_BYTES: usize = 128 * 1024;
const FULL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n\
    content-type: application/problem+json\r\n\r\n\
    {\"type\":\"about:blank\",\"title\":\"Service Unavailable\",\"status\":503,\"detail\":\"Too many connections.\"}";

/// Serves until shutdown, then lets the requests that have begun finish.
pub async fn listen(app: App, listener: TcpListener) {
    let router = super::router(app.clone());
    let connections = TaskTracker::new();
    while let Some(accepted) = app.shutdown.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) if app.metrics.connections.get() >= app.config.limits.connections.get().into() => {
                // Straight to the socket: a connection that is over the limit gets no task.
                drop(stream.into_std().and_then(|mut stream| std::io::Write::write(&mut stream, FULL)));
            }
            Ok((stream, peer)) => {
                let slot = ConnectionSlot::take(&app.metrics.connections);
                connections.spawn(serve(app.clone(), router.clone(), stream, peer, slot));
            }
            Err(error) => {
                tracing::warn!(%error, "could not accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn serve(app: App, router: Router, stream: TcpStream, peer: SocketAddr, slot: ConnectionSlot) {
    // A keystroke must not wait for the next one.
    drop(stream.set_nodelay(true));
    // The stream owns its slot, because after an upgrade to WebSocket it outlives this task.
    let stream = InspectReader::new(stream, move |_| {
        let _ = &slot;
    });
    let service = TowerToHyperService::new(tower::Layer::layer(&Extension(ConnectInfo(peer)), router));
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MAX_HEADER_BYTES);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
    if app.shutdown.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        drop(connection.await);
    }
}

/// Counts one open connection.
struct ConnectionSlot(Gauge);

impl ConnectionSlot {
    fn take(open: &Gauge) -> Self {
        open.inc();
        Self(open.clone())
    }
}

impl Drop for ConnectionSlot {
    fn drop(&mut self) {
        self.0.dec();
    }
}
