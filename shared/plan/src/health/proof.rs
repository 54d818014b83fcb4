//! The dry run by which a cluster shows that its policies are on and know this gateway.
//!
//! The probe is a grant whose one fault is that its requester approved it. The API server reports the first
//! clause that fails, and the two-person rule comes after the general ones. So a refusal in that clause's words means that the
//! policy has this gateway as the subject, this namespace as an app's, and its tier as Flight.

use k8s_openapi::api::rbac::v1::RoleBinding;

use super::Diagnosis;
use crate::{Issuer, binding};
use tower_rules::request::Mode;

const POLICY: &str = "tower-breakglass-rolebinding";
const TWO_PERSON_RULE: &str = "on Flight a grant needs an approver other than the requester";

/// Send it only as a dry run.
pub fn self_approved_grant(namespace: &str, identity: &str) -> RoleBinding {
    const NAME: &str = "policy-proof";
    let people = ["requester", "approver"].map(|role| (role, Some(NAME.to_owned())));
    binding(NAME, namespace, Mode::Copy, Issuer { identity, installation: NAME }, 60, people)
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unproven {
    #[error("the cluster would admit a self-approved grant, so its policies are off or do not see Flight here")]
    Admitted,
    #[error("the cluster's policies do not match this gateway: {0}")]
    Mismatched(String),
    #[error("the cluster refused the test grant before any of Tower's policies judged it: {0}")]
    NotJudged(String),
}

impl Unproven {
    /// A namespace that is being deleted refuses every new object, which says nothing of the cluster.
    pub fn is_for_a_deleted_namespace(&self) -> bool {
        matches!(self, Self::NotJudged(message) if message.ends_with("because it is being terminated"))
    }
}

/// Judges the API server's answer to the probe: its refusal's message, or `None` when it was admitted.
pub fn judge(refusal: Option<&str>) -> Result<(), Unproven> {
    let message = refusal.ok_or(Unproven::Admitted)?;
    match message.split_once("denied request: ") {
        Some((by, clause)) if by.contains(POLICY) && clause.starts_with(TWO_PERSON_RULE) => Ok(()),
        Some((by, clause)) if by.contains(POLICY) => Err(Unproven::Mismatched(clause.into())),
        _ => Err(Unproven::NotJudged(message.into())),
    }
}

pub fn diagnose(namespace: &str, outcome: &Result<(), Unproven>) -> Diagnosis {
    match outcome {
        Ok(()) => Diagnosis::ok(format!("The cluster refuses a self-approved grant in {namespace}.")),
        Err(unproven) => Diagnosis::failure(
            format!("No Flight session can start in {namespace}: {unproven}."),
            "Install the policies chart with this gateway's identity, this cluster's tier and the same label keys.",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn denial(policy: &str, clause: &str) -> String {
        format!("is forbidden: ValidatingAdmissionPolicy '{policy}' with binding '{policy}' denied request: {clause}")
    }

    #[test]
    fn only_the_two_person_rule_is_proof() {
        assert_eq!(judge(Some(&denial(POLICY, TWO_PERSON_RULE))), Ok(()));
        assert_eq!(judge(Some(&denial(&format!("vpol-{POLICY}"), TWO_PERSON_RULE))), Ok(()));
        assert_eq!(judge(None), Err(Unproven::Admitted));
        assert_eq!(
            judge(Some(&denial(POLICY, "another subject"))),
            Err(Unproven::Mismatched("another subject".into()))
        );
        for other in [denial("someone-elses", TWO_PERSON_RULE), "attempting to grant RBAC permissions".into()] {
            assert_eq!(judge(Some(&other)), Err(Unproven::NotJudged(other.clone())));
        }
    }

    #[test]
    fn only_the_role_of_a_signed_namespace_is_judged_after_the_two_person_rule() {
        let rules = include_str!("../../../../policies/rules/rolebinding.yaml");
        let mut from_the_end = rules.rsplit("- message: ");
        assert!(from_the_end.next().unwrap().starts_with("where approvals are signed, a grant binds"));
        assert!(from_the_end.next().unwrap().starts_with(TWO_PERSON_RULE));
    }
}
