//! Apps, their environments, and who owns them.

mod follow;

use std::{collections::HashSet, sync::Arc, time::Duration};

pub use follow::follow;
use futures::future::join_all;
use tower_shared::{
    access,
    api::{AppSummary, Environment, Workload},
    ownership,
    person::Actor,
};

use crate::{app::App, app_index::AppIndex, blocking, kube::Error};

/// Longer than a cluster gets to answer.
const FIRST_LIST_TIMEOUT: Duration = Duration::from_secs(12);
const MAX_WORKLOADS: usize = 50;

/// Replaces the owners that the namespace's labels name with those of the config or the catalog, if either has any.
pub fn with_owner(app: &App, environment: Environment) -> Environment {
    let configured = app.config.apps.get(&environment.app);
    let cataloged = app.catalog.owner_of(&environment.app, &environment.namespace);
    ownership::resolve(environment, configured, cataloged)
}

/// The environments of the clusters that this gateway has read, each as it was last read.
pub fn environments(app: &App) -> Vec<Environment> {
    let read = app.clusters.iter().filter_map(|cluster| cluster.known().environments);
    read.flat_map(|all| all.values().map(|one| with_owner(app, one.clone())).collect::<Vec<_>>()).collect()
}

pub async fn environment(app: &App, cluster: &str, namespace: &str) -> Result<Environment, Error> {
    let cluster = app.clusters.get(cluster)?;
    // Only a namespace that the watch has not brought yet costs a call.
    let environment = match cluster.known_environment(namespace) {
        Some(known) => known,
        None => {
            cluster.check_reachable()?;
            cluster.environment(namespace).await?
        }
    };
    Ok(with_owner(app, environment))
}

/// The index. It waits for a slow cluster's first list only if `is_enough` finds nothing to answer with.
pub async fn index(app: &App, is_enough: impl Fn(&AppIndex) -> bool) -> Result<Arc<AppIndex>, Error> {
    let is_ready = |index: &Option<Arc<AppIndex>>| {
        index.as_ref().is_some_and(|index| !index.is_starting() && (!index.is_incomplete || is_enough(index)))
    };
    let mut indexes = app.apps.subscribe();
    drop(tokio::time::timeout(FIRST_LIST_TIMEOUT, indexes.wait_for(is_ready)).await);
    let index = app.apps.borrow().clone();
    index.ok_or_else(|| Error::Unreachable { action: "list namespaces", cause: "the gateway is starting".into() })
}

/// The index, unless an outage is why it is empty.
pub async fn all(app: &App) -> Result<Arc<AppIndex>, Error> {
    let index = index(app, |index| !index.apps.is_empty()).await?;
    index.failure.clone().filter(|_| index.apps.is_empty()).map_or(Ok(index), Err)
}

pub async fn find(app: &App, name: &str) -> Result<AppSummary, Error> {
    index(app, |index| index.apps.contains_key(name)).await?;
    all(app).await?.apps.get(name).cloned().ok_or_else(|| Error::NotFound("There is no such app.".into()))
}

/// The environments in which one of `actor`'s teams owns anything.
pub async fn owned_by(app: &App, actor: &Actor) -> Result<Vec<Environment>, Error> {
    let (index, teams) = (all(app).await?, HashSet::<&str>::from_iter(actor.teams.iter().map(String::as_str)));
    let is_owned = |one: &&Environment| {
        let of_workloads = one.workload_owners.values().flatten().map(String::as_str);
        one.teams().into_iter().chain(of_workloads).any(|team| teams.contains(team))
    };
    Ok(index.apps.values().flat_map(|summary| &summary.environments).filter(is_owned).cloned().collect())
}

/// The workloads with `text` in their names whose pods `actor` may see: exact names first, then the actor's own apps.
pub async fn search_workloads(app: &App, actor: &Actor, text: &str) -> Result<Vec<Workload>, Error> {
    match search_known_workloads(app, actor, text).await {
        // No other cluster has a match, so waiting for a slow one's first list holds nothing back.
        Err(Error::Silent(cluster)) => {
            app.clusters.get(&cluster)?.recent_workloads().await?;
            search_known_workloads(app, actor, text).await
        }
        found => found,
    }
}

async fn search_known_workloads(app: &App, actor: &Actor, text: &str) -> Result<Vec<Workload>, Error> {
    let index = all(app).await?;
    let environments = || index.apps.values().flat_map(|summary| &summary.environments);
    let has_visible =
        |name: &str| environments().any(|one| one.cluster == name && access::sees_environment(actor, one));
    let clusters = app.clusters.iter().filter(|cluster| has_visible(&cluster.name));
    let reads = clusters.map(|cluster| async move { (cluster.clone(), cluster.workloads().await) });
    let reads = join_all(reads.collect::<Vec<_>>()).await;
    let (app, actor, text) = (app.clone(), actor.clone(), text.trim().to_lowercase());
    blocking::run(move || {
        let (mut found, mut failure) = (Vec::new(), None);
        for (cluster, read) in reads {
            let names = read.inspect_err(|error| failure = Some(error.clone())).unwrap_or_default();
            found.extend(names.iter().filter(|one| one.name.contains(&text)).filter_map(|one| {
                let environment = with_owner(&app, cluster.known_environment(&one.namespace)?);
                access::sees_pods(&actor, &environment.resource_of(&one.name)).then(|| Workload {
                    environment,
                    kind: one.kind.clone(),
                    name: one.name.clone(),
                })
            }));
        }
        found.sort_by_cached_key(|one| {
            let is_own = actor.owns_any(&one.environment.resource_of(&one.name).teams);
            (one.name != text, !is_own, !one.name.starts_with(&text))
        });
        found.truncate(MAX_WORKLOADS);
        failure.filter(|_| found.is_empty()).map_or(Ok(found), Err)
    })
    .await
}
