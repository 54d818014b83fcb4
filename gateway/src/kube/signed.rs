//! Reads what signed approvals need from a cluster: who may sign, and what a session's statement says of its pod.

use k8s_openapi::api::{admissionregistration::v1::ValidatingAdmissionPolicy, rbac::v1::RoleBinding};
use kube::{Api, ResourceExt};
use tower_shared::{
    approvers::SignedApprovals,
    names,
    plan::{self, CopySettings},
    session::Session,
    signing::Signing,
};

use super::{Cluster, Error, call};

impl Cluster {
    /// Empty where the policies chart has no signed namespace, or is too old to have any.
    ///
    /// It is the cluster that enforces the list, so a wrong answer can only make a start fail.
    pub async fn signed_approvals(&self) -> Result<SignedApprovals, Error> {
        let policies = Api::<ValidatingAdmissionPolicy>::all(self.client());
        match call("read who signs approvals", policies.get_opt(plan::SIGNED_POLICY)).await {
            Ok(Some(policy)) => Ok(plan::signed_approvals(&policy)?),
            Err(error) if !error.is_for_lack_of_rights() => Err(error),
            _ => Ok(SignedApprovals::default()),
        }
    }

    /// What the session's statement needs from its pod. `gateway_key` is the public key of its stream, in hex.
    pub async fn signing(
        &self,
        session: &Session,
        gateway_key: &str,
        settings: &CopySettings,
    ) -> Result<Signing, Error> {
        let gone = || Error::NotFound(format!("The pod {} is gone.", session.target.name));
        let source = self.target_pod(session).await?.ok_or_else(gone)?;
        Ok(plan::signing(&source, session, gateway_key, settings)?)
    }

    /// The grant with the role that its namespace allows now, which may have been signed since its session began.
    pub async fn with_allowed_role(&self, grant: &RoleBinding) -> Result<RoleBinding, Error> {
        let mut grant = grant.clone();
        if self.signed_approvals().await?.is_signed(&grant.namespace().unwrap_or_default()) {
            grant.role_ref.name = names::SIGNED_ROLE.into();
        }
        Ok(grant)
    }
}
