//! Reads the signed namespaces and their approvers from the policy that enforces them.

use k8s_openapi::api::admissionregistration::v1::ValidatingAdmissionPolicy;
use serde::{Deserialize, de::DeserializeOwned};
use tower_rules::{
    approvers::{Approver, SignedApprovals},
    refusal::Refusal,
};

/// The chart installs it only where it has a signed namespace or an approver.
pub const SIGNED_POLICY: &str = "tower-breakglass-signed-approvals";

/// An approver as the chart writes one. CEL wants all the values of a map to have one type.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    name: String,
    account: String,
    email: String,
    credential_id: String,
    public_key: String,
    origin: String,
    apps: String,
    break_glass: String,
}

pub fn signed_approvals(policy: &ValidatingAdmissionPolicy) -> Result<SignedApprovals, Refusal> {
    let approvers = variable::<Vec<Entry>>(policy, "approvers")?.into_iter().map(|entry| Approver {
        name: entry.name,
        account: entry.account,
        email: entry.email,
        credential_id: entry.credential_id,
        public_key: entry.public_key,
        origin: entry.origin,
        apps: entry.apps.split(',').map(str::to_owned).collect(),
        break_glass: entry.break_glass == "true",
    });
    Ok(SignedApprovals {
        cluster: variable(policy, "clusterName")?,
        namespaces: variable(policy, "signedNamespaces")?,
        approvers: approvers.collect(),
    })
}

/// A variable whose CEL is also JSON.
fn variable<T: DeserializeOwned>(policy: &ValidatingAdmissionPolicy, name: &str) -> Result<T, Refusal> {
    let mut variables = policy.spec.iter().flat_map(|spec| spec.variables.iter().flatten());
    let value = variables.find(|one| one.name == name).and_then(|one| serde_json::from_str(&one.expression).ok());
    value.ok_or_else(|| {
        Refusal::conflict(format!("Tower can't read {name} in the policy {SIGNED_POLICY}. Install the chart again."))
    })
}
