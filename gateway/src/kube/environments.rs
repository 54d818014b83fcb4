//! The namespaces that are apps' environments.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use k8s_openapi::{api::core::v1::Namespace, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use kube::{Api, api::ListParams};
use tower_shared::{api::Environment, request::check_name, tier::Tier};

use super::{Cached, Cluster, Error, call};

#[derive(Default)]
pub struct Cache {
    listed: Cached<Vec<Environment>>,
    /// By namespace. It outlasts an outage, so that broken glass can be announced during one.
    known: Mutex<BTreeMap<String, Environment>>,
}

impl Cache {
    fn known(&self) -> MutexGuard<'_, BTreeMap<String, Environment>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Cluster {
    /// At most a few seconds old. The owners are those that the namespace's labels name.
    pub async fn environments(&self) -> Result<Vec<Environment>, Error> {
        let read = async {
            let labelled = ListParams::default().labels(&format!("{},{}", self.labels.app, self.labels.env));
            let namespaces = call("list namespaces", Api::<Namespace>::all(self.client()).list(&labelled)).await?;
            let found: Vec<_> = namespaces.iter().filter_map(|one| self.as_environment(&one.metadata)).collect();
            *self.environments.known() = found.iter().map(|one| (one.namespace.clone(), one.clone())).collect();
            Ok(found)
        };
        self.environments.listed.get(read).await
    }

    /// As it is now.
    pub async fn environment(&self, namespace: &str) -> Result<Environment, Error> {
        let found = self.as_environment(&self.namespace(namespace).await?);
        match &found {
            Some(environment) => self.environments.known().insert(namespace.to_owned(), environment.clone()),
            None => self.environments.known().remove(namespace),
        };
        found.ok_or_else(|| self.no_environment(namespace))
    }

    /// As they were last read.
    pub fn known_environments(&self) -> Vec<Environment> {
        self.environments.known().values().cloned().collect()
    }

    /// As it was last read.
    pub fn known_environment(&self, namespace: &str) -> Option<Environment> {
        self.environments.known().get(namespace).cloned()
    }

    /// Empty when there is no such namespace.
    pub(super) async fn namespace(&self, name: &str) -> Result<ObjectMeta, Error> {
        check_name("namespace", name).map_err(|_| self.no_environment(name))?;
        let namespace = call("read the namespace", Api::<Namespace>::all(self.client()).get_opt(name)).await?;
        Ok(namespace.map(|namespace| namespace.metadata).unwrap_or_default())
    }

    fn as_environment(&self, namespace: &ObjectMeta) -> Option<Environment> {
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
