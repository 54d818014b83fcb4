//! The terminal's WebSocket, opened again whenever it is lost.

use std::time::{Duration, Instant};

use anyhow::anyhow;
use futures::{SinkExt, StreamExt};
use serde_json::json;
use tokio::{sync::mpsc, time::timeout};
use tokio_tungstenite::tungstenite::Message;
use tower_rules::terminal::{FromBrowser, FromGateway, MAX_FRAME_BYTES, PROTOCOL, TICKET_PREFIX, Ticket};

use super::{Event, Events};
use crate::api::{Api, Failure, Socket, back_off};

/// The gateway pings every 5 s.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(20);
/// A session ends after two minutes without its requester, or without a gateway.
const GIVE_UP_AFTER: Duration = Duration::from_secs(180);

/// Writes to one socket. What is sent after its loss is dropped.
pub struct Sender(mpsc::UnboundedSender<Message>);

impl Sender {
    pub fn control(&self, message: FromBrowser) {
        drop(self.0.send(Message::text(json!(message).to_string())));
    }

    pub fn keys(&self, bytes: &[u8]) {
        bytes.chunks(MAX_FRAME_BYTES).for_each(|frame| drop(self.0.send(Message::binary(frame.to_vec()))));
    }
}

/// Ends after the session's last message, or with [`Event::Failed`].
pub async fn keep_open(api: Api, id: String, events: Events) {
    let (mut failures, mut failing_since, mut was_open) = (0, None, false);
    let last = loop {
        match open(&api, &id).await {
            Ok(socket) => match serve(socket, &events).await {
                Some(last) => break Event::Control(last),
                None => (failures, failing_since, was_open) = (0, None, true),
            },
            Err(failure) if failure.is_conflict() => break ending(&api, &id, failure).await,
            Err(failure) if failure.is_signed_out() => {
                break Event::Failed(anyhow!("{failure} Then run `kubectl tower attach {id}`."));
            }
            Err(failure) => {
                // While the gateway restarts, a proxy in front of it may answer with any status.
                if !(failure.is_transient() || was_open && failure.is_foreign) {
                    break Event::Failed(failure.into());
                }
                if failing_since.get_or_insert_with(Instant::now).elapsed() > GIVE_UP_AFTER {
                    break Event::Failed(anyhow!("{failure} Then run `kubectl tower attach {id}`."));
                }
                failures += 1;
            }
        }
        drop(events.send(Event::Lost));
        back_off(failures).await;
    };
    drop(events.send(last));
}

async fn open(api: &Api, id: &str) -> Result<Socket, Failure> {
    let Ticket { ticket } = api.post(&format!("sessions/{id}/ticket"), &json!({})).await?;
    api.socket(&format!("sessions/{id}/terminal"), Some(format!("{PROTOCOL}, {TICKET_PREFIX}{ticket}"))).await
}

/// The session ended while no socket was open, so its record says how.
async fn ending(api: &Api, id: &str, refusal: Failure) -> Event {
    match api.session(id).await.map(|view| (view.session.end_reason, view.session.end_detail)) {
        Ok((Some(reason), detail)) => Event::Control(FromGateway::Ended { reason, detail }),
        _ => Event::Failed(refusal.into()),
    }
}

/// Gives the gateway's last message, or nothing if the socket was lost. A key never waits behind output.
async fn serve(socket: Socket, events: &Events) -> Option<FromGateway> {
    let ((mut sink, mut stream), (sender, mut outbox)) = (socket.split(), mpsc::unbounded_channel());
    drop(events.send(Event::Opened(Sender(sender))));
    let write = async {
        while let Some(message) = outbox.recv().await
            && sink.send(message).await.is_ok()
        {}
        // The last messages may still be there to read.
        std::future::pending().await
    };
    let read = async {
        loop {
            let event = match timeout(SILENCE_TIMEOUT, stream.next()).await.ok()??.ok()? {
                Message::Binary(bytes) => Event::Output(bytes.into()),
                Message::Text(text) => match serde_json::from_str(&text) {
                    Ok(last @ (FromGateway::Ended { .. } | FromGateway::Replaced | FromGateway::Refused { .. })) => {
                        return Some(last);
                    }
                    Ok(message) => Event::Control(message),
                    // A newer gateway may say things that this client does not know.
                    Err(_) => continue,
                },
                Message::Close(_) => return None,
                _ => continue,
            };
            events.send(event).ok()?;
        }
    };
    tokio::select! {
        last = read => last,
        never = write => never,
    }
}
