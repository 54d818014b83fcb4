//! The statements about a live session and what becomes of its pod.

use super::Description;
use crate::{
    exposure::{memory_share, output_cap, size},
    recycle::{self, RECYCLE_LATER_HOURS, RecycleDecision},
    request::Options,
    tier::Tier,
};

impl Description<'_> {
    /// `keep_pod` is the approver's choice, once there is one.
    pub(super) fn live(&mut self, tier: Tier, keep_pod: Option<bool>) {
        let pod = self.pod;
        self.warn(format!(
            "The shell runs inside {}, while the app keeps running. It shares the pod's localhost ports, /dev/shm \
             and resource limits, so a heavy command can slow the app or run it out of memory.",
            pod.name
        ));
        if let Some((share, limit)) = memory_share(pod, self.options).zip(pod.memory_limit) {
            self.say(format!(
                "The pod's memory limit is {}. Tower kills a command that takes the session to more than {}, which \
                 protects the app only while it leaves that much free.",
                size(limit),
                size(share)
            ));
        }
        if pod.host_network {
            self.warn("The pod uses its node's network, so the shell reaches the node's localhost ports.");
        }
        if pod.host_ipc {
            self.warn("The pod uses its node's IPC, so that /dev/shm is the node's.");
        }
        self.recycling(tier, keep_pod.unwrap_or(self.options.keep_pod && tier == Tier::Ground));
        if self.options.keep_pod && tier == Tier::Flight && keep_pod.is_none() {
            self.warn(
                "The requester asks to keep the pod. If the approver agrees, it is not restarted, and the stopped \
                 debug container stays in its spec.",
            );
        }
        if let Some((cap, limit)) = output_cap(pod, self.options).zip(pod.ephemeral_storage_limit) {
            self.say(format!(
                "The session's log counts against the pod's ephemeral-storage limit of {}. So that the pod is not \
                 evicted, the session ends when that log reaches {}: about {} of output, and less with much typing.",
                size(limit),
                size(cap),
                size(cap / 2)
            ));
        }
    }

    fn recycling(&mut self, tier: Tier, waived: bool) {
        let pod = self.pod;
        let replicas = pod.replicas.map(|of| format!(" Ready replicas: {} of {}.", of.ready, of.total));
        let replicas = replicas.unwrap_or_default();
        let decision = recycle::decide(pod, self.options, tier, waived);
        let unasked = recycle::decide(pod, &Options::default(), tier, false);
        match (decision.reason_to_keep(), &pod.protected_by) {
            (_, Some(budget)) if decision == RecycleDecision::Protected => self.warn(format!(
                "As things stand the PodDisruptionBudget {budget} does not let the pod restart at the end. Tower \
                 restarts it later, if the budget allows that within {RECYCLE_LATER_HOURS} hours.{replicas}"
            )),
            (Some(reason), _) => self.say(format!(
                "As things stand the pod is not restarted at the end, because {reason}. The stopped debug container \
                 stays in its spec.{replicas}"
            )),
            _ if matches!(unasked, RecycleDecision::LastReady | RecycleDecision::LastServing) => self.warn(format!(
                "The pod restarts at the end although it is the last ready one, so the app is down until its \
                 replacement is ready.{replicas}"
            )),
            _ => self.warn(format!("The pod restarts at the end: it is deleted and replaced.{replicas}")),
        }
    }
}
