//! The list of signed namespaces and approvers, for pages. A step reads it afresh instead.

use std::{sync::Arc, time::Duration};

use tower_shared::approvers::SignedApprovals;

use super::Cluster;

const MAX_AGE: Duration = Duration::from_secs(10);
/// A page does not wait longer for a slow cluster.
const TIMEOUT: Duration = Duration::from_secs(2);

pub(super) type Cache = crate::cache::Cache<Option<Arc<SignedApprovals>>>;

impl Cluster {
    /// As it was a moment ago, or when the cluster last answered. `None` if it never has.
    pub async fn recent_approvers(&self) -> Option<Arc<SignedApprovals>> {
        let read = async {
            self.check_reachable().ok()?;
            tokio::time::timeout(TIMEOUT, self.signed_approvals()).await.ok()?.ok().map(Arc::new)
        };
        let read = async { read.await.or_else(|| self.known_approvers()) };
        self.approvers.get(|list, age| list.is_some() && age < MAX_AGE, read).await
    }

    /// As it was last read.
    pub fn known_approvers(&self) -> Option<Arc<SignedApprovals>> {
        self.approvers.latest()?.1
    }
}
