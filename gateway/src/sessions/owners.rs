//! Audits each change of an environment's owners, and then gives its sessions to the new ones.

use std::sync::PoisonError;

use tower_shared::{
    api::Environment,
    audit::{Draft, Severity},
    ownership,
};

use super::Error;
use crate::{
    app::{App, FollowedOwners},
    apps, db,
};

/// Sessions that change hands in one transaction.
const BATCH: usize = 20;

/// Looks at every environment once.
pub async fn follow_owners(app: &App) {
    for listed in apps::environments(app) {
        if let Err(error) = follow_listed(app, listed).await {
            tracing::warn!(?error, "could not follow an app's new owner");
        }
    }
}

async fn follow_listed(app: &App, listed: Environment) -> Result<(), Error> {
    let cluster = app.clusters.get(&listed.cluster)?;
    match followed(app, &listed) {
        Some(last) if last.is_listed && last.environment == listed => {}
        // The list may be older than what a request has read, and must not take that back.
        Some(last) if !last.is_listed && last.environment != listed && cluster.check_reachable().is_ok() => {
            follow(app, &apps::with_owner(app, cluster.environment(&listed.namespace).await?)).await?;
        }
        _ => {
            follow(app, &listed).await?;
            remember(app, FollowedOwners { environment: listed, is_listed: true });
        }
    }
    Ok(())
}

fn key(environment: &Environment) -> (String, String) {
    (environment.cluster.clone(), environment.namespace.clone())
}

fn followed(app: &App, environment: &Environment) -> Option<FollowedOwners> {
    app.followed_owners.lock().unwrap_or_else(PoisonError::into_inner).get(&key(environment)).cloned()
}

fn remember(app: &App, followed: FollowedOwners) {
    app.followed_owners.lock().unwrap_or_else(PoisonError::into_inner).insert(key(&followed.environment), followed);
}

/// Takes note of an environment that has just been read.
///
/// A replica acts only when its own view changes. Two that read the catalog minutes apart would otherwise hand the
/// sessions back and forth.
pub(super) async fn follow(app: &App, environment: &Environment) -> db::Result<()> {
    if followed(app, environment).is_some_and(|last| last.environment == *environment) {
        return Ok(());
    }
    let (mut moving, mut earlier_owners) = (Vec::new(), None);
    for id in app.db.sessions_with_stale_owner(environment).await? {
        let before = app.db.session(&id).await?;
        let mut after = before.clone();
        after.follow(environment);
        if after != before {
            earlier_owners = earlier_owners.or((!before.app_unknown).then(|| ownership::in_words(&before.teams())));
            moving.push(id);
        }
    }
    audit_change(app, environment, earlier_owners, moving.len()).await?;
    for batch in moving.chunks(BATCH) {
        let mut tx = app.db.write().await?;
        for id in batch {
            tx.update_session(id, |session| session.follow(environment)).await?;
        }
        // The earlier owners' pages have to hear of it too.
        tx.note(db::Change::Everything);
        tx.commit().await?;
    }
    remember(app, FollowedOwners { environment: environment.clone(), is_listed: false });
    Ok(())
}

/// `of_sessions` stands in for the earlier owners where none are recorded, as after an upgrade.
async fn audit_change(
    app: &App,
    environment: &Environment,
    of_sessions: Option<String>,
    sessions: usize,
) -> db::Result<()> {
    let Environment { cluster, namespace, app: name, env, .. } = environment;
    let now = (name.clone(), environment.owners_in_words());
    if app.db.recorded_owners(environment).await?.as_ref() == Some(&now) {
        return Ok(());
    }
    let mut tx = app.db.write().await?;
    let before = tx.record_owners(environment).await?.or(of_sessions.map(|owners| (name.clone(), owners)));
    let Some((earlier_app, from)) = before.filter(|before| *before != now) else { return tx.commit_quietly().await };
    let to = now.1;
    let summary = if earlier_app == *name {
        format!("The owners of {name} in {env} changed from {from} to {to}")
    } else {
        format!("The namespace {namespace} moved from {earlier_app} ({from}) to {name} ({to})")
    };
    let draft = Draft::new("app.owner_changed", Severity::Warning, summary).in_app(name);
    let draft = draft.detail("cluster", cluster).detail("namespace", namespace).detail("sessions", sessions);
    tx.audit(draft.detail("from", from).detail("to", to)).await?;
    tx.commit().await
}
