//! Every app with its environments and owners, built once for each change and not for each request.

use std::collections::BTreeMap;

use bytes::Bytes;
use tower_shared::{
    api::{AppSummary, Environment},
    evidence::Digest,
    live::{ClusterState, Reachability},
    tier::Tier,
};

use crate::kube;

pub struct AppIndex {
    /// By name, each with its Ground environments first.
    pub apps: BTreeMap<String, AppSummary>,
    /// The apps as one JSON array, which every home page asks for.
    pub json: Bytes,
    /// Of `json`.
    pub digest: Digest,
    pub clusters: Vec<ClusterState>,
    /// A cluster has neither listed its namespaces yet nor failed to.
    pub is_incomplete: bool,
    /// Why a cluster is unreachable.
    pub failure: Option<kube::Error>,
}

impl AppIndex {
    pub fn new<'a>(
        mut environments: Vec<Environment>,
        clusters: impl Iterator<Item = (&'a str, &'a kube::Known)>,
    ) -> Self {
        environments.sort_by_cached_key(|one| (one.tier == Tier::Flight, one.env.clone(), one.cluster.clone()));
        let mut apps = BTreeMap::new();
        for environment in environments {
            let name = environment.app.clone();
            let app = apps.entry(name.clone()).or_insert(AppSummary { name, environments: Vec::new() });
            app.environments.push(environment);
        }
        let json = Bytes::from(serde_json::to_vec(&Vec::from_iter(apps.values())).unwrap_or_default());
        let digest = Digest::of(&json);
        let mut index = Self { apps, json, digest, clusters: Vec::new(), is_incomplete: false, failure: None };
        for (name, known) in clusters {
            index.clusters.push(ClusterState { name: name.to_owned(), reachability: known.reachability });
            index.is_incomplete |= known.environments.is_none() && known.failure.is_none();
            index.failure = index.failure.or(known.failure.clone());
        }
        index
    }

    /// True only in the gateway's first moments, until each cluster has answered or counts as slow.
    pub fn is_starting(&self) -> bool {
        self.clusters.iter().any(|cluster| cluster.reachability == Reachability::Connecting)
    }
}
