//! The names of a cluster's workloads, for the search.

use std::{collections::BTreeSet, fmt::Debug, sync::Arc};

use k8s_openapi::{
    api::{
        apps::v1::{DaemonSet, Deployment, ReplicaSet, StatefulSet},
        batch::v1::{CronJob, Job},
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use kube::{Api, Resource, api::ListParams};
use serde::de::DeserializeOwned;

use super::{Cluster, Error, call};
use crate::cache::TtlCache;

pub type Cache = TtlCache<Result<Arc<BTreeSet<WorkloadName>>, Error>, 5>;

/// Only Argo Rollouts' ReplicaSets have it. Tower may not read a Rollout itself.
const ROLLOUT_LABEL: &str = "rollouts-pod-template-hash";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkloadName {
    pub namespace: String,
    pub name: String,
    pub kind: String,
}

impl Cluster {
    /// In every namespace, at most a few seconds old.
    pub async fn workloads(&self) -> Result<Arc<BTreeSet<WorkloadName>>, Error> {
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
        self.workloads.get(read).await
    }

    async fn workloads_of_kind<K>(&self, label: &str) -> Result<Vec<WorkloadName>, Error>
    where
        K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug,
    {
        let params = ListParams::default().labels(label).match_any();
        let listed = call("list workloads", Api::<K>::all(self.client()).list_metadata(&params)).await?;
        Ok(listed.items.into_iter().filter_map(|object| name_of(&K::kind(&()), object.metadata)).collect())
    }
}

/// A CronJob's Jobs and a Rollout's ReplicaSets go by their owner's name, as their pods do on the environment's page.
fn name_of(kind: &str, object: ObjectMeta) -> Option<WorkloadName> {
    let owner =
        object.owner_references.into_iter().flatten().find(|owner| matches!(&*owner.kind, "CronJob" | "Rollout"));
    let (kind, name) = owner.map_or((kind.to_owned(), object.name?), |owner| (owner.kind, owner.name));
    Some(WorkloadName { namespace: object.namespace?, name, kind })
}
