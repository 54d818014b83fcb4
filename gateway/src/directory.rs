//! Apps, their environments, and who owns them.

use std::{collections::BTreeMap, time::Duration};

use axum::extract::{Path, State};
use futures::future::join_all;
use tower_shared::{
    access,
    api::{AppSummary, Environment, EnvironmentDetail},
    request::check_name,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{app::App, auth::SignedIn, http::Json, problem::Problem, sessions};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_apps)).routes(routes!(get_app)).routes(routes!(get_environment))
}

/// The config's word on the owner goes before the catalog's, and that before the namespace's label.
pub fn with_owner(app: &App, environment: Environment) -> Environment {
    let configured = app.config.apps.get(&environment.app).map(|config| config.owner.clone());
    let team = configured.or_else(|| app.catalog.owner_of(&environment.app, &environment.namespace));
    Environment { team: team.or(environment.team), ..environment }
}

/// A cluster that does not answer counts as it was last read, and must not hide the others in an incident.
pub async fn environments(app: &App) -> Result<Vec<Environment>, Problem> {
    const PATIENCE: Duration = Duration::from_secs(3);
    let reads = app.clusters.iter().map(|cluster| tokio::time::timeout(PATIENCE, cluster.environments()));
    let (mut found, mut failure) = (Vec::new(), None);
    for (cluster, read) in app.clusters.iter().zip(join_all(reads.collect::<Vec<_>>()).await) {
        let silent = || Problem::unavailable(format!("The cluster {} does not answer.", cluster.name));
        match read.map_err(|_| silent()).and_then(|read| Ok(read?)) {
            Ok(listed) => found.extend(listed),
            Err(problem) => {
                found.extend(cluster.known_environments());
                failure = Some(problem);
            }
        }
    }
    match failure {
        Some(problem) if found.is_empty() => Err(problem),
        _ => Ok(found.into_iter().map(|environment| with_owner(app, environment)).collect()),
    }
}

async fn find_app(app: &App, name: &str) -> Result<AppSummary, Problem> {
    let found = by_app(environments(app).await?).find(|summary| summary.name == name);
    found.ok_or_else(|| Problem::not_found("There is no such app."))
}

/// The team that owns all of an app's environments, if one does.
pub async fn team_of_app(app: &App, name: &str) -> Result<Option<String>, Problem> {
    let mut teams = find_app(app, name).await?.environments.into_iter().map(|environment| environment.team);
    Ok(teams.next().flatten().filter(|first| teams.all(|team| team.as_ref() == Some(first))))
}

fn by_app(mut environments: Vec<Environment>) -> impl Iterator<Item = AppSummary> {
    environments.sort_by_cached_key(|one| (one.tier.as_str() == "flight", one.env.clone(), one.cluster.clone()));
    let mut apps = BTreeMap::<String, Vec<Environment>>::new();
    for environment in environments {
        apps.entry(environment.app.clone()).or_default().push(environment);
    }
    apps.into_iter().map(|(name, environments)| AppSummary { name, environments })
}

/// Every app with its environments and owners. Anyone who has signed in may see whom to ask.
#[utoipa::path(get, path = "/api/v1/apps", responses((status = 200, body = Vec<AppSummary>)))]
async fn list_apps(State(app): State<App>, _: SignedIn) -> Result<Json<Vec<AppSummary>>, Problem> {
    Ok(Json(by_app(environments(&app).await?).collect()))
}

/// One app with its environments and owners.
#[utoipa::path(get, path = "/api/v1/apps/{app}", responses((status = 200, body = AppSummary)))]
async fn get_app(State(app): State<App>, _: SignedIn, Path(name): Path<String>) -> Result<Json<AppSummary>, Problem> {
    find_app(&app, &name).await.map(Json)
}

/// An environment's pods and latest sessions.
#[utoipa::path(get, path = "/api/v1/environments/{cluster}/{namespace}", responses((status = 200, body = EnvironmentDetail)))]
async fn get_environment(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path((cluster, namespace)): Path<(String, String)>,
) -> Result<Json<EnvironmentDetail>, Problem> {
    check_name("namespace", &namespace)?;
    let cluster = app.clusters.get(&cluster)?;
    // The list is shared by all tabs. Only a namespace that is newer than it costs a call.
    let environment = match cluster.environments().await?.into_iter().find(|listed| listed.namespace == namespace) {
        Some(listed) => listed,
        None => cluster.environment(&namespace).await?,
    };
    let environment = with_owner(&app, environment);
    if let Err(refusal) = access::may_see_app(&actor, environment.team.as_deref()) {
        return Err(sessions::refused(&app, &actor, "see_app", None, refusal).await);
    }
    let pods = cluster.pods(&namespace).await?;
    let mut latest = sessions::latest_in(&app, &cluster.name, &namespace).await?;
    latest.retain(|session| access::may(&actor, session, access::Action::See).is_ok());
    Ok(Json(EnvironmentDetail { environment, pods, sessions: sessions::views(&app, latest).await? }))
}
