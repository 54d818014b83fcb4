//! A stand-in for an identity provider, for the doctor. Nobody can sign in through it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;

pub struct Provider {
    pub url: String,
    traded: Arc<AtomicUsize>,
}

impl Provider {
    /// Its token endpoint gives this answer to every call.
    pub async fn start(status: u16, body: &'static str) -> Self {
        let (listener, url) = super::listen().await;
        let discovery = json!({
            "issuer": url,
            "authorization_endpoint": format!("{url}/authorize"),
            "token_endpoint": format!("{url}/token"),
            "jwks_uri": format!("{url}/keys"),
            "response_types_supported": ["code"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["RS256"],
        });
        let traded = Arc::<AtomicUsize>::default();
        let counter = traded.clone();
        let token = move || {
            counter.fetch_add(1, Ordering::Relaxed);
            std::future::ready((StatusCode::from_u16(status).unwrap(), body))
        };
        let router = Router::new()
            .route("/.well-known/openid-configuration", get(Json(discovery)))
            .route("/keys", get(Json(json!({ "keys": [] }))))
            .route("/token", post(token));
        super::serve(listener, router);
        Self { url, traded }
    }

    pub fn codes_traded(&self) -> usize {
        self.traded.load(Ordering::Relaxed)
    }
}
