//! The names of a cluster's workloads, for the search.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use k8s_openapi::{
    api::{
        apps::v1::{DaemonSet, Deployment, ReplicaSet, StatefulSet},
        batch::v1::{CronJob, Job},
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use kube::{Api, Resource, api::ListParams, core::PartialObjectMeta};
use tower_shared::live::Reachability;

use super::{
    Cluster, Error,
    list::{self, Listable},
};

pub type Cache = crate::cache::Cache<Names>;
type Names = Result<Arc<BTreeSet<WorkloadName>>, Error>;

const SHORTEST_KEPT: Duration = Duration::from_secs(5);
/// How long a search that spans all clusters waits for one that has been answering: for its first list, and for a newer one.
const FIRST_LIST_TIMEOUT: Duration = Duration::from_secs(3);
const NEWER_LIST_TIMEOUT: Duration = Duration::from_millis(300);

/// Only Argo Rollouts' ReplicaSets have it. Tower may not read a Rollout itself.
const ROLLOUT_LABEL: &str = "rollouts-pod-template-hash";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkloadName {
    pub namespace: String,
    pub name: String,
    pub kind: String,
}

impl Cluster {
    /// In every namespace. It never waits for a cluster that is known to be slow, but gives what that said last.
    pub async fn workloads(self: &Arc<Self>) -> Names {
        self.check_reachable()?;
        let earlier = self.workloads.latest().and_then(|(_, names)| names.ok());
        let wait = match (self.reachability(), &earlier) {
            (Reachability::Slow, _) => Duration::ZERO,
            (_, Some(_)) => NEWER_LIST_TIMEOUT,
            (_, None) => FIRST_LIST_TIMEOUT,
        };
        // In a task of its own, so that a late answer is there for the next search.
        let cluster = self.clone();
        match tokio::time::timeout(wait, tokio::spawn(async move { cluster.recent_workloads().await })).await {
            Ok(Ok(names)) => names,
            _ => earlier.ok_or_else(|| Error::Silent(self.name.clone())),
        }
    }

    /// The same, however long the cluster takes.
    pub async fn recent_workloads(&self) -> Names {
        let read = async {
            let (deployments, stateful_sets, daemon_sets, cron_jobs, jobs, rollouts) = tokio::try_join!(
                self.workloads_of_kind::<Deployment>(""),
                self.workloads_of_kind::<StatefulSet>(""),
                self.workloads_of_kind::<DaemonSet>(""),
                self.workloads_of_kind::<CronJob>(""),
                self.workloads_of_kind::<Job>(""),
                self.workloads_of_kind::<ReplicaSet>(ROLLOUT_LABEL),
            )?;
            let all = [deployments, stateful_sets, daemon_sets, cron_jobs, jobs, rollouts];
            Ok(Arc::new(all.into_iter().flatten().collect()))
        };
        let is_fresh =
            |kept: &Names, age| age < list::kept_for(kept.as_ref().map_or(0, |all| all.len())).max(SHORTEST_KEPT);
        self.workloads.get(is_fresh, read).await
    }

    async fn workloads_of_kind<K>(&self, label: &str) -> Result<Vec<WorkloadName>, Error>
    where
        K: Resource<DynamicType = ()>,
        PartialObjectMeta<K>: Listable<DynamicType = ()>,
    {
        let api = Api::<PartialObjectMeta<K>>::all(self.client());
        let listed = list::all("list workloads", api, ListParams::default().labels(label)).await?;
        Ok(listed.into_iter().filter_map(|object| name_of(&K::kind(&()), object.metadata)).collect())
    }
}

/// A CronJob's Jobs and a Rollout's ReplicaSets go by their owner's name, as their pods do on the environment's page.
fn name_of(kind: &str, object: ObjectMeta) -> Option<WorkloadName> {
    let owner =
        object.owner_references.into_iter().flatten().find(|owner| matches!(&*owner.kind, "CronJob" | "Rollout"));
    let (kind, name) = owner.map_or((kind.to_owned(), object.name?), |owner| (owner.kind, owner.name));
    Some(WorkloadName { namespace: object.namespace?, name, kind })
}
