//! Apps, their environments, and who owns them.

use std::{collections::BTreeMap, time::Duration};

use futures::future::join_all;
use tower_shared::{
    access,
    api::{AppSummary, Environment, Workload},
    ownership,
    person::Actor,
    tier::Tier,
};

use crate::{app::App, kube::Error};

/// How long a slow cluster may hold up a list that spans all of them.
const LIST_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_WORKLOADS: usize = 50;

/// Replaces the owners that the namespace's labels name with those of the config or the catalog, if either has any.
pub fn with_owner(app: &App, environment: Environment) -> Environment {
    let configured = app.config.apps.get(&environment.app);
    let cataloged = app.catalog.owner_of(&environment.app, &environment.namespace);
    ownership::resolve(environment, configured, cataloged)
}

/// Every environment. A cluster that does not answer counts as it was last read, so that it hides no other.
pub async fn environments(app: &App) -> Result<Vec<Environment>, Error> {
    let reads = app.clusters.iter().map(|cluster| tokio::time::timeout(LIST_TIMEOUT, cluster.environments()));
    let (mut found, mut failure) = (Vec::new(), None);
    for (cluster, read) in app.clusters.iter().zip(join_all(reads.collect::<Vec<_>>()).await) {
        match read.unwrap_or_else(|_| Err(Error::Silent(cluster.name.clone()))) {
            Ok(listed) => found.extend(listed),
            Err(error) => {
                found.extend(cluster.known_environments());
                failure = Some(error);
            }
        }
    }
    match failure {
        Some(error) if found.is_empty() => Err(error),
        _ => Ok(found.into_iter().map(|environment| with_owner(app, environment)).collect()),
    }
}

pub async fn environment(app: &App, cluster: &str, namespace: &str) -> Result<Environment, Error> {
    let cluster = app.clusters.get(cluster)?;
    // The list is shared by all tabs. Only a namespace that is newer than it costs a call.
    let environment = match cluster.environments().await?.into_iter().find(|listed| listed.namespace == namespace) {
        Some(listed) => listed,
        None => cluster.environment(namespace).await?,
    };
    Ok(with_owner(app, environment))
}

/// Every app by name, each with its Ground environments first.
pub async fn all(app: &App) -> Result<Vec<AppSummary>, Error> {
    let mut environments = environments(app).await?;
    environments.sort_by_cached_key(|one| (one.tier == Tier::Flight, one.env.clone(), one.cluster.clone()));
    let mut apps = BTreeMap::<String, Vec<Environment>>::new();
    for environment in environments {
        apps.entry(environment.app.clone()).or_default().push(environment);
    }
    Ok(apps.into_iter().map(|(name, environments)| AppSummary { name, environments }).collect())
}

pub async fn find(app: &App, name: &str) -> Result<AppSummary, Error> {
    let found = all(app).await?.into_iter().find(|summary| summary.name == name);
    found.ok_or_else(|| Error::NotFound("There is no such app.".into()))
}

/// The workloads with `text` in their names whose pods `actor` may see: exact names first, then the actor's own apps.
pub async fn search_workloads(app: &App, actor: &Actor, text: &str) -> Result<Vec<Workload>, Error> {
    let text = text.trim().to_lowercase();
    let mut visible = BTreeMap::<String, BTreeMap<String, Environment>>::new();
    for environment in environments(app).await? {
        if access::sees_environment(actor, &environment) {
            visible.entry(environment.cluster.clone()).or_default().insert(environment.namespace.clone(), environment);
        }
    }
    let reads = visible.keys().map(|name| async move {
        let cluster = app.clusters.get(name)?.clone();
        // In a task of its own, so that a slow cluster's answer is there for the next search.
        let read = tokio::time::timeout(LIST_TIMEOUT, tokio::spawn(async move { cluster.workloads().await })).await;
        read.ok().and_then(Result::ok).unwrap_or_else(|| Err(Error::Silent(name.clone())))
    });
    let (mut found, mut failure) = (Vec::new(), None);
    for (environments, read) in visible.values().zip(join_all(reads.collect::<Vec<_>>()).await) {
        match read {
            Ok(names) => found.extend(names.iter().filter(|one| one.name.contains(&text)).filter_map(|one| {
                let environment = environments.get(&one.namespace)?.clone();
                Some(Workload { environment, kind: one.kind.clone(), name: one.name.clone() })
            })),
            Err(error) => failure = Some(error),
        }
    }
    found.retain(|one| access::sees_pods(actor, &one.environment.resource_of(&one.name)));
    found.sort_by_key(|one| {
        (one.name != text, !actor.owns_any(&one.environment.resource_of(&one.name).teams), !one.name.starts_with(&text))
    });
    found.truncate(MAX_WORKLOADS);
    failure.filter(|_| found.is_empty()).map_or(Ok(found), Err)
}
