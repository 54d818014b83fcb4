//! Groups pods by workload, and picks the pod and the container to look at first.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::pod::{ContainerFacts, PodFacts, Stage};

/// How much is wrong with a pod, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// Ready and never restarted, or finished successfully, or being deleted.
    None,
    /// Ready, after at least one restart.
    Restarted,
    /// Pending, or running and not ready.
    NotReady,
    /// A container crashed or cannot start, or the pod failed.
    Failing,
}

/// The pods of one workload.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub kind: String,
    pub name: String,
    /// That of its most troubled pod.
    pub trouble: Trouble,
    /// Most troubled first. Never empty.
    pub pods: Vec<PodFacts>,
}

pub fn trouble(pod: &PodFacts) -> Trouble {
    match pod.stage {
        Stage::Terminating => Trouble::None,
        Stage::Finished if pod.failed => Trouble::Failing,
        Stage::Finished => Trouble::None,
        _ if pod.all_containers().any(ContainerFacts::is_failing) => Trouble::Failing,
        _ if !pod.ready => Trouble::NotReady,
        _ if pod.restarts > 0 => Trouble::Restarted,
        _ => Trouble::None,
    }
}

impl PodFacts {
    /// Whether it is failing or not ready now. Earlier restarts do not count.
    pub fn is_troubled(&self) -> bool {
        trouble(self) >= Trouble::NotReady
    }
}

/// Sorts the most troubled pod first. Among equals, pods that are still there come first, then those with more
/// restarts, then newer ones.
fn rank(pod: &PodFacts) -> impl Ord + use<'_> {
    let leaving = (pod.stage == Stage::Terminating, pod.stage == Stage::Finished);
    (Reverse(trouble(pod)), leaving, Reverse(pod.restarts), Reverse(pod.created_at), pod.name.as_str())
}

/// Groups pods by workload: troubled workloads first, then by name.
pub fn group(mut pods: Vec<PodFacts>) -> Vec<Group> {
    pods.sort_by(|a, b| rank(a).cmp(&rank(b)));
    let mut by_workload = BTreeMap::<_, Vec<PodFacts>>::new();
    for pod in pods {
        let (kind, name) = pod.workload();
        by_workload.entry((name.to_owned(), kind.to_owned())).or_default().push(pod);
    }
    let groups =
        by_workload.into_iter().map(|((name, kind), pods)| Group { kind, name, trouble: trouble(&pods[0]), pods });
    let mut groups: Vec<_> = groups.collect();
    groups.sort_by_key(|group| Reverse(group.trouble));
    groups
}

/// The most troubled pod of the workload with this name.
pub fn most_troubled<'a>(pods: &'a [PodFacts], workload: &str) -> Option<&'a PodFacts> {
    pods.iter().filter(|pod| pod.workload().1 == workload).min_by_key(|pod| rank(pod))
}

/// The container that a request starts on: the one that the pod's annotation names, else the first that is failing,
/// else the first. A mesh proxy is chosen only in a pod that has nothing else.
pub fn first_container(pod: &PodFacts) -> Option<&ContainerFacts> {
    let candidates = || pod.all_containers().filter(|container| !container.is_mesh_proxy());
    let ordinary = || pod.containers.iter().find(|container| !container.is_mesh_proxy());
    (candidates().find(|container| Some(&container.name) == pod.default_container.as_ref()))
        .or_else(|| candidates().find(|container| container.is_failing()))
        .or_else(ordinary)
        .or(pod.containers.first())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        fixtures::{any_pod, crashing, pod, seeded},
        pod::Controller,
    };

    fn of(kind: &str, controller: &str, pod: PodFacts) -> PodFacts {
        let (kind, name, template) = (kind.into(), controller.into(), Some("7d".into()));
        PodFacts { controller: Some(Controller { kind, name, uid: String::new(), template }), ..pod }
    }

    #[test]
    fn troubled_workloads_and_pods_come_first() {
        let done = PodFacts { stage: Stage::Finished, ready: false, ..pod("report-1") };
        let pods = vec![
            of("ReplicaSet", "api-7d", pod("api-1")),
            of("ReplicaSet", "api-7d", PodFacts { restarts: 1, ..pod("api-2") }),
            of("Job", "report-29960000", done.clone()),
            of("Job", "report-29960060", PodFacts { name: "report-2".into(), ..done.clone() }),
            of("Job", "migrate-20261224", PodFacts { name: "migrate-1".into(), failed: true, ..done }),
            PodFacts { controller: None, ready: false, ..pod("bare") },
            of("ReplicaSet", "worker-7d", pod("worker-1")),
            of("ReplicaSet", "worker-7d", crashing("worker-2")),
        ];
        assert_eq!(most_troubled(&pods, "worker").unwrap().name, "worker-2");
        assert_eq!(most_troubled(&pods, "work"), None);
        let line = |group: Group| {
            let pods: Vec<_> = group.pods.into_iter().map(|pod| pod.name).collect();
            format!("{:?} {} {}: {}", group.trouble, group.kind, group.name, pods.join(" "))
        };
        assert_eq!(
            group(pods).into_iter().map(line).collect::<Vec<_>>(),
            [
                "Failing Job migrate-20261224: migrate-1",
                "Failing Deployment worker: worker-2 worker-1",
                "NotReady Pod bare: bare",
                "Restarted Deployment api: api-2 api-1",
                "None CronJob report: report-1 report-2",
            ]
        );
    }

    #[test]
    fn a_request_starts_on_the_annotated_container_and_never_on_a_proxy() {
        let first = |names: &[&str], annotated: Option<&str>, failing: &str| {
            let container = |&name: &&str| {
                let like = if name == failing { crashing("") } else { pod("") };
                ContainerFacts { name: name.into(), ..like.containers[0].clone() }
            };
            let (containers, default_container) = (names.iter().map(container).collect(), annotated.map(Into::into));
            first_container(&PodFacts { containers, default_container, ..pod("api-1") }).unwrap().name.clone()
        };
        let all = ["istio-proxy", "logs", "app"];
        assert_eq!(first(&all, Some("app"), "logs"), "app");
        assert_eq!(first(&all, None, "app"), "app");
        assert_eq!(first(&all, Some("istio-proxy"), "istio-proxy"), "logs");
        assert_eq!(first(&all, Some("gone"), ""), "logs");
        assert_eq!(first(&["envoy"], None, ""), "envoy");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn grouping_keeps_every_pod_and_leads_with_the_most_troubled(
            pods in prop::collection::vec((any_pod(), "[a-c]"), 0..12),
        ) {
            let named = |(at, (pod, workload)): (usize, (PodFacts, String))| {
                of("StatefulSet", &workload, PodFacts { name: at.to_string(), ..pod })
            };
            let pods: Vec<_> = pods.into_iter().enumerate().map(named).collect();
            let groups = group(pods.clone());
            prop_assert_eq!(groups.iter().map(|group| group.pods.len()).sum::<usize>(), pods.len());
            prop_assert!(groups.is_sorted_by_key(|group| Reverse(group.trouble)));
            for group in &groups {
                prop_assert_eq!(group.pods.iter().map(trouble).max(), Some(group.trouble));
                prop_assert_eq!(most_troubled(&pods, &group.name), group.pods.first());
            }
        }
    }
}
