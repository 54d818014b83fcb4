//! What can go wrong in a cluster, in words for the person who is waiting.

use std::time::Duration;

use tower_shared::refusal::Refusal;

const CALL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("Tower could not reach the cluster to {action}: {cause}.")]
    Unreachable { action: &'static str, cause: String },
    #[error("The cluster did not let Tower {action}: {message}.")]
    Refused { action: &'static str, code: u16, message: String },
    #[error("This cluster does not let Tower read logs: its policies chart has `logs: false`, or needs an upgrade.")]
    LogsOff,
    #[error("The cluster {0} does not answer.")]
    Silent(String),
    #[error("{0}")]
    NotFound(String),
    /// What is in the cluster is not what the session may use.
    #[error("{0}")]
    Unsuitable(String),
}

impl Error {
    /// Whether the same call may work in a moment.
    pub fn is_transient(&self) -> bool {
        matches!(self, Error::Unreachable { .. } | Error::Silent(_) | Error::Refused { code: 408 | 429 | 500.., .. })
    }

    /// The object exists already, or is no longer the one that was meant.
    pub(super) fn is_conflict(&self) -> bool {
        matches!(self, Error::Refused { code: 409, .. })
    }

    /// RBAC's refusal. Admission control answers 403 too, in other words.
    pub(super) fn is_for_lack_of_rights(&self) -> bool {
        matches!(self, Error::Refused { code: 403, message, .. } if message.contains("is forbidden: User \""))
    }
}

/// Makes one call to the API server. `action` follows "Tower could not".
pub(super) async fn call<T>(action: &'static str, request: impl Future<Output = kube::Result<T>>) -> Result<T, Error> {
    // Boxed, because these futures are large and callers hold several at once.
    match tokio::time::timeout(CALL_TIMEOUT, Box::pin(request)).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(kube::Error::Api(status))) => Err(Error::Refused {
            action,
            code: status.code,
            message: status.message.trim().trim_end_matches('.').into(),
        }),
        Ok(Err(error)) => Err(Error::Unreachable { action, cause: anyhow::Error::new(error).root_cause().to_string() }),
        Err(_) => Err(Error::Unreachable { action, cause: format!("no answer in {} seconds", CALL_TIMEOUT.as_secs()) }),
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Error::Unsuitable(refusal.to_string())
    }
}
