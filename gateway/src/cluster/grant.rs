//! The RoleBinding under which the gateway acts on pods.

use std::time::Duration;

use axum::http::StatusCode;
use k8s_openapi::api::{core::v1::Pod, rbac::v1::RoleBinding};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, PostParams, Preconditions},
};
use tokio::time::{Instant, sleep};
use tower_shared::{
    audit::Draft,
    names,
    plan::{self, Issuer},
    session::Session,
};

use super::{Cluster, Error, call};
use crate::{app::App, audit};

/// How long an API server may take to hear of a new binding.
const PROPAGATION: Duration = Duration::from_secs(5);

impl Cluster {
    /// Safe to call again.
    pub async fn grant(&self, session: &Session) -> Result<(), Error> {
        let identity = self.identity().await?;
        self.create_grant(&plan::grant(session, self.issuer(&identity)), PostParams::default()).await
    }

    pub(super) fn issuer<'a>(&'a self, identity: &'a str) -> Issuer<'a> {
        Issuer { identity, installation: &self.installation }
    }

    async fn create_grant(&self, grant: &RoleBinding, params: PostParams) -> Result<(), Error> {
        let grants = self.api(&grant.namespace().unwrap_or_default());
        match call("create its grant", grants.create(&params, grant)).await {
            Err(error) if !error.has_code(StatusCode::CONFLICT) => Err(error),
            _ => Ok(()),
        }
    }

    /// Says whether there was one.
    pub(super) async fn revoke(&self, namespace: &str, session_id: &str) -> Result<bool, Error> {
        let (grants, name) = (self.api::<RoleBinding>(namespace), names::grant(session_id));
        Ok(call("delete its grant", grants.delete_opt(&name, &DeleteParams::default())).await?.is_some())
    }

    /// Deletes this very pod, and never a later one of its name.
    ///
    /// If the session's grant is gone, `stand_in` is made, after `entry` has gone into the audit log. Says whether it was.
    pub(super) async fn delete_pod(
        &self,
        app: &App,
        pod: &Pod,
        stand_in: RoleBinding,
        entry: Draft,
    ) -> Result<bool, Error> {
        let (namespace, name) = (pod.namespace().unwrap_or_default(), stand_in.name_any());
        let missing = call("read its grant", self.api::<RoleBinding>(&namespace).get_opt(&name)).await?.is_none();
        if missing {
            // Tried first, so that a cluster that keeps refusing does not fill the log with grants never made.
            self.create_grant(&stand_in, PostParams { dry_run: true, ..PostParams::default() }).await?;
            audit::record(app, entry).await?;
            self.create_grant(&stand_in, PostParams::default()).await?;
        }
        let (pods, name): (Api<Pod>, _) = (self.api(&namespace), pod.name_any());
        let same = DeleteParams::default().preconditions(Preconditions { uid: pod.uid(), resource_version: None });
        match once_granted(|| call("delete the pod", pods.delete_opt(&name, &same))).await {
            Err(error) if !error.has_code(StatusCode::CONFLICT) => Err(error),
            _ => Ok(missing),
        }
    }
}

/// Makes a call that needs a grant, which may be too new for the API server to know of.
pub(super) async fn once_granted<T, F>(attempt: impl Fn() -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    let (began, mut pause) = (Instant::now(), Duration::from_millis(5));
    loop {
        match attempt().await {
            Err(error) if error.is_for_lack_of_rights() && began.elapsed() < PROPAGATION => {}
            answer => return answer,
        }
        sleep(pause).await;
        pause *= 2;
    }
}
