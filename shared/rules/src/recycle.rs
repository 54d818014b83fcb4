//! What becomes of a pod after a live session. Its spec keeps the debug container for as long as it lives.

use crate::{pod::PodFacts, request::Options, tier::Tier};

/// For how long after its session Tower keeps trying to recycle a pod that a disruption budget protects.
pub const RECYCLE_LATER_HOURS: u32 = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecycleDecision {
    Recycle,
    /// The approver waived the recycle.
    Waived,
    /// The request asked to keep the pod, and that was granted.
    KeptOnRequest,
    LastReady,
    /// Its workload has other ready pods, but one of its Services has none.
    LastServing,
    /// A PodDisruptionBudget would not allow its eviction.
    Protected,
    /// The session failed to start, so nobody has touched the pod.
    NoShell,
    /// No controller would make another.
    Irreplaceable,
}

/// `pod` must be freshly read, and nothing else may recycle a pod of its workload until this one has been.
///
/// A waiver is for a pod whose shell has stopped, so pass `waived: false` for one that may still run.
pub fn decide(pod: &PodFacts, options: &Options, tier: Tier, waived: bool) -> RecycleDecision {
    let last_ready = pod.ready && pod.replicas.is_none_or(|replicas| replicas.ready <= 1);
    let may_go_down = tier == Tier::Ground && options.recycle_last_pod;
    if !pod.controller.as_ref().is_some_and(|controller| controller.replaces_pods()) {
        RecycleDecision::Irreplaceable
    } else if waived && options.keep_pod {
        RecycleDecision::KeptOnRequest
    } else if waived {
        RecycleDecision::Waived
    } else if last_ready && !may_go_down {
        RecycleDecision::LastReady
    } else if pod.last_of_service.is_some() && !may_go_down {
        RecycleDecision::LastServing
    } else if pod.protected_by.is_some() {
        RecycleDecision::Protected
    } else {
        RecycleDecision::Recycle
    }
}

impl RecycleDecision {
    /// Why the pod is kept, to follow "because". Absent when it is not.
    pub fn reason_to_keep(self) -> Option<&'static str> {
        match self {
            RecycleDecision::Recycle => None,
            RecycleDecision::Waived => Some("the approver waived the recycle"),
            RecycleDecision::KeptOnRequest => Some("the request asked to keep it"),
            RecycleDecision::LastReady => Some("it is its workload's last ready pod"),
            RecycleDecision::LastServing => Some("it is the last ready pod of one of its Services"),
            RecycleDecision::Protected => Some("a PodDisruptionBudget protects it"),
            RecycleDecision::NoShell => Some("no shell ran in it"),
            RecycleDecision::Irreplaceable => Some("no controller is known to replace it"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        fixtures::{pod, seeded},
        pod::Replicas,
    };

    fn replica(ready: bool, ready_in_all: u32) -> PodFacts {
        PodFacts { ready, replicas: Some(Replicas { ready: ready_in_all, total: 5 }), ..pod("api-1") }
    }

    #[test]
    fn each_reason_to_keep_a_pod_holds_alone() {
        let (plain, asked) = (Options::default(), Options { recycle_last_pod: true, ..Options::default() });
        let mut of_a_job = replica(true, 2);
        of_a_job.controller.as_mut().unwrap().kind = "Job".into();
        let serving = || PodFacts { last_of_service: Some("api".into()), ..replica(true, 2) };
        let protected = || PodFacts { protected_by: Some("quorum".into()), ..replica(true, 2) };
        for (pod, options, tier, waived, expected) in [
            (replica(true, 2), plain, Tier::Flight, false, RecycleDecision::Recycle),
            (replica(true, 2), plain, Tier::Flight, true, RecycleDecision::Waived),
            (replica(true, 1), plain, Tier::Ground, false, RecycleDecision::LastReady),
            (replica(true, 1), asked, Tier::Ground, false, RecycleDecision::Recycle),
            (replica(true, 1), asked, Tier::Flight, false, RecycleDecision::LastReady),
            (replica(false, 0), plain, Tier::Flight, false, RecycleDecision::Recycle),
            (
                PodFacts { controller: None, ..replica(true, 2) },
                asked,
                Tier::Ground,
                false,
                RecycleDecision::Irreplaceable,
            ),
            (serving(), asked, Tier::Flight, false, RecycleDecision::LastServing),
            (serving(), asked, Tier::Ground, false, RecycleDecision::Recycle),
            (protected(), asked, Tier::Ground, false, RecycleDecision::Protected),
            (protected(), plain, Tier::Flight, true, RecycleDecision::Waived),
            (of_a_job, asked, Tier::Ground, false, RecycleDecision::Irreplaceable),
        ] {
            assert_eq!(decide(&pod, &options, tier, waived), expected);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn sessions_that_end_in_turn_leave_a_ready_pod_on_flight(
            pods in prop::collection::vec(any::<(bool, bool, bool)>(), 1..8),
        ) {
            let at_first = pods.iter().map(|&(ready, ..)| u32::from(ready)).sum::<u32>();
            let mut left = at_first;
            for (ready, waived, recycle_last_pod) in pods {
                let options = Options { recycle_last_pod, ..Options::default() };
                let recycled = decide(&replica(ready, left), &options, Tier::Flight, waived) == RecycleDecision::Recycle;
                left -= u32::from(ready && recycled);
            }
            prop_assert!(left >= at_first.min(1));
        }
    }
}
