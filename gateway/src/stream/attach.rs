//! One attempt to attach to the debug container, and its bytes for as long as it lasts.

use std::time::Duration;

use bytes::Bytes;
use futures::{FutureExt, SinkExt, StreamExt};
use kube::api::AttachParams;
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;
use tokio_util::task::AbortOnDropHandle;
use tower_shared::session::Session;

use crate::{
    app::App,
    lease::{self, Lease},
};

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// A session goes on with the database away.
const LEASE_PATIENCE: Duration = Duration::from_secs(1);
/// Kubernetes puts the stream's number before each frame.
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const ERROR: u8 = 3;

pub enum News {
    Opened,
    Output(Bytes),
    Closed(Trouble),
    Superseded,
}

#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    #[error("the API server cannot be reached: {0}")]
    Unreachable(String),
    /// There is no such container, or no grant.
    #[error("the API server refused the attach: {0}")]
    Refused(String),
    #[error("the attach got no answer")]
    Unanswered,
    #[error("the attach ended: {0}")]
    Ended(String),
}

/// Detaches when dropped.
pub struct Attach {
    stdin: mpsc::UnboundedSender<Vec<Vec<u8>>>,
    news: mpsc::Receiver<News>,
    _task: AbortOnDropHandle<()>,
}

impl Attach {
    pub fn after(delay: Duration, app: &App, session: &Session, lease: &Lease) -> Self {
        let (stdin, lines) = mpsc::unbounded_channel();
        let (tell, news) = mpsc::channel(8);
        let (app, lease, target) = (app.clone(), lease.clone(), Target::of(session));
        let task = tokio::spawn(async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
                // The supervisor would refuse this gateway, whose tries could still spoil the new one's handshake.
                if app.db.is_shared_by_replicas()
                    && let Ok(Ok(false)) = tokio::time::timeout(LEASE_PATIENCE, lease::holds(&app, &lease)).await
                {
                    return drop(tell.send(News::Superseded).await);
                }
            }
            let Err(trouble) = carry(&app, target, lines, &tell).await;
            drop(tell.send(News::Closed(trouble)).await);
        });
        Self { stdin, news, _task: AbortOnDropHandle::new(task) }
    }

    /// Never blocks. What may be unconfirmed is bounded by the driver, which also replaces an attach that stalls.
    pub fn write(&self, lines: Vec<Vec<u8>>) {
        if !lines.is_empty() {
            drop(self.stdin.send(lines));
        }
    }

    pub async fn next(&mut self) -> News {
        self.news.recv().await.unwrap_or_else(|| News::Closed(ended("its task failed")))
    }
}

struct Target {
    cluster: String,
    namespace: String,
    pod: String,
    container: String,
}

impl Target {
    fn of(session: &Session) -> Self {
        let (pod, container) = session.debug.clone().map(|debug| (debug.pod, debug.container)).unwrap_or_default();
        Self { cluster: session.cluster.clone(), namespace: session.namespace.clone(), pod, container }
    }
}

/// Uses the socket itself, since kube's `AttachedProcess` copies each byte twice and stalls one way on the other.
async fn carry(
    app: &App,
    target: Target,
    mut lines: mpsc::UnboundedReceiver<Vec<Vec<u8>>>,
    tell: &mpsc::Sender<News>,
) -> Result<std::convert::Infallible, Trouble> {
    let client = app.clusters.get(&target.cluster).map_err(|problem| Trouble::Refused(problem.detail))?.client();
    let params = AttachParams::default().container(target.container).stdin(true).stdout(true).stderr(false);
    let pods = kube::core::Request::new(format!("/api/v1/namespaces/{}/pods", target.namespace));
    let request = pods.attach(&target.pod, &params).map_err(|error| Trouble::Refused(error.to_string()))?;
    let connection = match tokio::time::timeout(CONNECT_PATIENCE, client.connect(request)).await {
        Ok(Ok(connection)) => connection,
        Ok(Err(kube::Error::Api(status))) => {
            return Err(match status.code {
                400 | 403 | 404 => Trouble::Refused(status.message),
                500 => Trouble::Ended(status.message),
                _ => Trouble::Unreachable(status.message),
            });
        }
        Ok(Err(error)) => return Err(Trouble::Unreachable(error.to_string())),
        Err(_) => return Err(Trouble::Unreachable("it did not answer in time".into())),
    };
    tell.send(News::Opened).await.map_err(ended)?;
    let (mut sink, mut stream) = connection.into_stream().split();
    let writing = async {
        while let Some(lines) = lines.recv().await {
            for line in lines {
                sink.feed(Message::binary([&[STDIN], &line[..]].concat())).await.map_err(ended)?;
            }
            sink.flush().await.map_err(ended)?;
        }
        Ok::<_, Trouble>(())
    };
    let reading = async {
        while let Some(message) = stream.next().await {
            let Message::Binary(frame) = message.map_err(ended)? else { continue };
            match &frame[..] {
                [STDOUT, _, ..] => tell.send(News::Output(frame.slice(1..))).await.map_err(ended)?,
                [ERROR, status @ ..] if !status.is_empty() => return Err(ended(String::from_utf8_lossy(status))),
                _ => {}
            }
        }
        Err(ended("the API server closed it"))
    };
    // Only reading ends the attach: after a write has failed, the last reports may be still unread.
    let writing = writing.map(Ok);
    tokio::try_join!(reading, writing).map(|(never, _)| never)
}

fn ended(cause: impl ToString) -> Trouble {
    Trouble::Ended(cause.to_string())
}
