//! How a notification channel's answer is judged.

use std::time::{Duration, SystemTime};

use reqwest::RequestBuilder;

use crate::http::{self, Reply};

#[derive(Debug, thiserror::Error)]
pub enum Undelivered {
    /// The channel is away or busy, so the same message may get through later.
    #[error("{detail}")]
    ForNow { detail: String, retry_after: Option<Duration> },
    /// The channel refused, and would again.
    #[error("{0}")]
    ForGood(String),
}

/// `Ok` for any 2xx, whatever its body: a message that was taken must not be sent again.
pub(crate) async fn post(request: RequestBuilder, max_reply_bytes: usize) -> Result<Reply, Undelivered> {
    let reply = match http::exchange(request, max_reply_bytes).await {
        Ok((head, body)) => Reply { body: body.unwrap_or_default(), ..head },
        Err(error) => return Err(Undelivered::ForNow { detail: error.to_string(), retry_after: None }),
    };
    if reply.status.is_success() {
        Ok(reply)
    } else if reply.is_transient() {
        Err(Undelivered::ForNow { detail: reply.summary(), retry_after: reply.retry_after(SystemTime::now()) })
    } else {
        Err(Undelivered::ForGood(reply.summary()))
    }
}

#[cfg(test)]
mod tests {
    use axum::{Router, extract::Path, http::StatusCode, routing};

    use super::*;

    #[tokio::test]
    async fn the_status_decides_even_when_the_body_is_too_large() {
        let answer = async |Path(status)| (StatusCode::from_u16(status).unwrap(), "x".repeat(100));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(
            async move { axum::serve(listener, Router::new().route("/{status}", routing::post(answer))).await },
        );
        let client = http::client(Duration::from_secs(60), None).unwrap();
        let outcome = async |status: u16| post(client.post(format!("http://{address}/{status}")), 10).await;
        assert!(outcome(200).await.is_ok());
        assert!(matches!(outcome(408).await, Err(Undelivered::ForNow { .. })));
        assert!(matches!(outcome(404).await, Err(Undelivered::ForGood(_))));
    }
}
