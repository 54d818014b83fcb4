//! A browser's end of a session's terminal socket.

use futures::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use super::{Client, TIMEOUT, includes, text};

pub struct Terminal {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    /// All the output that has been read from the socket.
    pub output: String,
}

impl Terminal {
    /// The requester's terminal.
    pub async fn open(client: &Client, id: &str) -> Self {
        Self::connect(client, id, "ticket").await
    }

    pub async fn watch(client: &Client, id: &str) -> Self {
        Self::connect(client, id, "watch").await
    }

    async fn connect(client: &Client, id: &str, route: &str) -> Self {
        let protocols = format!("tower.v1, ticket.{}", text(&client.step(id, route).await["ticket"]));
        let url = format!("{}/api/v1/sessions/{id}/terminal", client.url.replace("http:", "ws:"));
        let mut request = url.into_client_request().unwrap();
        request.headers_mut().insert("sec-websocket-protocol", protocols.parse().unwrap());
        let (socket, _) = tokio_tungstenite::connect_async(request).await.unwrap();
        let mut terminal = Self { socket, output: String::new() };
        terminal.wait_for_message(serde_json::json!({ "type": "hello" })).await;
        terminal
    }

    pub async fn send(&mut self, message: Value) {
        self.socket.send(Message::text(message.to_string())).await.unwrap();
    }

    /// Types, and waits for the echo.
    pub async fn type_text(&mut self, keys: &str) {
        self.socket.send(Message::binary(keys.to_owned())).await.unwrap();
        self.wait_for_output(keys).await;
    }

    pub async fn wait_for_output(&mut self, expected: &str) {
        while !self.output.contains(expected) {
            self.read(expected).await;
        }
    }

    /// Reads up to the next control message that includes `expected`.
    pub async fn wait_for_message(&mut self, expected: Value) -> Value {
        self.wait_until(&expected.to_string(), |message| includes(message, &expected)).await
    }

    pub async fn wait_until(&mut self, awaited: &str, condition: impl Fn(&Value) -> bool) -> Value {
        let reading = async {
            loop {
                if let Some(message) = self.read(awaited).await.filter(&condition) {
                    return message;
                }
            }
        };
        tokio::time::timeout(TIMEOUT, reading).await.unwrap_or_else(|_| panic!("timed out waiting for {awaited}"))
    }

    /// Reads up to the next frame that is not a ping, and gives it if it is a control message.
    async fn read(&mut self, awaited: &str) -> Option<Value> {
        let deadline = tokio::time::Instant::now() + TIMEOUT;
        loop {
            match tokio::time::timeout_at(deadline, self.socket.next()).await {
                Ok(Some(Ok(Message::Text(message)))) => return Some(serde_json::from_str(&message).unwrap()),
                Ok(Some(Ok(Message::Binary(bytes)))) => {
                    self.output.push_str(str::from_utf8(&bytes).unwrap());
                    return None;
                }
                Ok(Some(Ok(Message::Ping(_)))) => {}
                other => panic!("got {other:?} while waiting for {awaited}, after {:?}", self.output),
            }
        }
    }
}
