//! The routes by which `kubectl tower` signs in: two for the terminal, and three for the page that confirms it.

use axum::{
    extract::{Path, State},
    http::{StatusCode, request::Parts},
};
use tower_shared::{
    cli_login::{BeginLogin, BegunLogin, ConfirmLogin, LoginView},
    request::check_name,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    address,
    auth::{Anyone, SignedIn, cli_token, sign_in_of},
    extract::Json,
    problem::Problem,
};
use crate::{
    app::App,
    auth::cli_logins::{self, Begun, LoginError},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(begin_cli_login, poll_cli_login))
        .routes(routes!(get_cli_login))
        .routes(routes!(confirm_cli_login))
        .routes(routes!(deny_cli_login))
}

/// Begins a terminal's sign-in. Someone has five minutes to open `url` and type `code`.
#[utoipa::path(post, path = "/auth/cli", request_body = BeginLogin, responses((status = 201, body = BegunLogin)))]
async fn begin_cli_login(
    State(app): State<App>,
    _: Anyone,
    request: Parts,
    Json(asked): Json<BeginLogin>,
) -> Result<(StatusCode, Json<BegunLogin>), Problem> {
    let Begun { id, token, code } = cli_logins::begin(&app.db, asked, address::of(&app, &request)).await?;
    let url = format!("{}cli/{id}", app.config.public_url);
    Ok((StatusCode::CREATED, Json(BegunLogin { token, url, code })))
}

/// How the login stands whose token is in `Authorization: Bearer`. It is 404 once that has expired.
#[utoipa::path(get, path = "/auth/cli", responses((status = 200, body = LoginView)))]
async fn poll_cli_login(State(app): State<App>, _: Anyone, request: Parts) -> Result<Json<LoginView>, Problem> {
    let token = cli_token(&request.headers).ok_or(LoginError::NotFound)?;
    let login = cli_logins::unexpired(&app.db, app.db.cli_login_with(token).await?)?;
    Ok(Json(login.view(&address::of(&app, &request), None)))
}

/// Where a terminal that asks to sign in is.
#[utoipa::path(get, path = "/api/v1/cli-logins/{login}", params(("login" = String, Path)),
    responses((status = 200, body = LoginView)))]
async fn get_cli_login(
    State(app): State<App>,
    _: SignedIn,
    Path(id): Path<String>,
    request: Parts,
) -> Result<Json<LoginView>, Problem> {
    let login = cli_logins::unexpired(&app.db, app.db.cli_login(well_formed(&id)?).await?)?;
    let until = app.db.browser_sign_in_end(sign_in_of(&app, &request.headers)).await?;
    Ok(Json(login.view(&address::of(&app, &request), until)))
}

/// Signs that terminal in as the caller, until the caller's own sign-in ends. For a browser only.
#[utoipa::path(post, path = "/api/v1/cli-logins/{login}/confirm", params(("login" = String, Path)),
    request_body = ConfirmLogin, responses((status = 204)))]
async fn confirm_cli_login(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
    request: Parts,
    Json(ConfirmLogin { code }): Json<ConfirmLogin>,
) -> Result<StatusCode, Problem> {
    cli_logins::confirm(&app.db, well_formed(&id)?, &code, &actor.person, sign_in_of(&app, &request.headers)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Turns that terminal away.
#[utoipa::path(post, path = "/api/v1/cli-logins/{login}/deny", params(("login" = String, Path)),
    responses((status = 204)))]
async fn deny_cli_login(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    cli_logins::deny(&app.db, well_formed(&id)?, &actor.person).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// PostgreSQL fails on a NUL in a text, so an id that cannot exist is not looked up.
fn well_formed(id: &str) -> Result<&str, LoginError> {
    check_name("login", id).map(|()| id).map_err(|_| LoginError::NotFound)
}
