//! Keeps the index of apps current with the clusters and the catalog.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::future::{join_all, select_all};
use tokio::time::sleep;
use tower_shared::{api::Environment, live::Subject};

use super::with_owner;
use crate::{app::App, app_index::AppIndex, blocking, changes, kube::Cluster};

/// A burst of changes builds the index once.
const REBUILD_SPACING: Duration = Duration::from_millis(100);
const SAVE_SPACING: Duration = Duration::from_secs(5);

/// Runs until shutdown.
pub async fn follow(app: App) {
    let clusters =
        app.clusters.iter().map(|cluster| async { tokio::join!(cluster.follow(), save_copies(&app, cluster)) });
    let clusters = join_all(clusters);
    app.shutdown.run_until_cancelled(async { tokio::join!(clusters, rebuild_on_change(&app)) }).await;
}

async fn rebuild_on_change(app: &App) {
    let mut copies = HashMap::new();
    for cluster in app.clusters.iter() {
        match app.db.saved_environments(&cluster.name).await {
            Ok(saved) => drop(copies.insert(cluster.name.clone(), saved)),
            Err(error) => tracing::warn!(%error, cluster = cluster.name, "could not read the saved environments"),
        }
    }
    let copies = Arc::new(copies);
    let mut clusters: Vec<_> = app.clusters.iter().map(|cluster| cluster.known_changes()).collect();
    let mut catalog = app.catalog.versions();
    loop {
        clusters.iter_mut().for_each(|cluster| cluster.mark_unchanged());
        let (builder, copies) = (app.clone(), copies.clone());
        let index = Arc::new(blocking::run(move || build(&builder, &copies)).await);
        if let Some(before) = app.apps.send_replace(Some(index.clone())) {
            let apps = (before.digest != index.digest).then_some(Subject::Apps);
            let states = (before.clusters != index.clusters).then_some(Subject::Clusters);
            changes::publish(app, apps.into_iter().chain(states).collect());
        }
        sleep(REBUILD_SPACING).await;
        tokio::select! {
            _ = select_all(clusters.iter_mut().map(|cluster| Box::pin(cluster.changed()))) => {}
            _ = catalog.changed() => {}
        }
    }
}

/// `copies` stand in for the clusters that this gateway has not read yet.
fn build(app: &App, copies: &HashMap<String, Vec<Environment>>) -> AppIndex {
    let clusters: Vec<_> = app.clusters.iter().map(|cluster| (cluster.name.as_str(), cluster.known())).collect();
    let environments = clusters.iter().flat_map(|(name, known)| match &known.environments {
        Some(read) => read.values().cloned().collect(),
        None => copies.get(*name).cloned().unwrap_or_default(),
    });
    let environments = environments.map(|environment| with_owner(app, environment)).collect();
    AppIndex::new(environments, clusters.iter().map(|(name, known)| (*name, known)))
}

async fn save_copies(app: &App, cluster: &Cluster) {
    let (mut changes, mut saved) = (cluster.known_changes(), None);
    while changes.wait_for(|known| known.environments != saved).await.is_ok() {
        let read = cluster.known().environments;
        match app.db.save_environments(&cluster.name, read.iter().flat_map(|all| all.values()).cloned().collect()).await
        {
            Ok(()) => saved = read,
            Err(error) => tracing::warn!(%error, cluster = cluster.name, "could not save the environments"),
        }
        sleep(SAVE_SPACING).await;
    }
}
