//! The namespaces that are apps' environments.

use k8s_openapi::{api::core::v1::Namespace, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use kube::{Api, api::ListParams, core::PartialObjectMeta};
use tower_shared::{api::Environment, request::check_name, tier::Tier};

use super::{Cluster, Error, call, list};

impl Cluster {
    /// As they are now, with the owners that the namespaces name. Pages read [`Self::known`] instead.
    pub async fn environments(&self) -> Result<Vec<Environment>, Error> {
        Ok(self.list_environments().await?.0)
    }

    /// As it is now.
    pub async fn environment(&self, namespace: &str) -> Result<Environment, Error> {
        self.as_environment(&self.namespace(namespace).await?).ok_or_else(|| self.no_environment(namespace))
    }

    /// With the list's resource version.
    pub(super) async fn list_environments(&self) -> Result<(Vec<Environment>, String), Error> {
        let labelled = ListParams::default().labels(&self.environment_selector());
        let (namespaces, version) = list::with_version("list namespaces", self.namespaces(), labelled).await?;
        Ok((namespaces.iter().filter_map(|one| self.as_environment(&one.metadata)).collect(), version))
    }

    pub(super) fn environment_selector(&self) -> String {
        format!("{},{}", self.labels.app, self.labels.env)
    }

    pub(super) fn namespaces(&self) -> Api<PartialObjectMeta<Namespace>> {
        Api::all(self.client())
    }

    /// Empty when there is no such namespace.
    pub(super) async fn namespace(&self, name: &str) -> Result<ObjectMeta, Error> {
        check_name("namespace", name).map_err(|_| self.no_environment(name))?;
        let namespace = call("read the namespace", Api::<Namespace>::all(self.client()).get_opt(name)).await?;
        Ok(namespace.map(|namespace| namespace.metadata).unwrap_or_default())
    }

    pub(super) fn as_environment(&self, namespace: &ObjectMeta) -> Option<Environment> {
        let label = |key: &String| namespace.labels.as_ref()?.get(key).map(String::as_str);
        let name = |key| label(key).filter(|value| !value.is_empty()).map(str::to_owned);
        let environment = Environment {
            app: name(&self.labels.app)?,
            env: name(&self.labels.env)?,
            tier: Tier::of_namespace(self.tier, label(&self.labels.preview), label(&self.labels.tier)),
            ..Environment::unread(&self.name, namespace.name.as_ref()?)
        };
        Some(environment.with_labelled_owners(namespace.labels.as_ref()?, self.labels.of_owners()))
    }

    /// The same words whether or not the namespace exists, which is nobody's business here.
    fn no_environment(&self, namespace: &str) -> Error {
        let (cluster, app, env) = (&self.name, &self.labels.app, &self.labels.env);
        Error::NotFound(format!("The cluster {cluster} has no namespace {namespace} with the labels {app} and {env}."))
    }
}
