//! Finds the Argo CD application that manages a pod, and has Argo CD delete the pod.

use std::collections::{BTreeMap, HashSet};

use anyhow::Context;
use futures::future::try_join_all;
use k8s_openapi::{api::core::v1::Pod, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use kube::{
    Api, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use tower_connectors::argocd::{self, ArgoCd, Membership};
use tower_shared::{
    health::{self, Diagnosis, argocd::Answer},
    plan,
};

use super::{Cluster, Error, call};
use crate::config::{ArgoCdConfig, read_text};

/// A pod, its ReplicaSet, and that one's Deployment.
const GENERATIONS: usize = 3;
/// Each takes the doctor one call.
const PROJECTS_TRIED: usize = 20;

pub(super) fn connect(config: &ArgoCdConfig) -> anyhow::Result<ArgoCd> {
    anyhow::ensure!(matches!(config.url.scheme(), "http" | "https"), "url: must start with http:// or https://");
    let authority = config.ca_file.as_deref().map(read_text).transpose().context("ca_file")?;
    Ok(ArgoCd::new(config.url.clone(), config.token.to_secret_string(), authority.as_deref().map(str::as_bytes))?)
}

impl Cluster {
    /// Names the application. Absent when Argo CD did not delete the pod, because it does not manage it.
    pub async fn delete_through_argocd(&self, pod: &Pod) -> anyhow::Result<Option<String>> {
        let Some(argo) = &self.argocd else { return Ok(None) };
        let Some(application) = self.marked_application(pod).await? else { return Ok(None) };
        let (namespace, name, uid) =
            (pod.namespace().unwrap_or_default(), pod.name_any(), pod.uid().unwrap_or_default());
        let target = argocd::Pod { namespace: &namespace, name: &name, uid: &uid };
        match argo.membership(&application, target).await? {
            Membership::Managed => {}
            Membership::NotManaged => return Ok(None),
            Membership::NoSuchApplication => anyhow::bail!("Argo CD shows Tower no application {application}"),
        }
        // Argo CD deletes by name, and a StatefulSet's next pod has the same one.
        if self.pod(&namespace, &name).await?.is_none_or(|now| now.uid() != pod.uid()) {
            return Ok(None);
        }
        argo.delete_pod(&application, target).await?;
        Ok(Some(application))
    }

    /// `None` on a cluster without Argo CD.
    pub(super) async fn diagnose_argocd(&self) -> Option<Diagnosis> {
        let answer = match self.try_projects(self.argocd.as_ref()?).await {
            Ok(projects) => Answer::Projects(projects),
            Err(argocd::Error::TokenRefused(words)) => Answer::TokenRefused(words),
            Err(error) => Answer::Failed(error.to_string()),
        };
        Some(health::argocd::diagnose(&answer))
    }

    /// Tries one application of each project that deploys to an app's namespace here, or of any if none names one.
    async fn try_projects(&self, argo: &ArgoCd) -> Result<Vec<(String, bool)>, argocd::Error> {
        let environments = async {
            self.check_reachable()?;
            self.environments().await
        };
        let (applications, environments) = tokio::join!(argo.applications(), environments);
        let environments = environments.unwrap_or_default();
        let namespaces: HashSet<&str> = environments.iter().map(|environment| environment.namespace.as_str()).collect();
        let (here, elsewhere): (Vec<_>, Vec<_>) =
            applications?.into_iter().partition(|application| namespaces.contains(application.destination.as_str()));
        let applications = if here.is_empty() { elsewhere } else { here };
        let by_project: BTreeMap<_, _> = applications.into_iter().map(|one| (one.project.clone(), one)).collect();
        let tries = by_project.into_iter().take(PROJECTS_TRIED).map(|(project, application)| async move {
            argo.may_delete_pods(&application).await.map(|allowed| (project, allowed))
        });
        try_join_all(tries).await
    }

    /// Argo CD marks only what it applies, so the mark of the topmost owner counts.
    async fn marked_application(&self, pod: &Pod) -> Result<Option<String>, Error> {
        let mut application = plan::argo_application("Pod", &pod.metadata);
        let mut object = pod.metadata.clone();
        for _ in 1..GENERATIONS {
            let Some((kind, owner)) = self.owner_of(object).await? else { break };
            application = plan::argo_application(&kind, &owner).or(application);
            object = owner;
        }
        Ok(application)
    }

    async fn owner_of(&self, object: ObjectMeta) -> Result<Option<(String, ObjectMeta)>, Error> {
        let owner = object.owner_references.iter().flatten().find(|owner| owner.controller == Some(true));
        let Some(owner) = owner.cloned() else { return Ok(None) };
        let group = match (owner.api_version.as_str(), owner.kind.as_str()) {
            ("apps/v1", _) => "apps",
            ("v1", "ReplicationController") => "",
            // Tower may not read an operator's kind, but one such as a Rollout hands its annotations down.
            _ => {
                return Ok(Some((owner.kind, ObjectMeta { name: Some(owner.name), owner_references: None, ..object })));
            }
        };
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", &owner.kind));
        let owners = Api::<DynamicObject>::namespaced_with(self.client(), &object.namespace.unwrap_or_default(), &kind);
        let found = call("read the pod's owner", owners.get_opt(&owner.name)).await?;
        Ok(found.map(|found| (owner.kind, found.metadata)))
    }
}
