//! One attempt to attach to the debug container, and its bytes for as long as it lasts.

use std::time::Duration;

use bytes::Bytes;
use futures::{FutureExt, SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;
use tokio_util::task::AbortOnDropHandle;
use tower_shared::session::{DebugTarget, Session};

use super::Context;
use crate::{db, kube::AttachError};

/// A session goes on while the database is unreachable.
const LEASE_CHECK_TIMEOUT: Duration = Duration::from_secs(1);
/// Kubernetes puts the stream's number before each frame.
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const ERROR: u8 = 3;

pub enum AttachEvent {
    Opened,
    Output(Bytes),
    Closed(AttachError),
    LeaseLost,
}

/// Detaches when dropped.
pub struct Attach {
    stdin: mpsc::UnboundedSender<Vec<Vec<u8>>>,
    events: mpsc::Receiver<AttachEvent>,
    _task: AbortOnDropHandle<()>,
}

impl Attach {
    /// Begins to attach once `delay` has passed.
    pub fn after(delay: Duration, context: &Context, session: &Session) -> Self {
        let (stdin, lines) = mpsc::unbounded_channel();
        let (sender, events) = mpsc::channel(8);
        let (context, namespace, target) = (context.clone(), session.namespace.clone(), session.debug.clone());
        let task = tokio::spawn(async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
                // The supervisor would refuse this gateway, whose tries could still spoil the new one's handshake.
                if context.db.is_shared_by_replicas()
                    && let Ok(Err(db::Error::LeaseLost)) =
                        tokio::time::timeout(LEASE_CHECK_TIMEOUT, context.db.check_lease(&context.lease)).await
                {
                    return drop(sender.send(AttachEvent::LeaseLost).await);
                }
            }
            let Err(error) = forward(&context, &namespace, target, lines, &sender).await;
            drop(sender.send(AttachEvent::Closed(error)).await);
        });
        Self { stdin, events, _task: AbortOnDropHandle::new(task) }
    }

    /// Never blocks. What may be unconfirmed is bounded by the driver, which also replaces an attach that stalls.
    pub fn write(&self, lines: Vec<Vec<u8>>) {
        if !lines.is_empty() {
            drop(self.stdin.send(lines));
        }
    }

    pub async fn next(&mut self) -> AttachEvent {
        self.events.recv().await.unwrap_or_else(|| AttachEvent::Closed(ended("its task failed")))
    }
}

/// Attaches, and then passes bytes both ways until the attach ends.
async fn forward(
    context: &Context,
    namespace: &str,
    target: Option<DebugTarget>,
    mut lines: mpsc::UnboundedReceiver<Vec<Vec<u8>>>,
    sender: &mpsc::Sender<AttachEvent>,
) -> Result<std::convert::Infallible, AttachError> {
    let target = target.ok_or_else(|| AttachError::Refused("the session has no debug container".into()))?;
    let connection = context.cluster.attach(namespace, &target).await?;
    sender.send(AttachEvent::Opened).await.map_err(ended)?;
    let (mut sink, mut stream) = connection.into_stream().split();
    let writing = async {
        while let Some(lines) = lines.recv().await {
            for line in lines {
                sink.feed(Message::binary([&[STDIN], &line[..]].concat())).await.map_err(ended)?;
            }
            sink.flush().await.map_err(ended)?;
        }
        Ok::<_, AttachError>(())
    };
    let reading = async {
        while let Some(message) = stream.next().await {
            let Message::Binary(frame) = message.map_err(ended)? else { continue };
            match &frame[..] {
                [STDOUT, _, ..] => sender.send(AttachEvent::Output(frame.slice(1..))).await.map_err(ended)?,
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

fn ended(cause: impl ToString) -> AttachError {
    AttachError::Ended(cause.to_string())
}
