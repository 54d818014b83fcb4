//! A page's end of the event stream.

use std::collections::BTreeSet;

use futures::StreamExt;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use super::{Client, TIMEOUT, items, text};

pub struct Tab(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Tab {
    /// Opens the stream, and takes its first frame.
    pub async fn open(client: &Client) -> Self {
        let mut request =
            format!("{}/api/v1/events", client.url.replace("http:", "ws:")).into_client_request().unwrap();
        request.headers_mut().insert("cookie", format!("tower={}", client.token).parse().unwrap());
        let mut tab = Self(tokio_tungstenite::connect_async(request).await.unwrap().0);
        assert_eq!(tab.next().await.unwrap()["topics"], json!(["*"]));
        tab
    }

    /// The next frame, or `None` once the gateway has closed the socket.
    pub async fn next(&mut self) -> Option<Value> {
        let read = async {
            loop {
                if let Message::Text(frame) = self.0.next().await?.ok()? {
                    return Some(serde_json::from_str::<Value>(&frame).unwrap());
                }
            }
        };
        let frame = tokio::time::timeout(TIMEOUT, read).await.expect("no frame came")?;
        assert!(frame["revision"].is_i64(), "{frame}");
        Some(frame)
    }

    /// Every topic that it hears, up to the frame that has `last` at this revision or a later one.
    pub async fn topics_until(&mut self, last: &str, revision: i64) -> BTreeSet<String> {
        let mut heard = BTreeSet::new();
        loop {
            let frame = self.next().await.expect("the socket closed");
            heard.extend(items(&frame["topics"]).map(|topic| text(topic).to_owned()));
            if items(&frame["topics"]).any(|topic| topic == last) && frame["revision"].as_i64() >= Some(revision) {
                return heard;
            }
        }
    }
}
