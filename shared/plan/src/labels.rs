//! Which of a pod's labels its copy keeps.
//!
//! A label can bring traffic, adoption, a disruption budget or an operator's attention, so a copy keeps only those
//! that a NetworkPolicy reads, and of those only what no Service and no controller would select it by.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{
    api::{core::v1::Pod, networking::v1::NetworkPolicy},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};

use super::{NamespaceSnapshot, metadata::towers_labels};
use tower_rules::{
    names,
    pod::{Controller, GapKind, PolicyGap},
};

type Labels = BTreeMap<String, String>;

/// The selectors of a namespace's Services, ReplicaSets, StatefulSets, DaemonSets, Jobs and ReplicationControllers.
#[derive(Clone, Debug, Default)]
pub struct Claimants(Vec<LabelSelector>);

impl Claimants {
    pub fn add(&mut self, selectors: impl IntoIterator<Item = LabelSelector>) {
        // To these kinds an empty selector means no pods, not all of them.
        self.0.extend(selectors.into_iter().filter(|selector| keys(selector).next().is_some()));
    }

    pub fn add_labels(&mut self, selectors: impl IntoIterator<Item = Labels>) {
        self.add(
            selectors.into_iter().map(|labels| LabelSelector { match_labels: Some(labels), ..Default::default() }),
        );
    }

    fn would_claim(&self, labels: &Labels) -> bool {
        self.0.iter().any(|selector| matches(selector, labels))
    }
}

/// One selector of a NetworkPolicy that is applied to pods of this namespace.
struct Interest<'a> {
    selector: &'a LabelSelector,
    policy: String,
    /// What it means when the selector matches the pod and not its copy.
    loss: GapKind,
}

/// Whether any policy reads a label here. If none does, a copy keeps no label and the claimants need not be listed.
pub fn needs_claimants(snapshot: &NamespaceSnapshot) -> bool {
    !interests(snapshot).is_empty()
}

/// The labels to keep, and the policies that will tell the copy from the pod all the same.
pub fn for_copy(pod: &Pod, controller: Option<&Controller>, snapshot: &NamespaceSnapshot) -> (Labels, Vec<PolicyGap>) {
    let own = pod.metadata.labels.clone().unwrap_or_default();
    let interests = interests(snapshot);
    let differs =
        |interest: &Interest, kept: &Labels| matches(interest.selector, kept) != matches(interest.selector, &own);
    // No selector can name the values that differ from one session to the next.
    let towers = towers_labels("", "", 0);
    let mut kept = towers.clone();
    // An operator's own kind has a selector that Tower cannot read.
    if controller.is_none_or(|controller| controller.replaces_pods() || controller.kind == "Job") {
        let widened = |interest: &Interest, kept: &Labels| {
            let free = keys(interest.selector).filter(|key| !is_towers(key) && !towers.contains_key(*key));
            let wanted = free.filter_map(|key| own.get_key_value(key));
            let wider: Labels = kept.iter().chain(wanted).map(|(key, value)| (key.clone(), value.clone())).collect();
            (differs(interest, kept) && wider != *kept && !snapshot.claimants.would_claim(&wider)).then_some(wider)
        };
        while let Some(wider) = interests.iter().find_map(|interest| widened(interest, &kept)) {
            kept = wider;
        }
    }
    let gap = |interest: &Interest| PolicyGap {
        kind: if matches(interest.selector, &own) { interest.loss } else { GapKind::OnlyTheCopy },
        policy: interest.policy.clone(),
    };
    let gaps: BTreeSet<_> = interests.iter().filter(|interest| differs(interest, &kept)).map(gap).collect();
    kept.retain(|key, _| !towers.contains_key(key));
    (kept, gaps.into_iter().collect())
}

pub fn is_towers(key: &str) -> bool {
    key.starts_with(names::KEY_PREFIX) || key == names::TTL_LABEL
}

/// Those that cover pods come first, since they restrict them.
fn interests(snapshot: &NamespaceSnapshot) -> Vec<Interest<'_>> {
    let mut interests: Vec<_> = snapshot.policies.iter().flat_map(|policy| interests_of(policy, snapshot)).collect();
    interests.retain(|interest| keys(interest.selector).next().is_some());
    interests.sort_by(|a, b| (a.loss, &a.policy).cmp(&(b.loss, &b.policy)));
    interests
}

fn interests_of<'a>(policy: &'a NetworkPolicy, snapshot: &NamespaceSnapshot) -> Vec<Interest<'a>> {
    let Some(spec) = &policy.spec else { return Vec::new() };
    let (namespace, name) = (policy.metadata.namespace.as_deref(), policy.metadata.name.as_deref().unwrap_or_default());
    let here = namespace == Some(snapshot.namespace.as_str());
    let policy = if here { name.to_owned() } else { format!("{}/{name}", namespace.unwrap_or_default()) };
    let sources = spec.ingress.iter().flatten().flat_map(|rule| rule.from.iter().flatten());
    let destinations = spec.egress.iter().flatten().flat_map(|rule| rule.to.iter().flatten());
    let peers = sources
        .chain(destinations)
        .filter(|peer| {
            peer.namespace_selector.as_ref().map_or(here, |among| matches(among, &snapshot.namespace_labels))
        })
        .filter_map(|peer| Some((peer.pod_selector.as_ref()?, GapKind::NotAdmitted)));
    let covered = spec.pod_selector.iter().filter(|_| here).map(|selector| (selector, GapKind::NotCovered));
    covered.chain(peers).map(|(selector, loss)| Interest { selector, policy: policy.clone(), loss }).collect()
}

fn keys(selector: &LabelSelector) -> impl Iterator<Item = &String> {
    let expressions = selector.match_expressions.iter().flatten().map(|requirement| &requirement.key);
    selector.match_labels.iter().flat_map(Labels::keys).chain(expressions)
}

fn matches(selector: &LabelSelector, labels: &Labels) -> bool {
    selector.match_labels.iter().flatten().all(|(key, value)| labels.get(key) == Some(value))
        && selector.match_expressions.iter().flatten().all(|requirement| {
            let value = labels.get(&requirement.key);
            let listed = value.is_some_and(|value| requirement.values.iter().flatten().any(|one| one == value));
            match requirement.operator.as_str() {
                "In" => listed,
                "NotIn" => !listed,
                "Exists" => value.is_some(),
                _ => value.is_none(),
            }
        })
}
