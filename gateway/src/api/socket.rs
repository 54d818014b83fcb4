//! One browser's socket. Reading and writing go on side by side, so a key never waits behind output.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use axum::{
    extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code},
    response::Response,
};
use bytes::Bytes;
use futures::{
    SinkExt, StreamExt,
    future::BoxFuture,
    stream::{SplitSink, SplitStream},
};
use tokio::{sync::mpsc, time::timeout};
use tower_shared::terminal::{Frame, FromBrowser, FromGateway, MAX_FRAME_BYTES, PROTOCOL, Role, Size, Viewer};

use crate::{
    db::Bearer,
    terminal::{ViewerEvent, ViewerSender},
};

/// Keeps proxies from closing a quiet socket, and makes a living browser say something.
const PING_INTERVAL: Duration = Duration::from_secs(5);
/// A browser that says nothing, or takes nothing, for this long is gone.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
const READ_BUFFER_BYTES: usize = 8 * 1024;
const SIGNED_OUT: &str = "Your sign-in has ended.";

pub fn serve(
    upgrade: WebSocketUpgrade,
    task: ViewerSender,
    bearer: Bearer,
    signed_out: BoxFuture<'static, ()>,
) -> Response {
    let upgrade = upgrade.protocols([PROTOCOL]).read_buffer_size(READ_BUFFER_BYTES);
    // Twice the limit is read, so that a frame a little too large is answered with the reason.
    let upgrade = upgrade.max_frame_size(2 * MAX_FRAME_BYTES).max_message_size(2 * MAX_FRAME_BYTES);
    upgrade.on_upgrade(move |socket| handle_socket(socket, task, bearer, signed_out))
}

async fn handle_socket(socket: WebSocket, task: ViewerSender, bearer: Bearer, signed_out: BoxFuture<'static, ()>) {
    let (mut sink, mut stream) = socket.split();
    let (id, written) = (rand::random(), AtomicU64::new(0));
    let (outbox, frames) = mpsc::unbounded_channel();
    let deliver = Box::new(move |frame| drop(outbox.send(frame)));
    drop(
        task.send(ViewerEvent::Join(Viewer { id, role: bearer.role, name: bearer.person.name.clone(), deliver })).await,
    );
    let last = tokio::select! {
        () = signed_out => Some((Some(FromGateway::Refused { message: SIGNED_OUT.into() }), close_code::POLICY)),
        code = write(&mut sink, frames, &written) => code.map(|code| (None, code)),
        broken_rule = read(&mut stream, &task, id, &bearer, &written) => {
            broken_rule.map(|message| (Some(FromGateway::Refused { message }), close_code::POLICY))
        }
    };
    drop(task.send(ViewerEvent::Leave(id)).await);
    let close = async {
        if let Some((message, code)) = last {
            if let Some(message) = message {
                sink.feed(text(&message)).await?;
            }
            sink.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await?;
            // Closing on unread bytes would reset the connection, and could cost the browser its last messages.
            while let Some(Ok(_)) = stream.next().await {}
        }
        sink.close().await
    };
    drop(timeout(CLOSE_TIMEOUT, close).await);
}

/// Ends with the code to close with, unless the browser is gone.
async fn write(
    sink: &mut SplitSink<WebSocket, Message>,
    mut frames: mpsc::UnboundedReceiver<Frame>,
    written: &AtomicU64,
) -> Option<u16> {
    let mut pings = tokio::time::interval_at(tokio::time::Instant::now() + PING_INTERVAL, PING_INTERVAL);
    let mut code = close_code::RESTART;
    loop {
        let frame = tokio::select! {
            frame = frames.recv() => match frame {
                Some(frame) => Some(frame),
                None => return Some(code),
            },
            _ = pings.tick() => None,
        };
        let message = match frame {
            None => Message::Ping(Bytes::new()),
            Some(Frame::Output(bytes)) => {
                written.fetch_add(bytes.len() as u64, Relaxed);
                Message::binary(bytes)
            }
            Some(Frame::Control(message)) => {
                match message {
                    FromGateway::Ended { .. } | FromGateway::Replaced => code = close_code::NORMAL,
                    FromGateway::Refused { .. } => code = close_code::POLICY,
                    _ => {}
                }
                text(&message)
            }
        };
        timeout(SILENCE_TIMEOUT, sink.send(message)).await.ok()?.ok()?;
    }
}

/// Ends with the rule that the browser broke, unless it is gone.
async fn read(
    stream: &mut SplitStream<WebSocket>,
    task: &ViewerSender,
    id: u64,
    bearer: &Bearer,
    written: &AtomicU64,
) -> Option<String> {
    loop {
        let event = match timeout(SILENCE_TIMEOUT, stream.next()).await.ok()??.ok()? {
            Message::Binary(_) if bearer.role == Role::Watcher => return Some("A watcher cannot type.".into()),
            Message::Binary(bytes) if bytes.len() > MAX_FRAME_BYTES => {
                return Some("A frame may hold 64 KiB at most.".into());
            }
            Message::Binary(bytes) if !bytes.is_empty() => ViewerEvent::Input(id, bytes),
            Message::Text(text) => match serde_json::from_str(&text) {
                // Only what has left counts, or a browser could make the queue grow by acknowledging ahead.
                Ok(FromBrowser::Ack { bytes }) => ViewerEvent::Ack(id, written.load(Relaxed).min(bytes)),
                Ok(FromBrowser::Resize { cols, rows }) => match Size::new(cols, rows) {
                    Some(size) => ViewerEvent::Resize(id, size),
                    None => return Some(format!("cols and rows must be 1 to {}.", Size::MAX)),
                },
                Ok(FromBrowser::PostponeIdle) => ViewerEvent::PostponeIdle(id, bearer.client),
                Err(error) => {
                    return Some(format!(
                        "A text frame must be a resize or an ack, or postpone_idle, in JSON: {error}."
                    ));
                }
            },
            Message::Close(_) => return None,
            Message::Binary(_) | Message::Ping(_) | Message::Pong(_) => continue,
        };
        // A closed channel is no reason to go: the session's last messages are still to be written.
        drop(task.send(event).await);
    }
}

fn text(message: &FromGateway) -> Message {
    Message::text(serde_json::to_string(message).unwrap_or_default())
}
