//! What a gateway does by the clock. Every replica does all of it, and each change still happens once.

use std::{collections::HashMap, time::Duration};

use futures::future::join_all;
use tower_shared::{api::Environment, lifecycle::Step};

use crate::{
    app::{App, now},
    cluster::Cluster,
    directory, lease,
    problem::Problem,
    sessions,
};

const HEARTBEAT: Duration = Duration::from_secs(1);
const TIMERS: Duration = Duration::from_millis(500);
const OWNERS: Duration = Duration::from_secs(15);
const ORPHANS: Duration = Duration::from_secs(60);

pub async fn keep_house(app: App) {
    tokio::join!(
        beat(&app),
        fire_timers(&app),
        follow_owners(&app),
        join_all(app.clusters.iter().map(|cluster| remove_orphans(&app, cluster))),
    );
}

fn report(what: &str, result: Result<(), impl std::fmt::Display>) {
    if let Err(error) = result {
        tracing::warn!(%error, "could not {what}");
    }
}

async fn beat(app: &App) {
    loop {
        tokio::time::sleep(HEARTBEAT).await;
        report("renew the leases", lease::heartbeat(app).await);
        app.rate_limit.forget_quiet_callers();
    }
}

async fn fire_timers(app: &App) {
    // The first pass takes every timer, since the config's times may have changed.
    let mut until = i64::MAX;
    loop {
        report("read the timers", tick(app, until).await);
        tokio::time::sleep(TIMERS).await;
        until = now().millis();
    }
}

async fn tick(app: &App, until: i64) -> sqlx::Result<()> {
    let query = sqlx::query_scalar("SELECT id FROM sessions WHERE next_timer <= $1 ORDER BY next_timer");
    let due: Vec<String> = query.bind(until).fetch_all(app.db.pool()).await?;
    for id in due {
        report("fire a timer", sessions::advance(app, &id, Step::Tick).await.map(drop));
    }
    Ok(())
}

async fn remove_orphans(app: &App, cluster: &Cluster) {
    loop {
        report("look for orphaned grants and copies", cluster.remove_orphans(app).await);
        tokio::time::sleep(ORPHANS).await;
    }
}

/// When an app changes hands, so do its sessions. Reading the namespaces also keeps their names at hand for the
/// announcement of a broken glass.
async fn follow_owners(app: &App) {
    let mut followed: HashMap<(String, String), Environment> = HashMap::new();
    loop {
        for environment in directory::environments(app).await.unwrap_or_default() {
            let key = (environment.cluster.clone(), environment.namespace.clone());
            if followed.get(&key) != Some(&environment) {
                match hand_over(app, &environment).await {
                    Ok(()) => drop(followed.insert(key, environment)),
                    failure => report("follow an app's new owner", failure),
                }
            }
        }
        tokio::time::sleep(OWNERS).await;
    }
}

async fn hand_over(app: &App, environment: &Environment) -> Result<(), Problem> {
    let ids: Vec<String> = sqlx::query_scalar(
        "SELECT id FROM sessions WHERE cluster = $1 AND namespace = $2 \
         AND (app = $3 AND COALESCE(team, '') <> $4 OR glass_broken = 1 AND app = namespace AND team IS NULL)",
    )
    .bind(&environment.cluster)
    .bind(&environment.namespace)
    .bind(&environment.app)
    .bind(environment.team.as_deref().unwrap_or_default())
    .fetch_all(app.db.pool())
    .await?;
    for batch in ids.chunks(100) {
        let mut tx = app.db.write().await?;
        for id in batch {
            sessions::update_in(&mut tx, id, |session| session.follow(environment)).await?;
        }
        tx.commit().await?;
    }
    Ok(())
}
