//! Which of a pod's labels its copy keeps.
//!
//! A label can bring traffic, adoption, a disruption budget or an operator's attention, so a copy keeps only those
//! that a NetworkPolicy reads, and of those only what no Service and no controller would select it by.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use k8s_openapi::{
    api::{core::v1::Pod, networking::v1::NetworkPolicy},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use kube_core::{Selector, SelectorExt};
use tower_rules::{
    names,
    pod::{Controller, GapKind, PolicyGap},
};

use super::{NamespaceSnapshot, metadata::towers_labels, selectors::SelectorIndex};

type Labels = BTreeMap<String, String>;

/// The selectors of a namespace's Services, ReplicaSets, StatefulSets, DaemonSets, Jobs and ReplicationControllers.
#[derive(Clone, Debug, Default)]
pub struct Claimants(Vec<Selector>);

impl Claimants {
    pub fn add(&mut self, selectors: impl IntoIterator<Item = LabelSelector>) {
        // To these kinds an empty selector means no pods, not all of them.
        let selecting = selectors.into_iter().filter(|selector| keys(selector).next().is_some());
        self.0.extend(selecting.map(parse));
    }

    pub fn add_labels(&mut self, selectors: impl IntoIterator<Item = Labels>) {
        self.add(
            selectors.into_iter().map(|labels| LabelSelector { match_labels: Some(labels), ..Default::default() }),
        );
    }
}

/// One selector of a NetworkPolicy that is applied to pods of this namespace.
struct PolicySelector<'a> {
    selector: Selector,
    /// The label keys that it reads.
    keys: Vec<&'a String>,
    policy: String,
    /// What it means when the selector matches the pod and not its copy.
    loss: GapKind,
}

/// Whether any policy reads a label here. If none does, a copy keeps no label and the claimants need not be listed.
pub fn needs_claimants(snapshot: &NamespaceSnapshot) -> bool {
    !policy_selectors(snapshot).is_empty()
}

/// Those of a cluster's policies that say anything about the pods of the snapshot's namespace.
pub fn policies_bearing_on(snapshot: &NamespaceSnapshot, all: &[NetworkPolicy]) -> Vec<NetworkPolicy> {
    all.iter().filter(|policy| !selectors_of(policy, snapshot).is_empty()).cloned().collect()
}

/// Works out the labels for copies of a namespace's pods.
pub struct CopyLabels<'a> {
    selectors: Vec<PolicySelector<'a>>,
    index: SelectorIndex,
    /// The label keys that any of the selectors reads.
    keys: BTreeSet<&'a String>,
    claimants: SelectorIndex,
    /// Earlier answers, by the labels that policies read and whether any may be kept. Replicas share one.
    known: HashMap<(Labels, bool), (Labels, Vec<PolicyGap>)>,
}

impl<'a> CopyLabels<'a> {
    pub fn new(snapshot: &'a NamespaceSnapshot) -> Self {
        let selectors = policy_selectors(snapshot);
        Self {
            index: selectors.iter().map(|one| one.selector.clone()).collect(),
            keys: selectors.iter().flat_map(|one| one.keys.iter().copied()).collect(),
            claimants: snapshot.claimants.0.iter().cloned().collect(),
            known: HashMap::new(),
            selectors,
        }
    }

    /// The labels to keep, and the policies that will tell the copy from the pod all the same.
    pub fn of(&mut self, pod: &Pod, controller: Option<&Controller>) -> (Labels, Vec<PolicyGap>) {
        let mut own = pod.metadata.labels.clone().unwrap_or_default();
        own.retain(|key, _| self.keys.contains(key));
        // An operator's own kind has a selector that Tower cannot read.
        let may_keep = controller.is_none_or(|controller| controller.replaces_pods() || controller.kind == "Job");
        let entry = self.known.entry((own, may_keep));
        entry
            .or_insert_with_key(|(own, _)| choose(own, may_keep, &self.selectors, &self.index, &self.claimants))
            .clone()
    }
}

fn choose(
    own: &Labels,
    may_keep: bool,
    selectors: &[PolicySelector],
    index: &SelectorIndex,
    claimants: &SelectorIndex,
) -> (Labels, Vec<PolicyGap>) {
    let differs = |one: &PolicySelector, kept: &Labels| one.selector.matches(kept) != one.selector.matches(own);
    // No selector can name the values that differ from one session to the next.
    let towers = towers_labels("", "", 0);
    let selectors: Vec<_> = index.candidates(own.iter().chain(&towers)).into_iter().map(|at| &selectors[at]).collect();
    let mut kept = towers.clone();
    let widened = |one: &PolicySelector, kept: &Labels| {
        let free = one.keys.iter().filter(|key| !is_towers(key) && !towers.contains_key(**key));
        let wanted = free.filter_map(|key| own.get_key_value(*key));
        let wider: Labels = kept.iter().chain(wanted).map(|(key, value)| (key.clone(), value.clone())).collect();
        let is_claimed = claimants.matching(&wider).next().is_some();
        (may_keep && differs(one, kept) && wider != *kept && !is_claimed).then_some(wider)
    };
    while let Some(wider) = selectors.iter().find_map(|one| widened(one, &kept)) {
        kept = wider;
    }
    let gap = |one: &PolicySelector| PolicyGap {
        kind: if one.selector.matches(own) { one.loss } else { GapKind::OnlyTheCopy },
        policy: one.policy.clone(),
    };
    let gaps: BTreeSet<_> = selectors.into_iter().filter(|one| differs(one, &kept)).map(gap).collect();
    kept.retain(|key, _| !towers.contains_key(key));
    (kept, gaps.into_iter().collect())
}

pub fn is_towers(key: &str) -> bool {
    key.starts_with(names::KEY_PREFIX) || key == names::TTL_LABEL
}

/// The policies' selectors that read a label. Those that cover pods come first, since they restrict them.
fn policy_selectors(snapshot: &NamespaceSnapshot) -> Vec<PolicySelector<'_>> {
    let mut selectors: Vec<_> = snapshot.policies.iter().flat_map(|policy| selectors_of(policy, snapshot)).collect();
    selectors.retain(|one| !one.keys.is_empty());
    selectors.sort_by(|a, b| (a.loss, &a.policy).cmp(&(b.loss, &b.policy)));
    selectors
}

fn selectors_of<'a>(policy: &'a NetworkPolicy, snapshot: &NamespaceSnapshot) -> Vec<PolicySelector<'a>> {
    let Some(spec) = &policy.spec else { return Vec::new() };
    let (namespace, name) = (policy.metadata.namespace.as_deref(), policy.metadata.name.as_deref().unwrap_or_default());
    let here = namespace == Some(snapshot.namespace.as_str());
    let policy = if here { name.to_owned() } else { format!("{}/{name}", namespace.unwrap_or_default()) };
    let sources = spec.ingress.iter().flatten().flat_map(|rule| rule.from.iter().flatten());
    let destinations = spec.egress.iter().flatten().flat_map(|rule| rule.to.iter().flatten());
    let peers = sources
        .chain(destinations)
        .filter(|peer| {
            peer.namespace_selector.clone().map_or(here, |among| parse(among).matches(&snapshot.namespace_labels))
        })
        .filter_map(|peer| Some((peer.pod_selector.as_ref()?, GapKind::NotAdmitted)));
    let covered = spec.pod_selector.iter().filter(|_| here).map(|selector| (selector, GapKind::NotCovered));
    let parsed = |(selector, loss): (&'a LabelSelector, _)| PolicySelector {
        selector: parse(selector.clone()),
        keys: keys(selector).collect(),
        policy: policy.clone(),
        loss,
    };
    covered.chain(peers).map(parsed).collect()
}

fn keys(selector: &LabelSelector) -> impl Iterator<Item = &String> {
    let expressions = selector.match_expressions.iter().flatten().map(|requirement| &requirement.key);
    selector.match_labels.iter().flat_map(Labels::keys).chain(expressions)
}

/// A selector with an operator that kube does not know is taken to select everything, so that no label is kept by it.
fn parse(selector: LabelSelector) -> Selector {
    selector.try_into().unwrap_or_default()
}
