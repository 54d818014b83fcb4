//! Follows a cluster in the background: its environments by a watch, and whether it answers by a probe. A request
//! that needs either reads it from memory, so no cluster can hold up another's pages.

use std::{collections::BTreeMap, convert::Infallible, pin::pin, sync::Arc, time::Duration};

use futures::TryStreamExt;
use kube::{
    ResourceExt,
    api::{ListParams, WatchEvent, WatchParams},
};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tower_shared::{api::Environment, live::Reachability};

use super::{Cluster, Error, call};

/// A cluster that takes longer over one small call counts as slow.
const SLOW_AFTER: Duration = Duration::from_secs(2);
const PROBE_INTERVAL: Duration = Duration::from_secs(5);
const RETRY_INTERVAL: Duration = Duration::from_secs(2);
/// The list is then read afresh, which also bounds the harm of a watch that has died without a word.
const WATCH_SECONDS: u32 = 290;

/// What this gateway knows of a cluster.
#[derive(Clone, Default)]
pub struct Known {
    pub reachability: Reachability,
    /// Why it is unreachable.
    pub failure: Option<Error>,
    /// By namespace, with the owners that the namespace names. Absent until they have been read. They outlast an
    /// outage, so that apps stay listed and broken glass can be announced during one.
    pub environments: Option<Arc<BTreeMap<String, Environment>>>,
}

impl Cluster {
    pub fn known(&self) -> Known {
        self.known.borrow().clone()
    }

    pub fn known_changes(&self) -> watch::Receiver<Known> {
        self.known.subscribe()
    }

    pub fn reachability(&self) -> Reachability {
        self.known.borrow().reachability
    }

    /// As it was last read.
    pub fn known_environment(&self, namespace: &str) -> Option<Environment> {
        self.known.borrow().environments.as_ref()?.get(namespace).cloned()
    }

    /// Fails at once while the cluster is known to be unreachable, where a call might take its whole timeout to fail.
    pub fn check_reachable(&self) -> Result<(), Error> {
        self.known.borrow().failure.clone().map_or(Ok(()), Err)
    }

    /// Keeps [`Self::known`] current.
    pub async fn follow(&self) -> Infallible {
        loop {
            if let Err(error) = self.list_and_watch().await {
                if self.reachability() != Reachability::Unreachable {
                    tracing::warn!(cluster = self.name, %error, "a cluster is unreachable");
                }
                self.set_reachability(Reachability::Unreachable, Some(error));
            }
            self.pod_lists.forget_old();
            sleep(RETRY_INTERVAL).await;
        }
    }

    /// `Ok` when only the watch has ended, as watches do.
    async fn list_and_watch(&self) -> Result<(), Error> {
        let list = async {
            let (found, version) = self.list_environments().await?;
            let found = Some(Arc::new(found.into_iter().map(|one| (one.namespace.clone(), one)).collect()));
            self.known.send_if_modified(|known| std::mem::replace(&mut known.environments, found.clone()) != found);
            Ok(version)
        };
        // A long list takes a while on a sound cluster too.
        let version = if self.reachability() == Reachability::Reachable { list.await } else { self.timed(list).await }?;
        tokio::select! {
            error = self.probe_until_failure() => Err(error),
            ended = timeout(Duration::from_secs((WATCH_SECONDS + 10).into()), self.watch_environments(&version)) => {
                tracing::debug!(cluster = self.name, ?ended, "the watch of the namespaces ended");
                Ok(())
            }
        }
    }

    async fn watch_environments(&self, version: &str) -> kube::Result<()> {
        let params = WatchParams::default().labels(&self.environment_selector()).timeout(WATCH_SECONDS);
        let namespaces = self.namespaces();
        let mut events = pin!(namespaces.watch(&params, version).await?);
        while let Some(event) = events.try_next().await? {
            let (name, environment) = match event {
                WatchEvent::Added(one) | WatchEvent::Modified(one) => {
                    (one.name_any(), self.as_environment(&one.metadata))
                }
                WatchEvent::Deleted(one) => (one.name_any(), None),
                WatchEvent::Bookmark(_) => continue,
                WatchEvent::Error(_) => break,
            };
            if self.known_environment(&name) != environment {
                self.known.send_modify(|known| {
                    let all = Arc::make_mut(known.environments.get_or_insert_default());
                    match environment {
                        Some(environment) => all.insert(name, environment),
                        None => all.remove(&name),
                    };
                });
            }
        }
        Ok(())
    }

    /// A watch is as silent on a dead cluster as on a quiet one.
    async fn probe_until_failure(&self) -> Error {
        let (namespaces, one) = (self.namespaces(), ListParams::default().limit(1));
        loop {
            sleep(PROBE_INTERVAL).await;
            self.pod_lists.forget_old();
            if let Err(error) = self.timed(call("list namespaces", namespaces.list(&one))).await {
                return error;
            }
        }
    }

    /// Makes a call, and notes whether the cluster was quick or slow to answer it.
    async fn timed<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let mut call = pin!(call);
        let (answer, pace) = match timeout(SLOW_AFTER, &mut call).await {
            Ok(answer) => (answer, Reachability::Reachable),
            Err(_) => {
                if self.reachability() != Reachability::Unreachable {
                    self.set_reachability(Reachability::Slow, None);
                }
                (call.await, Reachability::Slow)
            }
        };
        answer.inspect(|_| self.set_reachability(pace, None))
    }

    fn set_reachability(&self, reachability: Reachability, failure: Option<Error>) {
        self.known.send_if_modified(|known| {
            known.failure = failure;
            std::mem::replace(&mut known.reachability, reachability) != reachability
        });
    }
}
