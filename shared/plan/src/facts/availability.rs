//! What would suffer if a pod were deleted: a Service with no other ready pod, or a disruption budget.

use k8s_openapi::api::{core::v1::Pod, policy::v1::PodDisruptionBudget};
use kube_core::{ResourceExt, Selector};

use super::{NamespaceSnapshot, state::is_ready};
use crate::selectors::SelectorIndex;

/// A namespace's Services and budgets, each with its ready pods counted once.
pub struct Availability<'a> {
    /// Each Service's name and how many ready pods it has.
    services: Vec<(String, usize)>,
    service_selectors: SelectorIndex,
    budgets: Vec<Budget<'a>>,
    budget_selectors: SelectorIndex,
}

struct Budget<'a> {
    object: &'a PodDisruptionBudget,
    /// How many more ready pods it has than it needs. Absent while its status is out of date.
    spare: Option<i64>,
}

impl<'a> Availability<'a> {
    pub fn new(snapshot: &'a NamespaceSnapshot) -> Self {
        let ready = || snapshot.pods.iter().filter(|pod| is_ready(pod)).map(|pod| pod.labels());
        let services = snapshot.services.iter().filter_map(|service| {
            let labels = service.spec.as_ref()?.selector.clone().filter(|labels| !labels.is_empty())?;
            Some((service.name_any(), Selector::from_iter(labels)))
        });
        let (names, selectors): (Vec<_>, Vec<_>) = services.unzip();
        let service_selectors = SelectorIndex::from_iter(selectors);
        let services = names.into_iter().zip(service_selectors.count(ready())).collect();

        let budgets = snapshot.budgets.iter().filter_map(|object| {
            Some((object, Selector::try_from(object.spec.as_ref()?.selector.clone()?).unwrap_or_default()))
        });
        let (objects, selectors): (Vec<_>, Vec<_>) = budgets.unzip();
        let budget_selectors = SelectorIndex::from_iter(selectors);
        let budgets = objects.into_iter().zip(budget_selectors.count(ready())).map(|(object, ready)| {
            let current =
                object.status.as_ref().filter(|status| status.observed_generation >= object.metadata.generation);
            // The status trails the pods, and knows nothing of those that Tower is about to delete.
            let spare = current.map(|status| {
                (ready as i64 - i64::from(status.desired_healthy)).min(status.disruptions_allowed.into())
            });
            Budget { object, spare }
        });
        Self { services, service_selectors, budgets: budgets.collect(), budget_selectors }
    }

    /// A Service that would have no ready pod without this one.
    pub fn last_of_service(&self, pod: &Pod) -> Option<String> {
        let mut selecting = self.service_selectors.matching(pod.labels()).map(|position| &self.services[position]);
        selecting.find(|(_, ready)| *ready == 1 && is_ready(pod)).map(|(name, _)| name.clone())
    }

    /// A budget under which the API server would refuse to evict this pod.
    pub fn protected_by(&self, pod: &Pod) -> Option<String> {
        let protects = |budget: &&Budget| {
            let policy = budget.object.spec.as_ref().and_then(|spec| spec.unhealthy_pod_eviction_policy.as_deref());
            match (is_ready(pod), policy) {
                (true, _) => budget.spare.is_none_or(|spare| spare < 1),
                (false, Some("AlwaysAllow")) => false,
                // It may be catching up, and the app is already short of pods.
                (false, _) => budget.spare.is_none_or(|spare| spare < 0),
            }
        };
        let mut covering = self.budget_selectors.matching(pod.labels()).map(|position| &self.budgets[position]);
        covering.find(protects).map(|budget| budget.object.name_any())
    }
}
