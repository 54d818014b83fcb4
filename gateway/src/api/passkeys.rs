//! The routes that prepare a signature: the caller's listed passkeys, and a reservation for broken glass.

use axum::{extract::State, http::StatusCode};
use futures::future::join_all;
use tower_shared::{
    passkeys::{ListedPasskey, OwnPasskeys, Reservation},
    request::Request,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{auth::SignedIn, extract::Json, problem::Problem};
use crate::{app::App, apps, sessions};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_own_passkeys)).routes(routes!(reserve_session))
}

/// The caller's passkeys that the clusters list, and the environments whose approvals are signed.
#[utoipa::path(get, path = "/api/v1/me/passkeys", responses((status = 200, body = OwnPasskeys)))]
async fn list_own_passkeys(State(app): State<App>, SignedIn(actor): SignedIn) -> Json<OwnPasskeys> {
    let lists = join_all(app.clusters.iter().map(|cluster| cluster.recent_approvers())).await;
    let mut own = OwnPasskeys::default();
    for (cluster, list) in app.clusters.iter().zip(lists) {
        let Some(list) = list else {
            own.unread.push(cluster.name.clone());
            continue;
        };
        let listed = list.approvers.iter().filter(|approver| approver.belongs_to(&actor.person));
        own.listed.extend(listed.map(|one| ListedPasskey { cluster: cluster.name.clone(), approver: one.clone() }));
        let signed = list.namespaces.iter().filter_map(|namespace| cluster.known_environment(namespace));
        own.environments.extend(signed.map(|environment| apps::with_owner(&app, environment)));
    }
    Json(own)
}

/// Reserves a session's id and key, so that the caller can sign for breaking the glass. It opens no session.
#[utoipa::path(post, path = "/api/v1/reservations", request_body = Request,
    responses((status = 201, body = Reservation)))]
async fn reserve_session(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Json(request): Json<Request>,
) -> Result<(StatusCode, Json<Reservation>), Problem> {
    Ok((StatusCode::CREATED, Json(sessions::reserve(&app, &actor, request).await?)))
}
