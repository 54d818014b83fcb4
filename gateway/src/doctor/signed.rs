//! Gathers what the doctor needs to judge a cluster's signed approvals.

use tower_shared::{
    approvers::Approver,
    health::{
        Diagnosis, Finding,
        signed::{self, Facts},
    },
};

use crate::{app::App, kube::Cluster};

/// A cluster that is unreachable has that as its finding already.
pub(super) async fn diagnose(app: &App, cluster: &Cluster) -> Vec<Finding> {
    let area = format!("Cluster {}", cluster.name);
    let read = async {
        cluster.check_reachable()?;
        let list = cluster.signed_approvals().await?;
        let environments = if list.namespaces.is_empty() { Vec::new() } else { cluster.environments().await? };
        Ok::<_, crate::kube::Error>((list, environments))
    };
    let (list, environments) = match read.await {
        Ok(read) => read,
        Err(error @ crate::kube::Error::Unsuitable(_)) => {
            let failure = Diagnosis::failure(error.to_string(), "Install the policies chart of this release again.");
            return vec![failure.of(&area, "Signed approvals")];
        }
        Err(_) => return Vec::new(),
    };
    let origin = &app.config.public_url.origin().ascii_serialization();
    let has_valid_key = |approver: &Approver| approver.passkey().check_key().is_ok();
    let facts = Facts { list: &list, cluster: &cluster.name, environments: &environments, origin, has_valid_key };
    signed::diagnose(&facts).into_iter().map(|(check, diagnosis)| diagnosis.of(&area, check)).collect()
}
