//! The pods of the namespaces that pages show. All tabs share one list of each, and while a namespace does not change,
//! a tab that polls it costs the API server nothing.

use std::{
    collections::HashMap,
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures::StreamExt;
use k8s_openapi::api::{
    core::v1::{Event, Pod},
    networking::v1::NetworkPolicy,
};
use kube::{
    Api, Resource,
    api::{ListParams, WatchParams},
    core::PartialObjectMeta,
};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tower_shared::{
    evidence::Digest,
    permit::AppPermit,
    plan::{self, NamespaceSnapshot},
    pod::{PodFacts, SpecialPod},
};

use super::{Cluster, Error, list};
use crate::{blocking, cache::Cache};

const POD_EVENTS: &str = "involvedObject.kind=Pod";

/// Each watched namespace takes two connections. Past this many, over all clusters, a poll reads the list again.
static WATCHES: Semaphore = Semaphore::const_new(200);

/// A cluster's answer. A failure is kept too, briefly: a struggling cluster needs fewer calls.
type Shared<T> = Cache<Result<Arc<T>, Error>>;

#[derive(Default)]
pub struct PodLists {
    by_namespace: Mutex<HashMap<String, Arc<Shared<PodList>>>>,
    policies: Shared<Vec<NetworkPolicy>>,
}

impl PodLists {
    fn by_namespace(&self) -> MutexGuard<'_, HashMap<String, Arc<Shared<PodList>>>> {
        self.by_namespace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn forget_old(&self) {
        let is_recent = |shared: &Shared<PodList>| shared.latest().is_some_and(|(age, _)| age < list::LONGEST_KEPT);
        self.by_namespace().retain(|_, shared| Arc::strong_count(shared) > 1 || is_recent(shared));
    }
}

pub struct PodList {
    /// The app's own pods, without Tower's copies.
    pub pods: Vec<PodFacts>,
    /// Of `pods`.
    pub digest: Digest,
    /// Cancelled once no watch vouches for the list.
    unwatched: CancellationToken,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    /// At most as old as [`list::kept_for`] says.
    Recent,
    /// Also an older list, while no pod and no event has changed. The quotas, budgets, Services and policies around the
    /// pods may then be a minute old.
    Unchanged,
}

impl Cluster {
    pub async fn pods(&self, _: &AppPermit, namespace: &str, freshness: Freshness) -> Result<Arc<PodList>, Error> {
        self.pod_list(namespace, freshness).await
    }

    pub(super) async fn pod_list(&self, namespace: &str, freshness: Freshness) -> Result<Arc<PodList>, Error> {
        self.check_reachable()?;
        let shared = self.pod_lists.by_namespace().entry(namespace.to_owned()).or_default().clone();
        let is_fresh = |kept: &Result<Arc<PodList>, Error>, age| match kept {
            Ok(kept) if freshness == Freshness::Unchanged && !kept.unwatched.is_cancelled() => true,
            kept => age < list::kept_for(kept.as_ref().map_or(0, |kept| kept.pods.len())),
        };
        shared.get(is_fresh, self.read_pod_list(namespace, freshness)).await
    }

    async fn read_pod_list(&self, namespace: &str, freshness: Freshness) -> Result<Arc<PodList>, Error> {
        let (snapshot, events) = tokio::join!(
            self.snapshot(namespace, self.shared_policies()),
            list::with_version::<Event>("list events", self.api(namespace), ListParams::default().fields(POD_EVENTS)),
        );
        let (snapshot, pods_version) = snapshot?;
        // Events are often the first thing that a struggling cluster fails to list, and the pods matter more.
        let (events, events_version) = events.ok().unzip();
        let unwatched = CancellationToken::new();
        let while_watched = unwatched.clone().drop_guard();
        if freshness == Freshness::Unchanged
            && let Some(events_version) = events_version
            && let Ok(turn) = WATCHES.try_acquire()
        {
            let pods = next_change::<Pod>(self.api(namespace), "", pods_version);
            let events = next_change::<Event>(self.api(namespace), POD_EVENTS, events_version);
            tokio::spawn(async move {
                let _held = (turn, while_watched);
                tokio::select! { _ = pods => {}, _ = events => {}, () = tokio::time::sleep(list::LONGEST_KEPT) => {} }
            });
        }
        let describe = move || {
            let mut pods = plan::all_facts(&NamespaceSnapshot { events: events.unwrap_or_default(), ..snapshot });
            pods.retain(|pod| pod.oddity != Some(SpecialPod::Copy));
            let digest = Digest::of(&serde_json::to_vec(&pods).unwrap_or_default());
            Arc::new(PodList { pods, digest, unwatched })
        };
        Ok(blocking::run(describe).await)
    }

    async fn shared_policies(&self) -> Result<Arc<Vec<NetworkPolicy>>, Error> {
        let is_fresh =
            |kept: &Result<Arc<Vec<_>>, _>, age| age < list::kept_for(kept.as_ref().map_or(0, |all| all.len()));
        self.pod_lists.policies.get(is_fresh, self.network_policies()).await
    }
}

/// Resolves at the first change after `version`, and when the watch fails.
async fn next_change<K: Resource + 'static>(api: Api<PartialObjectMeta<K>>, fields: &str, version: String) -> Option<()>
where
    PartialObjectMeta<K>: list::Listable + std::fmt::Debug,
{
    let params = WatchParams::default().fields(fields).disable_bookmarks();
    pin!(api.watch(&params, &version).await.ok()?).next().await.map(drop)
}
