//! Follows a kubeconfig as its credential is renewed, and reads when that expires.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD, prelude::BASE64_URL_SAFE_NO_PAD};
use hyper::Request;
use kube::{Client, client::Body, config::AuthInfo};
use secrecy::ExposeSecret;
use serde::Deserialize;
use tokio::{sync::Mutex, time::Instant};
use tower_shared::{evidence::Digest, health::credential::Validity, time::Time};
use x509_cert::Certificate;

use super::connection::{client_for, read_kubeconfig};

const RECHECK_INTERVAL: Duration = Duration::from_secs(2);

/// A kubeconfig on disk, and the client made from what it holds now.
pub struct KubeconfigFile {
    path: PathBuf,
    context: Option<String>,
    state: Mutex<State>,
}

struct State {
    client: Client,
    auth: AuthInfo,
    /// Of the kubeconfig and of the credential files that it names.
    contents: Digest,
    checked_at: Instant,
}

impl KubeconfigFile {
    pub async fn open(path: PathBuf, context: Option<String>) -> anyhow::Result<Arc<Self>> {
        let state = Mutex::new(State::read(&path, context.clone()).await?);
        Ok(Arc::new(Self { path, context, state }))
    }

    /// Sends each request with the credential of that moment, so a watch that reconnects has the renewed one too.
    pub fn client(self: &Arc<Self>) -> Client {
        let file = self.clone();
        let send = tower::service_fn(move |request: Request<Body>| {
            let file = file.clone();
            async move {
                let client = file.current().await.client.clone();
                client.send(request).await
            }
        });
        Client::new(send, "default")
    }

    /// `None` for a credential that states no end, or that a plugin provides.
    pub async fn validity(&self) -> Option<Validity> {
        let auth = self.current().await.auth.clone();
        let from_file = async |path: &Option<String>| tokio::fs::read_to_string(path.as_ref()?).await.ok();
        let (valid, in_own_file) = match (&auth.token, &auth.client_certificate_data) {
            (Some(token), _) => (token_validity(token.expose_secret()), false),
            (_, Some(data)) => (certificate_validity(&BASE64_STANDARD.decode(data).ok()?), false),
            _ if auth.token_file.is_some() => (token_validity(&from_file(&auth.token_file).await?), true),
            _ => (certificate_validity(from_file(&auth.client_certificate).await?.as_bytes()), true),
        };
        let time = |seconds: i64| Time::from_millis(seconds.saturating_mul(1000));
        valid.map(|(from, until)| Validity { from: time(from), until: time(until), in_own_file })
    }

    async fn current(&self) -> tokio::sync::MutexGuard<'_, State> {
        let mut state = self.state.lock().await;
        if state.checked_at.elapsed() >= RECHECK_INTERVAL {
            state.checked_at = Instant::now();
            if contents(&self.path, &state.auth).await != state.contents {
                match State::read(&self.path, self.context.clone()).await {
                    Ok(renewed) => *state = renewed,
                    // It may be half written.
                    Err(error) => tracing::warn!(error = format!("{error:#}"), "keeping the earlier kubeconfig"),
                }
            }
        }
        state
    }
}

impl State {
    async fn read(path: &Path, context: Option<String>) -> anyhow::Result<Self> {
        // Hashed before the client is made from them, so that a change in between is seen at the next check.
        let contents = contents(path, &read_kubeconfig(path, context.clone()).await?.auth_info).await;
        let config = read_kubeconfig(path, context).await?;
        Ok(Self { auth: config.auth_info.clone(), client: client_for(config)?, contents, checked_at: Instant::now() })
    }
}

async fn contents(kubeconfig: &Path, auth: &AuthInfo) -> Digest {
    let mut bytes = tokio::fs::read(kubeconfig).await.unwrap_or_default();
    for path in [&auth.token_file, &auth.client_certificate, &auth.client_key].into_iter().flatten() {
        bytes.extend(tokio::fs::read(path).await.unwrap_or_default());
    }
    Digest::of(&bytes)
}

/// From when until when, in seconds since the epoch, by a JWT's own word.
fn token_validity(token: &str) -> Option<(i64, i64)> {
    #[derive(Deserialize)]
    struct Claims {
        #[serde(default)]
        iat: i64,
        exp: i64,
    }
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.trim().split('.').nth(1)?).ok()?;
    serde_json::from_slice(&claims).ok().map(|Claims { iat, exp }| (iat, exp))
}

fn certificate_validity(pem: &[u8]) -> Option<(i64, i64)> {
    let certificate = Certificate::load_pem_chain(pem).ok()?.into_iter().next()?;
    let validity = certificate.tbs_certificate().validity();
    let seconds = |time: x509_cert::time::Time| time.to_unix_duration().as_secs().cast_signed();
    Some((seconds(validity.not_before), seconds(validity.not_after)))
}
