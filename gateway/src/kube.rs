//! The Kubernetes binding: it reads apps and pods, and creates and removes what `tower_shared::plan` describes.

mod approvers;
mod argocd;
mod attach;
mod checks;
mod connection;
mod credentials;
mod environments;
mod error;
mod follow;
mod grant;
mod launch;
mod list;
mod logs;
mod pod_lists;
mod pods;
mod signed;
mod watch;
mod workloads;

use std::sync::Arc;

use anyhow::Context;
pub use attach::AttachError;
pub use connection::read_kubeconfig;
pub use error::Error;
use error::call;
pub use follow::Known;
use k8s_openapi::{NamespaceResourceScope, api::authentication::v1::SelfSubjectReview};
use kube::{Api, Client, Resource, api::PostParams};
pub use list::PAGE_ITEMS;
pub use pod_lists::Freshness;
use tokio::sync::OnceCell;
use tower_connectors::argocd::ArgoCd;
use tower_shared::tier::Tier;

use crate::config::{ClusterConfig, Labels};

pub struct Clusters(Vec<Arc<Cluster>>);

impl Clusters {
    /// Calls no cluster, so one that is down does not keep the gateway from starting.
    pub async fn new(configs: &[ClusterConfig], labels: &Labels, installation: &str) -> anyhow::Result<Self> {
        let mut clusters = Vec::new();
        for config in configs {
            let cluster = Cluster::new(config, labels, installation).await.with_context(|| config.name.clone())?;
            clusters.push(Arc::new(cluster));
        }
        Ok(Self(clusters))
    }

    pub fn get(&self, name: &str) -> Result<&Arc<Cluster>, Error> {
        let found = self.iter().find(|cluster| cluster.name == name);
        found.ok_or_else(|| Error::NotFound(format!("Tower knows no cluster named {name}.")))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Cluster>> {
        self.0.iter()
    }
}

pub struct Cluster {
    pub name: String,
    pub tier: Tier,
    client: Client,
    kubeconfig: Option<Arc<credentials::KubeconfigFile>>,
    argocd: Option<ArgoCd>,
    labels: Labels,
    installation: String,
    identity: OnceCell<String>,
    known: tokio::sync::watch::Sender<Known>,
    pod_lists: pod_lists::PodLists,
    workloads: workloads::Cache,
    approvers: approvers::Cache,
}

impl Cluster {
    async fn new(config: &ClusterConfig, labels: &Labels, installation: &str) -> anyhow::Result<Self> {
        let (client, kubeconfig) = connection::connect(config).await?;
        Ok(Self {
            name: config.name.clone(),
            tier: config.tier,
            client,
            kubeconfig,
            argocd: config.argocd.as_ref().map(argocd::connect).transpose().context("argocd")?,
            labels: labels.clone(),
            installation: installation.to_owned(),
            identity: OnceCell::new(),
            known: Default::default(),
            pod_lists: pod_lists::PodLists::default(),
            workloads: workloads::Cache::default(),
            approvers: approvers::Cache::default(),
        })
    }

    fn client(&self) -> Client {
        self.client.clone()
    }

    /// The user name by which this cluster knows the gateway.
    pub async fn identity(&self) -> Result<String, Error> {
        let ask = async || {
            let (reviews, question) = (Api::all(self.client()), SelfSubjectReview::default());
            let review = call("learn its own name", reviews.create(&PostParams::default(), &question)).await?;
            let name = review.status.and_then(|status| status.user_info?.username);
            name.ok_or_else(|| Error::Unsuitable("The cluster did not tell Tower its own name.".into()))
        };
        self.identity.get_or_try_init(ask).await.cloned()
    }

    fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self, namespace: &str) -> Api<K> {
        Api::namespaced(self.client(), namespace)
    }
}
