//! What would suffer if a pod were deleted: a Service with no other ready pod, or a disruption budget.

use k8s_openapi::api::{core::v1::Pod, policy::v1::PodDisruptionBudget};
use kube_core::{ResourceExt, Selector, SelectorExt};

use super::{NamespaceSnapshot, state::is_ready};

/// A namespace's Services and budgets, each with its ready pods counted once.
pub struct Availability<'a> {
    /// The name and selector of each Service that has exactly one ready pod.
    last_pods: Vec<(String, Selector)>,
    budgets: Vec<Budget<'a>>,
}

struct Budget<'a> {
    object: &'a PodDisruptionBudget,
    selector: Selector,
    /// How many more ready pods it has than it needs. Absent while its status is out of date.
    spare: Option<i64>,
}

impl<'a> Availability<'a> {
    pub fn new(snapshot: &'a NamespaceSnapshot) -> Self {
        let ready: Vec<&Pod> = snapshot.pods.iter().filter(|pod| is_ready(pod)).collect();
        let count =
            |selector: &Selector, most| ready.iter().filter(|pod| selector.matches(pod.labels())).take(most).count();
        let last_pods = snapshot.services.iter().filter_map(|service| {
            let labels = service.spec.as_ref()?.selector.clone().filter(|labels| !labels.is_empty())?;
            let selector: Selector = labels.into_iter().collect();
            (count(&selector, 2) == 1).then(|| (service.name_any(), selector))
        });
        let budgets = snapshot.budgets.iter().filter_map(|object| {
            let selector: Selector = object.spec.as_ref()?.selector.clone()?.try_into().unwrap_or_default();
            let current =
                object.status.as_ref().filter(|status| status.observed_generation >= object.metadata.generation);
            // The status trails the pods, and knows nothing of those that Tower is about to delete.
            let spare = current.map(|status| {
                let counted = count(&selector, usize::MAX) as i64 - i64::from(status.desired_healthy);
                counted.min(status.disruptions_allowed.into())
            });
            Some(Budget { object, selector, spare })
        });
        Self { last_pods: last_pods.collect(), budgets: budgets.collect() }
    }

    /// A Service that would have no ready pod without this one.
    pub fn last_of_service(&self, pod: &Pod) -> Option<String> {
        let mut services = self.last_pods.iter().filter(|_| is_ready(pod));
        services.find(|(_, selector)| selector.matches(pod.labels())).map(|(name, _)| name.clone())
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
        let mut covering = self.budgets.iter().filter(|budget| budget.selector.matches(pod.labels()));
        covering.find(protects).map(|budget| budget.object.name_any())
    }
}
