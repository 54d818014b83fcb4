//! Removes this installation's grants and copies that no session accounts for.
//!
//! A call that timed out can still get through after its session has been cleaned up, and a restored database has
//! forgotten its latest sessions.

use k8s_openapi::api::{core::v1::Pod, rbac::v1::RoleBinding};
use kube::ResourceExt;
use tower_shared::{
    audit::{Draft, Severity},
    cleanup, names, plan,
    session::Session,
};

use super::{
    Error,
    cleanup::{delete_pod, is_terminating},
};
use crate::{app::App, kube::Cluster};

/// An orphan that cannot be removed does not keep the others. The first failure is returned.
pub async fn remove_orphans(app: &App, cluster: &Cluster) -> Result<(), Error> {
    let (copies, grants) = cluster.own_objects().await?;
    // Read after the lists: a session is in the database before anything of it is in a cluster.
    let sessions = app.db.sessions_in_progress().await?;
    let mut outcome = Ok(());
    for copy in copies.iter().filter(|copy| !is_terminating(copy)) {
        if let Some(id) = orphaned_by(copy, &sessions) {
            outcome = outcome.and(remove_copy(app, cluster, copy, id).await);
        }
    }
    for grant in &grants {
        if let Some(id) = orphaned_by(grant, &sessions) {
            outcome = outcome.and(remove_grant(app, cluster, grant, id).await);
        }
    }
    outcome
}

/// The session that an orphan names. `None` for any other object.
fn orphaned_by<'a>(object: &'a impl ResourceExt, sessions: &[Session]) -> Option<&'a String> {
    object.labels().get(names::SESSION_LABEL).filter(|id| cleanup::is_orphan(&object.name_any(), id, sessions))
}

async fn remove_copy(app: &App, cluster: &Cluster, copy: &Pod, id: &str) -> Result<(), Error> {
    let namespace = copy.namespace().unwrap_or_default();
    let spare_grant = plan::orphan_grant(id, &namespace, cluster.issuer(&cluster.identity().await?));
    let granting = entry(cluster, "cluster.cleanup_grant", "made a grant for 5 minutes to delete the copy", copy);
    let deleted = delete_pod(app, cluster, copy, &spare_grant, granting.detail("grant", names::grant(id))).await;
    cluster.revoke(&namespace, id).await?;
    deleted?;
    Ok(app.db.audit(entry(cluster, "cluster.orphan_removed", "deleted the copy", copy)).await?)
}

async fn remove_grant(app: &App, cluster: &Cluster, grant: &RoleBinding, id: &str) -> Result<(), Error> {
    if cluster.revoke(&grant.namespace().unwrap_or_default(), id).await? {
        app.db.audit(entry(cluster, "cluster.orphan_removed", "deleted the grant", grant)).await?;
    }
    Ok(())
}

fn entry(cluster: &Cluster, action: &str, did: &str, orphan: &impl ResourceExt) -> Draft {
    let (cluster, namespace, name) = (&cluster.name, orphan.namespace().unwrap_or_default(), orphan.name_any());
    let summary = format!("Tower {did} {name} in {namespace} on {cluster}, which belongs to no open session.");
    Draft::new(action, Severity::Warning, summary).detail("cluster", cluster).detail("namespace", namespace)
}
