//! Removes this installation's grants and copies that no session accounts for.
//!
//! A call that timed out can still get through after its session has been cleaned up, and a restored database has
//! forgotten its latest sessions.

use std::collections::BTreeSet;

use k8s_openapi::api::{core::v1::Pod, rbac::v1::RoleBinding};
use kube::{Api, ResourceExt, api::ListParams};
use tower_shared::{
    audit::{Draft, Severity},
    names, plan,
};

use super::{Cluster, Error, call, cleanup::is_terminating};
use crate::{app::App, audit, sessions};

impl Cluster {
    /// An orphan that cannot be removed does not keep the others. The first failure is returned.
    pub async fn remove_orphans(&self, app: &App) -> Result<(), Error> {
        let ours = ListParams::default().labels(&format!("{}={}", names::INSTALLATION_LABEL, self.installation));
        let (pods, bindings) = (Api::<Pod>::all(self.client()), Api::<RoleBinding>::all(self.client()));
        let (copies, grants) =
            tokio::try_join!(call("list its copies", pods.list(&ours)), call("list its grants", bindings.list(&ours)))?;
        // Read after the lists: a session is in the database before anything of it is in a cluster.
        let open = sessions::in_progress(app).await?.into_iter().filter(|session| !session.cleanup.done);
        let open: BTreeSet<_> = open.map(|session| session.id).collect();

        let mut outcome = Ok(());
        for copy in copies.items.iter().filter(|copy| !is_terminating(copy)) {
            if let Some(id) = orphaned_by(copy, &open) {
                outcome = outcome.and(self.remove_copy(app, copy, id).await);
            }
        }
        for grant in &grants.items {
            if let Some(id) = orphaned_by(grant, &open) {
                outcome = outcome.and(self.remove_grant(app, grant, id).await);
            }
        }
        outcome
    }

    async fn remove_copy(&self, app: &App, copy: &Pod, id: &str) -> Result<(), Error> {
        let (identity, namespace) = (self.identity().await?, copy.namespace().unwrap_or_default());
        let stand_in = plan::orphan_grant(id, &namespace, self.issuer(&identity));
        let entry = self.entry("cluster.cleanup_grant", "made a grant for 5 minutes to delete the copy", copy);
        let deleted = self.delete_pod(app, copy, stand_in, entry).await;
        self.revoke(&namespace, id).await?;
        deleted?;
        audit::record(app, self.entry("cluster.orphan_removed", "deleted the copy", copy)).await?;
        Ok(())
    }

    async fn remove_grant(&self, app: &App, grant: &RoleBinding, id: &str) -> Result<(), Error> {
        if self.revoke(&grant.namespace().unwrap_or_default(), id).await? {
            audit::record(app, self.entry("cluster.orphan_removed", "deleted the grant", grant)).await?;
        }
        Ok(())
    }

    fn entry(&self, action: &str, deed: &str, orphan: &impl ResourceExt) -> Draft {
        let (namespace, name) = (orphan.namespace().unwrap_or_default(), orphan.name_any());
        let summary = format!("Tower {deed} {name} in {namespace} on {}, which belongs to no open session.", self.name);
        Draft::new(action, Severity::Warning, summary).detail("cluster", &self.name).detail("namespace", namespace)
    }
}

/// The session that the object names, unless it is open.
fn orphaned_by<'a>(object: &'a impl ResourceExt, open: &BTreeSet<String>) -> Option<&'a String> {
    // Anyone who may create pods can write these labels, and Tower's standing rights are not theirs to borrow.
    let id = object.labels().get(names::SESSION_LABEL)?;
    let name = object.name_any();
    (!open.contains(id) && (name == names::grant(id) || name.ends_with(&names::container(id)))).then_some(id)
}
