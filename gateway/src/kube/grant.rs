//! The RoleBinding under which the gateway acts on pods.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use k8s_openapi::api::{core::v1::Pod, rbac::v1::RoleBinding};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams, PostParams, Preconditions},
};
use tower_shared::{
    names,
    plan::{self, Issuer},
    session::Session,
};

use super::{Cluster, Error, call, list};

/// How long an API server may take to hear of a new binding.
const PROPAGATION_TIMEOUT: Duration = Duration::from_secs(6);

impl Cluster {
    /// Safe to call again.
    pub async fn grant(&self, session: &Session) -> Result<(), Error> {
        self.create_grant(&plan::grant(session, self.issuer(&self.identity().await?))).await
    }

    /// This gateway as the maker of a grant. `identity` is its name on the cluster.
    pub fn issuer<'a>(&'a self, identity: &'a str) -> Issuer<'a> {
        Issuer { identity, installation: &self.installation }
    }

    /// One that exists already is no error.
    pub async fn create_grant(&self, grant: &RoleBinding) -> Result<(), Error> {
        self.post_grant(grant, PostParams::default()).await
    }

    /// Whether the cluster would take the grant. It makes nothing.
    pub async fn dry_run_grant(&self, grant: &RoleBinding) -> Result<(), Error> {
        self.post_grant(grant, PostParams { dry_run: true, ..PostParams::default() }).await
    }

    pub async fn has_grant(&self, namespace: &str, name: &str) -> Result<bool, Error> {
        Ok(call("read its grant", self.api::<RoleBinding>(namespace).get_opt(name)).await?.is_some())
    }

    async fn post_grant(&self, grant: &RoleBinding, params: PostParams) -> Result<(), Error> {
        let grants = self.api(&grant.namespace().unwrap_or_default());
        match call("create its grant", grants.create(&params, grant)).await {
            Err(error) if !error.is_conflict() => Err(error),
            _ => Ok(()),
        }
    }

    /// Says whether there was one.
    pub async fn revoke(&self, namespace: &str, session_id: &str) -> Result<bool, Error> {
        let (grants, name) = (self.api::<RoleBinding>(namespace), names::grant(session_id));
        Ok(call("delete its grant", grants.delete_opt(&name, &DeleteParams::default())).await?.is_some())
    }

    /// The copies and the grants that carry this installation's label, in every namespace.
    pub async fn own_objects(&self) -> Result<(Vec<Pod>, Vec<RoleBinding>), Error> {
        let ours = ListParams::default().labels(&format!("{}={}", names::INSTALLATION_LABEL, self.installation));
        let (pods, bindings) = (Api::<Pod>::all(self.client()), Api::<RoleBinding>::all(self.client()));
        tokio::try_join!(list::all("list its copies", pods, ours.clone()), list::all("list its grants", bindings, ours))
    }

    /// Deletes this very pod, and never a later one of its name. It needs a grant.
    pub async fn delete_pod(&self, pod: &Pod) -> Result<(), Error> {
        let (pods, name): (Api<Pod>, _) = (self.api(&pod.namespace().unwrap_or_default()), pod.name_any());
        let same = DeleteParams::default().preconditions(Preconditions { uid: pod.uid(), resource_version: None });
        match once_granted(|| call("delete the pod", pods.delete_opt(&name, &same))).await {
            Err(error) if !error.is_conflict() => Err(error),
            _ => Ok(()),
        }
    }
}

/// Makes a call that needs a grant, which may be too new for the API server to know of.
pub(super) async fn once_granted<T, F>(attempt: impl Fn() -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    let waits = ExponentialBuilder::new().with_min_delay(Duration::from_millis(5)).without_max_times();
    attempt.retry(waits.with_total_delay(Some(PROPAGATION_TIMEOUT))).when(Error::is_for_lack_of_rights).await
}
