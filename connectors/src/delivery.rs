//! How a notification channel's answer is judged.

use std::time::{Duration, SystemTime};

use reqwest::{RequestBuilder, StatusCode};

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

/// `Ok` for any 2xx. Only a failed connection, 429 and 5xx are worth another try.
pub(crate) async fn post(request: RequestBuilder, max_reply_bytes: usize) -> Result<Reply, Undelivered> {
    let reply = match http::send(request, max_reply_bytes).await {
        Ok(reply) => reply,
        Err(error) => return Err(Undelivered::ForNow { detail: error.to_string(), retry_after: None }),
    };
    if reply.status.is_success() {
        Ok(reply)
    } else if reply.status == StatusCode::TOO_MANY_REQUESTS || reply.status.is_server_error() {
        Err(Undelivered::ForNow { detail: reply.summary(), retry_after: reply.retry_after(SystemTime::now()) })
    } else {
        Err(Undelivered::ForGood(reply.summary()))
    }
}
