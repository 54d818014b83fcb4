//! The routes that list apps, their environments and their pods.

use axum::{
    extract::{Path, State},
    http::{HeaderMap, header},
    response::Response,
};
use serde::Deserialize;
use tower_shared::{
    access,
    api::{AppSummary, EnvironmentDetail, Workload},
    evidence::Digest,
    live::ClusterState,
    passkeys::Signers,
    permit::AppPermit,
    person::Actor,
    request::check_name,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    auth::SignedIn,
    extract::{Json, Query},
    problem::Problem,
    tagged,
};
use crate::{
    app::App,
    apps, blocking,
    kube::Freshness,
    sessions::{authorize, views},
};

/// No name in Kubernetes is longer.
const MAX_SEARCH_CHARS: usize = 253;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_clusters))
        .routes(routes!(list_apps))
        .routes(routes!(get_app))
        .routes(routes!(get_environment))
        .routes(routes!(search_workloads))
}

/// Every cluster, and whether it answers.
#[utoipa::path(get, path = "/api/v1/clusters", responses((status = 200, body = Vec<ClusterState>)))]
async fn list_clusters(State(app): State<App>, _: SignedIn) -> Result<Json<Vec<ClusterState>>, Problem> {
    Ok(Json(apps::index(&app, |_| true).await?.clusters.clone()))
}

/// Every app with its environments and owners. Anyone who has signed in may see whom to ask.
#[utoipa::path(get, path = "/api/v1/apps", responses((status = 200, body = Vec<AppSummary>), (status = 304)))]
async fn list_apps(State(app): State<App>, _: SignedIn, headers: HeaderMap) -> Result<Response, Problem> {
    let index = apps::all(&app).await?;
    Ok(tagged::json(&headers, index.digest, async { index.json.clone() }).await)
}

/// One app with its environments and owners.
#[utoipa::path(get, path = "/api/v1/apps/{app}", params(("app" = String, Path)),
    responses((status = 200, body = AppSummary)))]
async fn get_app(State(app): State<App>, _: SignedIn, Path(name): Path<String>) -> Result<Json<AppSummary>, Problem> {
    Ok(Json(apps::find(&app, &name).await?))
}

/// An environment's pods and latest sessions.
#[utoipa::path(get, path = "/api/v1/environments/{cluster}/{namespace}",
    params(("cluster" = String, Path), ("namespace" = String, Path)),
    responses((status = 200, body = EnvironmentDetail), (status = 304)))]
async fn get_environment(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path((cluster, namespace)): Path<(String, String)>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    check_name("namespace", &namespace)?;
    let environment = apps::environment(&app, &cluster, &namespace).await?;
    let permit = authorize::app(&app, &actor, &environment.app, std::slice::from_ref(&environment)).await?;
    let freshness = if headers.contains_key(header::IF_NONE_MATCH) { Freshness::Unchanged } else { Freshness::Recent };
    let source = app.clusters.get(&cluster)?;
    let (list, approvers) = tokio::join!(source.pods(&permit, &namespace, freshness), source.recent_approvers());
    let (list, signing) = (list?, approvers.and_then(|all| Signers::of(&all, &namespace, &environment.app)));
    let sessions = views::latest_in(&app, &actor, &cluster, &namespace).await?;
    // All that the answer is made from.
    let inputs =
        serde_json::to_vec(&(&actor, &environment, list.digest, &sessions, &signing)).map_err(Problem::internal)?;
    let body = blocking::run(move || {
        let pods = list.pods.iter().filter(|pod| access::sees_pods(&actor, &environment.resource_of_pod(pod)));
        let detail = EnvironmentDetail { pods: pods.cloned().collect(), environment, sessions, signing };
        serde_json::to_vec(&detail).unwrap_or_default().into()
    });
    Ok(tagged::json(&headers, Digest::of(&inputs), body).await)
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct WorkloadSearch {
    /// Part of a workload's name, in any letter case.
    #[serde(default)]
    search: String,
}

/// At most 50 workloads whose pods the caller may see, the best match first.
#[utoipa::path(get, path = "/api/v1/workloads", params(WorkloadSearch), responses((status = 200, body = Vec<Workload>)))]
async fn search_workloads(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Query(WorkloadSearch { search }): Query<WorkloadSearch>,
) -> Result<Json<Vec<Workload>>, Problem> {
    if search.chars().count() > MAX_SEARCH_CHARS {
        return Err(Problem::invalid("search", format!("must be at most {MAX_SEARCH_CHARS} characters")));
    }
    Ok(Json(apps::search_workloads(&app, &actor, &search).await?))
}

/// 404 when there is no such app, and an audited 403 when no part of it is the caller's to see.
pub async fn authorize_whole_app(app: &App, actor: &Actor, name: &str) -> Result<AppPermit, Problem> {
    let environments = apps::find(app, name).await?.environments;
    Ok(authorize::app(app, actor, name, &environments).await?)
}
