//! The questions that the doctor asks the identity provider. None of them signs anyone in.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use openidconnect::{AuthorizationCode, HttpRequest, HttpResponse, PkceCodeChallenge, RequestTokenError};
use tower_connectors::http;
use tower_shared::health::{
    Finding, Level,
    sign_in::{self, TokenAnswer},
};

use super::{Client, Provider, SignInError, send};

const AREA: &str = "Sign-in";
const MADE_UP_CODE: &str = "tower-doctor-made-up-code";
/// A provider logs each made-up code as a failed sign-in, so a client that passed is left alone for a while.
const TRY_CLIENT_EVERY: Duration = Duration::from_secs(15 * 60);

impl Provider {
    pub async fn diagnose(&self) -> Vec<Finding> {
        let discovery =
            |outcome| sign_in::diagnose_provider(&self.config.issuer, outcome).of(AREA, "Identity provider");
        match self.discover().await {
            Ok(client) => vec![discovery(Ok(())), self.diagnose_client(&client).await],
            Err(SignInError::Unreachable(error)) => vec![discovery(Err(format!("{error:#}")))],
            Err(error) => vec![discovery(Err(error.to_string()))],
        }
    }

    async fn diagnose_client(&self, client: &Client) -> Finding {
        let mut passed = self.client_passed.lock().await;
        if let Some((_, finding)) = passed.as_ref().filter(|(at, _)| at.elapsed() < TRY_CLIENT_EVERY) {
            return finding.clone();
        }
        let answer = self.trade_made_up_code(client).await;
        let finding = sign_in::diagnose_client(&self.config.client_id, &answer).of(AREA, "Client credentials");
        *passed = (finding.level == Level::Ok).then(|| (Instant::now(), finding.clone()));
        finding
    }

    /// Makes the very request that ends a sign-in.
    async fn trade_made_up_code(&self, client: &Client) -> TokenAnswer {
        let Ok(request) = client.exchange_code(AuthorizationCode::new(MADE_UP_CODE.into())) else {
            return TokenAnswer { words: "the discovery document names none".into(), ..TokenAnswer::default() };
        };
        let status = Arc::new(OnceLock::new());
        let call = |request| send_noting_status(self.http.clone(), request, status.clone());
        let outcome = request.set_pkce_verifier(PkceCodeChallenge::new_random_sha256().1).request_async(&call).await;
        let status = status.get().copied();
        let (error, words) = match outcome {
            Err(RequestTokenError::ServerResponse(refusal)) => (Some(refusal.error().to_string()), refusal.to_string()),
            Err(RequestTokenError::Request(cause)) => (None, cause.to_string()),
            _ => (None, format!("HTTP {}", status.unwrap_or_default())),
        };
        TokenAnswer { status, error, words }
    }
}

/// The library's errors leave the status out.
async fn send_noting_status(
    client: reqwest::Client,
    request: HttpRequest,
    status: Arc<OnceLock<u16>>,
) -> Result<HttpResponse, http::Error> {
    let response = send(client, request).await?;
    status.get_or_init(|| response.status().as_u16());
    Ok(response)
}
