//! Opens the attach to a session's debug container.

use std::time::Duration;

use kube::{api::AttachParams, client::Connection};
use tower_shared::session::DebugTarget;

use super::Cluster;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Why there is no attach.
#[derive(Debug, thiserror::Error)]
pub enum AttachError {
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

impl Cluster {
    /// Gives the socket itself, since kube's `AttachedProcess` copies each byte twice and stalls one way on the other.
    pub async fn attach(&self, namespace: &str, target: &DebugTarget) -> Result<Connection, AttachError> {
        let params = AttachParams::default().container(&target.container).stdin(true).stdout(true).stderr(false);
        let pods = kube::core::Request::new(format!("/api/v1/namespaces/{namespace}/pods"));
        let request = pods.attach(&target.pod, &params).map_err(|error| AttachError::Refused(error.to_string()))?;
        match tokio::time::timeout(CONNECT_TIMEOUT, self.client.connect(request)).await {
            Ok(Ok(connection)) => Ok(connection),
            Ok(Err(kube::Error::Api(status))) => Err(match status.code {
                400 | 403 | 404 => AttachError::Refused(status.message),
                500 => AttachError::Ended(status.message),
                _ => AttachError::Unreachable(status.message),
            }),
            Ok(Err(error)) => Err(AttachError::Unreachable(error.to_string())),
            Err(_) => Err(AttachError::Unreachable("it did not answer in time".into())),
        }
    }
}
