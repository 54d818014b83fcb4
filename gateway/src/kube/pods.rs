//! Reads pods, and whatever around them bears on a session.

use std::sync::Arc;

use k8s_openapi::api::{
    apps::v1::{DaemonSet, ReplicaSet, StatefulSet},
    batch::v1::Job,
    core::v1::{Event, Pod, ReplicationController, Service},
    networking::v1::NetworkPolicy,
};
use kube::{Api, ResourceExt, api::ListParams};
use tokio::try_join;
use tower_shared::{
    api::SessionPods,
    lifecycle, names,
    permit::{Permit, ReadLogs, Start},
    plan::{self, Claimants, NamespaceSnapshot, Room},
    pod::{PodFacts, Stage},
    request::Mode,
};

use super::{
    Cluster, Error, Freshness, call,
    list::{self, Listable},
};
use crate::blocking;

impl Cluster {
    /// A session's target and its copy as they are now. It reads nothing else of their namespace.
    pub async fn session_pods(&self, permit: &Permit<ReadLogs>) -> Result<SessionPods, Error> {
        self.check_reachable()?;
        let session = permit.session();
        let copy = async {
            if session.options.mode != Mode::Copy {
                return Ok(None);
            }
            self.pod_by_itself(&session.namespace, &names::copy(&session.target.name, &session.id)).await
        };
        let (target, copy) = try_join!(self.pod_by_itself(&session.namespace, &session.target.name), copy)?;
        Ok(SessionPods { target: target.filter(|pod| pod.uid == session.target.uid), copy })
    }

    async fn pod_by_itself(&self, namespace: &str, name: &str) -> Result<Option<PodFacts>, Error> {
        let Some(pod) = self.pod(namespace, name).await? else { return Ok(None) };
        let about = ListParams::default().fields(&format!("involvedObject.uid={}", pod.uid().unwrap_or_default()));
        let events = list::all::<Event>("list events", self.api(namespace), about).await.unwrap_or_default();
        let around = NamespaceSnapshot { version_label: self.labels.version.clone(), events, ..Default::default() };
        Ok(Some(PodFacts { replicas: None, ..plan::facts(&pod, &around) }))
    }

    /// One pod as it is now.
    pub async fn inspect(&self, namespace: &str, name: &str) -> Result<PodFacts, Error> {
        let (around, _) = self.snapshot(namespace, self.network_policies()).await?;
        let gone = Error::NotFound(format!("There is no pod {name} in {namespace}. It may have been replaced."));
        let position = around.pods.iter().position(|pod| pod.metadata.name.as_deref() == Some(name)).ok_or(gone)?;
        Ok(blocking::run(move || plan::facts(&around.pods[position], &around)).await)
    }

    /// The other pods on which this session could start.
    pub async fn siblings(&self, permit: &Permit<Start>) -> Result<Vec<PodFacts>, Error> {
        let session = permit.session();
        let all = self.pod_list(&session.namespace, Freshness::Recent).await?;
        let siblings = all.pods.iter().filter(|pod| {
            pod.stage != Stage::Terminating
                && pod.is_sibling_of(&session.target)
                && lifecycle::check_target(session, pod, session.tier).is_ok()
        });
        Ok(siblings.cloned().collect())
    }

    /// The pods, Services and disruption budgets of a namespace as they are now: all that decides a recycle.
    pub async fn availability(&self, namespace: &str) -> Result<NamespaceSnapshot, Error> {
        Ok(self.availability_with_version(namespace).await?.0)
    }

    async fn availability_with_version(&self, namespace: &str) -> Result<(NamespaceSnapshot, String), Error> {
        let ((pods, version), services, budgets) = try_join!(
            biased;
            list::with_version("list pods", self.api(namespace), ListParams::default()),
            list("list Services", self.api(namespace)),
            list_if_allowed("list disruption budgets", self.api(namespace)),
        )?;
        Ok((NamespaceSnapshot { pods, services, budgets, ..NamespaceSnapshot::default() }, version))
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

    pub(super) async fn network_policies(&self) -> Result<Arc<Vec<NetworkPolicy>>, Error> {
        list("list NetworkPolicies", Api::all(self.client())).await.map(Arc::new)
    }

    /// Reads what bears on the pods of a namespace. One round of calls side by side, and a second only where a
    /// NetworkPolicy reads pods' labels. It also gives the resource version of the pods' list.
    pub(super) async fn snapshot(
        &self,
        namespace: &str,
        policies: impl Future<Output = Result<Arc<Vec<NetworkPolicy>>, Error>>,
    ) -> Result<(NamespaceSnapshot, String), Error> {
        let (metadata, (availability, version), room, claims, policies) = try_join!(
            biased;
            self.namespace(namespace),
            self.availability_with_version(namespace),
            self.room(namespace),
            list("list volume claims", self.api(namespace)),
            policies,
        )?;
        let around = NamespaceSnapshot {
            namespace: namespace.to_owned(),
            namespace_labels: metadata.labels.unwrap_or_default(),
            version_label: self.labels.version.clone(),
            claims,
            room,
            ..availability
        };
        let add_policies =
            move || NamespaceSnapshot { policies: plan::policies_bearing_on(&around, &policies), ..around };
        let mut around = blocking::run(add_policies).await;
        if plan::needs_claimants(&around) {
            around.claimants = self.claimants(namespace, &around.services).await?;
        }
        Ok((around, version))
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

async fn list<K: Listable>(action: &'static str, api: Api<K>) -> Result<Vec<K>, Error> {
    list::all(action, api, ListParams::default()).await
}

/// Lists a kind that the policies chart of release 0.1.0 gives no right to. Without the right there are none, as in
/// that release, and the doctor asks for the upgrade.
async fn list_if_allowed<K: Listable>(action: &'static str, api: Api<K>) -> Result<Vec<K>, Error> {
    match list(action, api).await {
        Err(error) if error.is_for_lack_of_rights() => Ok(Vec::new()),
        listed => listed,
    }
}
