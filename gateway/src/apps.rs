//! Apps, their environments, and who owns them.

use std::{collections::BTreeMap, time::Duration};

use futures::future::join_all;
use tower_shared::{
    api::{AppSummary, Environment},
    ownership,
    tier::Tier,
};

use crate::{app::App, kube::Error};

/// How long a slow cluster may hold up a list that spans all of them.
const LIST_TIMEOUT: Duration = Duration::from_secs(3);

/// Replaces the team of the namespace's label with the one that owns the app.
pub fn with_owner(app: &App, environment: Environment) -> Environment {
    let configured = app.config.apps.get(&environment.app).map(|config| config.owner.clone());
    let cataloged = app.catalog.owner_of(&environment.app, &environment.namespace);
    Environment { team: ownership::owner(configured, cataloged, environment.team), ..environment }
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
