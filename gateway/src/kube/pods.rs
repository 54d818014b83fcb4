//! Reads pods, and whatever around them bears on a session.

use std::{
    collections::HashMap,
    fmt::Debug,
    sync::{Arc, Mutex, PoisonError},
};

use k8s_openapi::api::{
    apps::v1::{DaemonSet, ReplicaSet, StatefulSet},
    batch::v1::Job,
    core::v1::{Event, Pod, ReplicationController, Service},
    networking::v1::NetworkPolicy,
};
use kube::{Api, Resource, ResourceExt, api::ListParams};
use serde::de::DeserializeOwned;
use tokio::try_join;
use tower_shared::{
    api::SessionPods,
    lifecycle, names,
    permit::{AppPermit, Permit, ReadLogs, Start},
    plan::{self, Claimants, NamespaceSnapshot, Room},
    pod::{PodFacts, SpecialPod, Stage},
    request::Mode,
};

use super::{Cached, Cluster, Error, call};

#[derive(Default)]
pub struct Cache {
    by_namespace: Mutex<HashMap<String, Arc<Cached<Vec<PodFacts>>>>>,
    policies: Cached<Vec<NetworkPolicy>>,
}

impl Cache {
    fn of(&self, namespace: &str) -> Arc<Cached<Vec<PodFacts>>> {
        let mut all = self.by_namespace.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, cached| Arc::strong_count(cached) > 1 || !cached.is_stale());
        all.entry(namespace.to_owned()).or_default().clone()
    }
}

impl Cluster {
    /// The app's own pods, without Tower's copies, at most a few seconds old.
    pub async fn pods(&self, _: &AppPermit, namespace: &str) -> Result<Vec<PodFacts>, Error> {
        let mut pods = self.cached_pods(namespace).await?;
        pods.retain(|pod| pod.oddity != Some(SpecialPod::Copy));
        Ok(pods)
    }

    /// A session's target and its copy, at most a few seconds old.
    pub async fn session_pods(&self, permit: &Permit<ReadLogs>) -> Result<SessionPods, Error> {
        let session = permit.session();
        let pods = self.cached_pods(&session.namespace).await?;
        let copy_name = (session.options.mode == Mode::Copy).then(|| names::copy(&session.target.name, &session.id));
        Ok(SessionPods {
            target: pods.iter().find(|pod| pod.uid == session.target.uid).cloned(),
            copy: pods.iter().find(|pod| Some(&pod.name) == copy_name.as_ref()).cloned(),
        })
    }

    /// Every pod of the namespace, with its events.
    async fn cached_pods(&self, namespace: &str) -> Result<Vec<PodFacts>, Error> {
        let read = async {
            let (events, of_pods) =
                (self.api::<Event>(namespace), ListParams::default().fields("involvedObject.kind=Pod"));
            let (snapshot, events) = tokio::join!(
                self.snapshot(namespace, self.pods.policies.get(self.network_policies())),
                call("list events", events.list(&of_pods)),
            );
            // Events are often the first thing that a struggling cluster fails to list, and the pods matter more.
            let events = events.map(|events| events.items).unwrap_or_default();
            Ok(plan::all_facts(&NamespaceSnapshot { events, ..snapshot? }))
        };
        self.pods.of(namespace).get(read).await
    }

    /// One pod as it is now.
    pub async fn inspect(&self, namespace: &str, name: &str) -> Result<PodFacts, Error> {
        let around = self.snapshot(namespace, self.network_policies()).await?;
        let pod = around.pods.iter().find(|pod| pod.name_any() == name);
        let gone = || Error::NotFound(format!("There is no pod {name} in {namespace}. It may have been replaced."));
        Ok(plan::facts(pod.ok_or_else(gone)?, &around))
    }

    /// The other pods on which this session could start.
    pub async fn siblings(&self, permit: &Permit<Start>) -> Result<Vec<PodFacts>, Error> {
        let session = permit.session();
        let mut pods = self.cached_pods(&session.namespace).await?;
        pods.retain(|pod| {
            pod.stage != Stage::Terminating
                && pod.is_sibling_of(&session.target)
                && lifecycle::check_target(session, pod, session.tier).is_ok()
        });
        Ok(pods)
    }

    /// The pods, Services and disruption budgets of a namespace as they are now: all that decides a recycle.
    pub async fn availability(&self, namespace: &str) -> Result<NamespaceSnapshot, Error> {
        let (pods, services, budgets) = try_join!(
            biased;
            list("list pods", self.api(namespace)),
            list("list Services", self.api(namespace)),
            list_if_allowed("list disruption budgets", self.api(namespace)),
        )?;
        Ok(NamespaceSnapshot { pods, services, budgets, ..NamespaceSnapshot::default() })
    }

    /// The quotas and limit ranges of a namespace, as they are now.
    pub(super) async fn room(&self, namespace: &str) -> Result<Room, Error> {
        let (quotas, limit_ranges) = try_join!(
            list_if_allowed("list quotas", self.api(namespace)),
            list_if_allowed("list limit ranges", self.api(namespace)),
        )?;
        Ok(Room { quotas, limit_ranges })
    }

    pub(super) async fn pod(&self, namespace: &str, name: &str) -> Result<Option<Pod>, Error> {
        call("read the pod", self.api(namespace).get_opt(name)).await
    }

    async fn network_policies(&self) -> Result<Vec<NetworkPolicy>, Error> {
        list("list NetworkPolicies", Api::all(self.client())).await
    }

    /// Reads what bears on the pods of a namespace. One round of calls side by side, and a second only where a
    /// NetworkPolicy reads pods' labels.
    async fn snapshot(
        &self,
        namespace: &str,
        policies: impl Future<Output = Result<Vec<NetworkPolicy>, Error>>,
    ) -> Result<NamespaceSnapshot, Error> {
        let (metadata, availability, room, claims, policies) = try_join!(
            biased;
            self.namespace(namespace),
            self.availability(namespace),
            self.room(namespace),
            list("list volume claims", self.api(namespace)),
            policies,
        )?;
        let mut around = NamespaceSnapshot {
            namespace: namespace.to_owned(),
            namespace_labels: metadata.labels.unwrap_or_default(),
            version_label: self.labels.version.clone(),
            claims,
            policies,
            room,
            ..availability
        };
        if plan::needs_claimants(&around) {
            around.claimants = self.claimants(namespace, &around.services).await?;
        }
        Ok(around)
    }

    async fn claimants(&self, namespace: &str, services: &[Service]) -> Result<Claimants, Error> {
        let (replica_sets, stateful_sets, daemon_sets, jobs, controllers) = try_join!(
            list::<ReplicaSet>("list ReplicaSets", self.api(namespace)),
            list::<StatefulSet>("list StatefulSets", self.api(namespace)),
            list::<DaemonSet>("list DaemonSets", self.api(namespace)),
            list::<Job>("list Jobs", self.api(namespace)),
            list::<ReplicationController>("list ReplicationControllers", self.api(namespace)),
        )?;
        let mut claimants = Claimants::default();
        claimants.add_labels(services.iter().filter_map(|one| one.spec.as_ref()?.selector.clone()));
        claimants.add(replica_sets.into_iter().filter_map(|one| Some(one.spec?.selector)));
        claimants.add(stateful_sets.into_iter().filter_map(|one| Some(one.spec?.selector)));
        claimants.add(daemon_sets.into_iter().filter_map(|one| Some(one.spec?.selector)));
        claimants.add(jobs.into_iter().filter_map(|one| one.spec?.selector));
        claimants.add_labels(controllers.into_iter().filter_map(|one| one.spec?.selector));
        Ok(claimants)
    }
}

pub(super) async fn list<K>(action: &'static str, api: Api<K>) -> Result<Vec<K>, Error>
where
    K: Resource + Clone + DeserializeOwned + Debug,
{
    Ok(call(action, api.list(&ListParams::default())).await?.items)
}

/// Lists a kind that the policies chart of release 0.1.0 gives no right to. Without the right there are none, as in
/// that release, and the doctor asks for the upgrade.
async fn list_if_allowed<K>(action: &'static str, api: Api<K>) -> Result<Vec<K>, Error>
where
    K: Resource + Clone + DeserializeOwned + Debug,
{
    match list(action, api).await {
        Err(error) if error.is_for_lack_of_rights() => Ok(Vec::new()),
        listed => listed,
    }
}
