//! The routes that sign in and out, their cookies, and who the caller is.

use axum::{
    Extension,
    extract::{FromRequestParts, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    middleware,
    response::{AppendHeaders, IntoResponse, Redirect, Response},
    routing::get,
};
use cookie::{Cookie, SameSite, time::Duration};
use serde::Deserialize;
use tower_shared::{
    api::Me, audit::ClientKind, cli_login, permit::AdminPermit, person::Actor, revocation::REVOKED_QUERY, sign_in,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    address,
    extract::{Json, Query},
    problem::Problem,
    refused_sign_in::{self, ReturnTo, is_browser},
    service_tokens,
};
use crate::{
    app::App,
    auth::Attempt,
    db::{self, SignInId},
    sessions::authorize,
};

const SIGN_IN_COOKIE: &str = "tower";
const ATTEMPT_MINUTES: u32 = 10;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(login))
        .route("/auth/callback", get(callback))
        .route_layer(middleware::from_fn(refused_sign_in::as_page))
        .routes(routes!(logout))
        .routes(routes!(get_me))
}

/// The caller, or 401. A service token passes only on the routes of its scopes.
pub struct SignedIn(pub Actor);

impl FromRequestParts<App> for SignedIn {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let mut refusal = "Sign in first.";
        if let Some(secret) = service_tokens::offered_secret(&parts.headers) {
            if let Some(actor) = service_tokens::caller(app, parts, secret).await? {
                return Ok(Self(actor));
            }
            refusal = "The service token is unknown, has expired or was revoked.";
        } else if let Some(actor) = caller(app, &parts.headers).await? {
            app.rate_limit.count(&actor.person.key())?;
            return Ok(Self(actor));
        }
        // Counted apart from signing in, which the lapsed tabs behind one address would otherwise block for everyone.
        app.rate_limit.count(&format!("refused {}", address::of(app, parts)))?;
        Err(Problem::new(StatusCode::UNAUTHORIZED, refusal))
    }
}

/// Any other `Authorization` is left alone: a proxy in front of Tower may add its own.
pub fn bearer_token<'a>(headers: &'a HeaderMap, prefix: &str) -> Option<&'a str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(secret.trim()).filter(|secret| scheme.eq_ignore_ascii_case("bearer") && secret.starts_with(prefix))
}

pub fn cli_token(headers: &HeaderMap) -> Option<&str> {
    bearer_token(headers, cli_login::TOKEN_PREFIX)
}

/// The token of a person's sign-in. That of `kubectl tower` does not pass as a cookie, nor a cookie's as a bearer
/// token, so [`client_of`] tells the truth.
fn sign_in_token(app: &App, headers: &HeaderMap) -> Option<String> {
    let cookie =
        || read_cookie(app, headers, SIGN_IN_COOKIE).filter(|token| !token.starts_with(cli_login::TOKEN_PREFIX));
    cli_token(headers).map(str::to_owned).or_else(cookie)
}

/// The kind of credential that [`SignedIn`] checks for these headers.
pub fn client_of(headers: &HeaderMap) -> ClientKind {
    match (service_tokens::offered_secret(headers), cli_token(headers)) {
        (Some(_), _) => ClientKind::ServiceToken,
        (_, Some(_)) => ClientKind::Cli,
        _ => ClientKind::Browser,
    }
}

/// Whom a request's token signs in at this moment.
pub async fn caller(app: &App, headers: &HeaderMap) -> Result<Option<Actor>, Problem> {
    let Some(token) = sign_in_token(app, headers) else { return Ok(None) };
    Ok(app.people.signed_in_with(&token).await?)
}

/// An admin, or an audited 403.
pub struct Admin(pub AdminPermit);

impl FromRequestParts<App> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let SignedIn(actor) = SignedIn::from_request_parts(parts, app).await?;
        Ok(Self(authorize::admin(app, &actor).await?))
    }
}

/// The sign-in that a call is made under, to close what it opens when that ends. [`SignedIn`] checks it.
pub fn sign_in_of(app: &App, headers: &HeaderMap) -> Option<SignInId> {
    let token = sign_in_token(app, headers).filter(|_| service_tokens::offered_secret(headers).is_none());
    token.as_deref().map(SignInId::of)
}

/// A caller who has not signed in, counted by address.
pub struct Anyone;

impl FromRequestParts<App> for Anyone {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        app.rate_limit.count(&address::of(app, parts))?;
        Ok(Self)
    }
}

/// The caller, with their teams and roles.
#[utoipa::path(get, path = "/api/v1/me", responses((status = 200, body = Me)))]
async fn get_me(State(app): State<App>, SignedIn(actor): SignedIn) -> Json<Me> {
    Json(Me {
        actor,
        times: app.config.times,
        image: app.config.debug.image.clone(),
        debug: app.config.debug_settings(),
        flight_ticket: app.config.flight_ticket.as_ref().map(|required| required.rule.clone()),
        now: app.clock.now(),
    })
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Login {
    /// Passed to the identity provider.
    login_hint: Option<String>,
    /// A path on this site. Anything else becomes `/`.
    return_to: Option<String>,
}

/// Sends the browser to the identity provider.
#[utoipa::path(get, path = "/auth/login", params(Login), responses((status = 303)))]
async fn login(State(app): State<App>, _: Anyone, Query(login): Query<Login>) -> Result<impl IntoResponse, Problem> {
    let hint = login.login_hint.filter(|hint| !hint.is_empty());
    if hint.as_ref().is_some_and(|hint| hint.len() > 320) {
        return Err(Problem::invalid("login_hint", "must be at most 320 bytes"));
    }
    let return_to = sign_in::local_path(login.return_to.as_deref().unwrap_or_default());
    let (url, state, attempt) = app.provider.begin(hint, return_to).await?;
    // Named by its state, so that several tabs can sign in at once, and only in the browser that began.
    let cookie = set_cookie(&app, &attempt_cookie(&state), &attempt.encode(), ATTEMPT_MINUTES);
    Ok((AppendHeaders([cookie]), Redirect::to(url.as_str())))
}

#[derive(Deserialize)]
struct Callback {
    #[serde(default)]
    state: String,
    code: Option<String>,
    error: Option<String>,
}

async fn callback(
    State(app): State<App>,
    _: Anyone,
    headers: HeaderMap,
    Query(callback): Query<Callback>,
) -> Result<Response, Problem> {
    let name = attempt_cookie(&callback.state);
    let attempt = read_cookie(&app, &headers, &name).and_then(|text| Attempt::decode(&text)).ok_or_else(|| {
        let url = &app.config.public_url;
        Problem::bad_request(format!("This sign-in has expired, or began elsewhere. Start again at {url}"))
    })?;
    let finished = finish_sign_in(&app, &headers, callback, &attempt).await;
    Ok((Extension(ReturnTo(attempt.return_to)), finished).into_response())
}

async fn finish_sign_in(
    app: &App,
    headers: &HeaderMap,
    callback: Callback,
    attempt: &Attempt,
) -> Result<Response, Problem> {
    let name = attempt_cookie(&callback.state);
    let code = callback.code.ok_or_else(|| {
        let error: String = callback.error.unwrap_or_default().chars().take(100).collect();
        Problem::forbidden(format!("The identity provider refused the sign-in: {error}"))
    })?;
    let (person, groups) = app.provider.finish(code, attempt).await?;
    let (key, minutes) = (person.key(), app.config.oidc.sign_in_minutes);
    let token = match app.people.sign_in(person, groups, minutes).await {
        Err(db::Error::Revoked) if is_browser(headers) => {
            return Ok(Redirect::to(&format!("/{REVOKED_QUERY}")).into_response());
        }
        token => token?,
    };
    if let Some(earlier) = read_cookie(app, headers, SIGN_IN_COOKIE) {
        // A person's own terminals outlast a new sign-in, and someone else's do not.
        match app.people.signed_in_with(&earlier).await? {
            Some(other) if other.person.key() != key => app.people.sign_out(&earlier).await?,
            _ => app.db.lapse_sign_in(&earlier).await?,
        }
    }
    let cookies = [set_cookie(app, SIGN_IN_COOKIE, &token, minutes), set_cookie(app, &name, "", 0)];
    Ok((AppendHeaders(cookies), Redirect::to(&sign_in::local_path(&attempt.return_to))).into_response())
}

/// Ends this sign-in to Tower, with its terminals, logs and downloads. The one at the identity provider stays.
///
/// From a browser, it also ends the person's sign-ins of `kubectl tower`.
#[utoipa::path(post, path = "/auth/logout", responses((status = 204)))]
async fn logout(State(app): State<App>, _: Anyone, headers: HeaderMap) -> Result<impl IntoResponse, Problem> {
    if let Some(token) = sign_in_token(&app, &headers) {
        app.people.sign_out(&token).await?;
        app.open_sign_ins.close_ended().await;
    }
    Ok((StatusCode::NO_CONTENT, AppendHeaders([set_cookie(&app, SIGN_IN_COOKIE, "", 0)])))
}

fn attempt_cookie(state: &str) -> String {
    format!("tower-attempt-{state}")
}

fn is_https(app: &App) -> bool {
    app.config.public_url.scheme() == "https"
}

/// The prefix keeps a sibling domain from planting the cookie. Browsers allow it over https only.
fn full_name(app: &App, name: &str) -> String {
    if is_https(app) { format!("__Host-{name}") } else { name.to_owned() }
}

fn read_cookie(app: &App, headers: &HeaderMap, name: &str) -> Option<String> {
    let name = full_name(app, name);
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| str::from_utf8(line.as_bytes()).ok());
    let cookie = lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == name)?;
    Some(cookie.value().to_owned())
}

fn set_cookie(app: &App, name: &str, value: &str, minutes: u32) -> (header::HeaderName, String) {
    let cookie = Cookie::build((full_name(app, name), value))
        .path("/")
        .http_only(true)
        // Not Strict: a link in a notification, and the provider's redirect, both come from another site.
        .same_site(SameSite::Lax)
        .secure(is_https(app))
        .max_age(Duration::minutes(minutes.into()));
    (header::SET_COOKIE, cookie.to_string())
}
