//! The OIDC code flow with PKCE.

mod check;

use std::time::{Duration, Instant};

use anyhow::ensure;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, LoginHint, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    UserInfoError,
    core::{CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreProviderMetadata},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::Mutex;
use tower_connectors::http;
use tower_shared::{health::Finding, person::Person, refusal::Refusal, sign_in};
use url::Url;

use crate::config::{OidcConfig, read_text};

const MAX_REPLY_BYTES: usize = 1024 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum SignInError {
    #[error("The identity provider does not answer: {0:#}")]
    Unreachable(anyhow::Error),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

/// What the browser keeps while it is at the provider.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    nonce: Nonce,
    verifier: String,
    pub return_to: String,
}

impl Attempt {
    pub fn encode(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).unwrap_or_default())
    }

    pub fn decode(text: &str) -> Option<Self> {
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok()
    }
}

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// The claims that the standard does not name, groups among them.
#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims(Map<String, Value>);

impl openidconnect::AdditionalClaims for OtherClaims {}

pub struct Provider {
    config: OidcConfig,
    redirect: RedirectUrl,
    http: reqwest::Client,
    /// The doctor's latest finding on the client, if that passed.
    client_passed: Mutex<Option<(Instant, Finding)>>,
}

impl Provider {
    pub fn new(config: &OidcConfig, public_url: &Url) -> anyhow::Result<Self> {
        ensure!((1..=720).contains(&config.sign_in_minutes), "sign_in_minutes: must be 1 to 720");
        let roots = config.ca_file.as_deref().map(read_text).transpose()?;
        Ok(Self {
            config: config.clone(),
            redirect: RedirectUrl::from_url(public_url.join("/auth/callback")?),
            http: http::client(Duration::from_secs(10), roots.as_deref().map(str::as_bytes))?,
            client_passed: Mutex::default(),
        })
    }

    /// Where to send the browser, the state that it will bring back, and what it must keep until then.
    pub async fn begin(&self, hint: Option<String>, return_to: String) -> Result<(Url, String, Attempt), SignInError> {
        let client = self.discover().await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let mut request = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(self.config.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new))
            .set_pkce_challenge(challenge);
        if let Some(hint) = hint {
            request = request.set_login_hint(LoginHint::new(hint));
        }
        let (url, state, nonce) = request.url();
        Ok((url, state.into_secret(), Attempt { nonce, verifier: verifier.into_secret(), return_to }))
    }

    /// Trades the code for the person and their groups.
    pub async fn finish(&self, code: String, attempt: &Attempt) -> Result<(Person, Vec<String>), SignInError> {
        let client = self.discover().await?;
        let call = |request| send(self.http.clone(), request);
        let tokens = client
            .exchange_code(AuthorizationCode::new(code))
            .map_err(refused)?
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()))
            .request_async(&call)
            .await
            .map_err(refused)?;
        let token =
            tokens.extra_fields().id_token().ok_or_else(|| Refusal::forbidden("The provider sent no ID token."))?;
        let subject = token.claims(&client.id_token_verifier(), &attempt.nonce).map_err(refused)?.subject().clone();
        let mut claims =
            all_claims(&token.to_string()).ok_or_else(|| Refusal::forbidden("The ID token is damaged."))?;
        // Some providers put only the subject in the token, and the rest behind userinfo.
        let lacking = [self.config.groups_claim.as_str(), "email"].iter().any(|name| !claims.contains_key(*name));
        if (lacking || !sign_in::states_verification(&claims))
            && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(subject))
        {
            match request.request_async::<OtherClaims, _, CoreGenderClaim>(&call).await {
                Ok(more) => sign_in::fill_in(
                    &mut claims,
                    serde_json::to_value(more).and_then(serde_json::from_value).map_err(refused)?,
                ),
                // Without the answer this person would have no address, and a second account could approve for them.
                Err(error) if is_passing(&error) => return Err(SignInError::Unreachable(error.into())),
                Err(error) if lacking => return Err(refused(error).into()),
                Err(error) => tracing::warn!(%error, "could not ask userinfo whether an address is verified"),
            }
        }
        let (person, groups) = sign_in::read_claims(&claims, &self.config.groups_claim)?;
        if person.email.is_none() {
            tracing::warn!(
                person = person.key(),
                "signed in with no verified address, so another account of theirs counts as someone else"
            );
        }
        Ok((person, groups))
    }

    /// Asked at each sign-in, so Tower starts while the provider is down and follows its keys as they rotate.
    async fn discover(&self) -> Result<Client, SignInError> {
        let call = |request| send(self.http.clone(), request);
        let metadata = CoreProviderMetadata::discover_async(self.config.issuer.clone(), &call)
            .await
            .map_err(|error| SignInError::Unreachable(error.into()))?;
        let secret = self.config.client_secret.as_ref().map(|secret| ClientSecret::new(secret.expose().to_owned()));
        let id = ClientId::new(self.config.client_id.clone());
        Ok(CoreClient::from_provider_metadata(metadata, id, secret).set_redirect_uri(self.redirect.clone()))
    }
}

/// The payload of a token that has been verified.
fn all_claims(token: &str) -> Option<Map<String, Value>> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}

/// Whether userinfo may well answer the next time.
fn is_passing(error: &UserInfoError<http::Error>) -> bool {
    match error {
        UserInfoError::Request(_) => true,
        UserInfoError::Response(status, ..) => status.is_server_error() || status.as_u16() == 429,
        _ => false,
    }
}

fn refused(error: impl std::error::Error + Send + Sync + 'static) -> Refusal {
    Refusal::forbidden(format!("The sign-in failed: {:#}", anyhow::Error::new(error)))
}

async fn send(client: reqwest::Client, request: HttpRequest) -> Result<HttpResponse, http::Error> {
    let (head, body) = request.into_parts();
    let request = client.request(head.method, head.uri.to_string()).headers(head.headers).body(body);
    let reply = http::send(request, MAX_REPLY_BYTES).await?;
    let mut response = HttpResponse::new(reply.body);
    (*response.status_mut(), *response.headers_mut()) = (reply.status, reply.headers);
    Ok(response)
}
