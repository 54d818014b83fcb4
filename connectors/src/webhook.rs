//! A generic webhook, signed as Standard Webhooks describes, so that receivers can use its libraries.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::Client;
use reqwest::header::CONTENT_TYPE;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use sha2::Sha256;
use tower_shared::notice::{Audience, Notice};
use url::Url;

use crate::delivery::{self, Undelivered};

const PAYLOAD_VERSION: u32 = 1;
const MIN_KEY_BYTES: usize = 16;
const MAX_REPLY_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadSecret {
    #[error("what follows whsec_ is not base64")]
    NotBase64,
    #[error("must be at least {MIN_KEY_BYTES} bytes long")]
    TooShort,
}

pub struct Webhook {
    client: Client,
    url: Url,
    mac: Hmac<Sha256>,
}

impl Webhook {
    /// The key is the secret's bytes, or for `whsec_<base64>` the decoded ones.
    pub fn new(client: Client, url: Url, secret: &SecretString) -> Result<Self, BadSecret> {
        let key = match secret.expose_secret().strip_prefix("whsec_") {
            Some(encoded) => STANDARD.decode(encoded).map_err(|_| BadSecret::NotBase64)?,
            None => secret.expose_secret().into(),
        };
        let mac = Hmac::new_from_slice(&key).ok().filter(|_| key.len() >= MIN_KEY_BYTES);
        Ok(Self { client, url, mac: mac.ok_or(BadSecret::TooShort)? })
    }

    /// `id` is the same on every try, so that a receiver can drop repeats. `unix_seconds` is the time of this try.
    pub async fn send(
        &self,
        id: &str,
        notice: &Notice,
        audience: &Audience,
        link: &Url,
        unix_seconds: i64,
    ) -> Result<(), Undelivered> {
        let payload =
            json!({"version": PAYLOAD_VERSION, "id": id, "link": link, "notice": notice, "audience": audience});
        let body = payload.to_string();
        let signature = self.mac.clone().chain_update(format!("{id}.{unix_seconds}.{body}")).finalize();
        let request = (self.client.post(self.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", unix_seconds)
            .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature.into_bytes())))
            .body(body);
        delivery::post(request, MAX_REPLY_BYTES).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weak_or_malformed_secret_is_refused() {
        let refusal =
            |secret: &str| Webhook::new(Client::new(), "http://localhost".parse().unwrap(), &secret.into()).err();
        assert_eq!(refusal("short"), Some(BadSecret::TooShort));
        assert_eq!(refusal("whsec_c2hvcnQgc2VjcmV0"), Some(BadSecret::TooShort));
        assert_eq!(refusal("whsec_not base64 but long enough"), Some(BadSecret::NotBase64));
        assert_eq!(refusal("sixteen bytes ok"), None);
    }
}
