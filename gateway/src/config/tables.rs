//! The config's tables for the services around Tower.

use std::{collections::BTreeMap, num::NonZeroU32};

use openidconnect::IssuerUrl;
use serde::Deserialize;
use tower_connectors::rekor;
use tower_shared::{notice::NoticeKind, tier::Tier};
use url::Url;

use super::{FilePath, Secret};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcConfig {
    pub issuer: IssuerUrl,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    pub ca_file: Option<FilePath>,
    #[serde(default = "default_scopes")]
    pub scopes: Vec<String>,
    #[serde(default = "default_groups_claim")]
    pub groups_claim: String,
    /// Groups are a snapshot from sign-in, so this is how long a removed member keeps their rights.
    #[serde(default = "default_sign_in_minutes")]
    pub sign_in_minutes: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditConfig {
    /// Whether the log has the arguments of a session's programs. They can hold secrets, and it is kept for good.
    pub program_arguments: bool,
}

fn default_scopes() -> Vec<String> {
    ["openid", "email", "profile", "groups"].map(String::from).into()
}

fn default_groups_claim() -> String {
    "groups".into()
}

/// Long enough to wait for an approval and then use the longest session.
fn default_sign_in_minutes() -> u32 {
    120
}

/// One `[[clusters]]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterConfig {
    pub name: String,
    #[serde(default)]
    pub tier: Tier,
    /// Without one, the gateway uses its own pod's ServiceAccount.
    pub kubeconfig: Option<FilePath>,
    pub context: Option<String>,
    pub argocd: Option<ArgoCdConfig>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArgoCdConfig {
    pub url: Url,
    pub token: Secret,
    /// A PEM file, for a server whose certificate a private authority signed.
    pub ca_file: Option<FilePath>,
}

/// The bucket that holds the recordings.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoreConfig {
    /// Left out for AWS itself.
    pub endpoint: Option<Url>,
    region: Option<String>,
    /// A PEM file, for an endpoint whose certificate a private authority signed.
    pub ca_file: Option<FilePath>,
    pub bucket: String,
    #[serde(default)]
    pub prefix: String,
    pub access_key: Option<Secret>,
    pub secret_key: Option<Secret>,
    /// Use the AWS SDK's own search for credentials, which ends at the instance metadata service.
    #[serde(default)]
    pub default_credentials: bool,
}

impl StoreConfig {
    /// The config's region or, for AWS itself, the one in the variables that AWS's own tools read.
    pub fn region(&self, variable: impl Fn(&str) -> Option<String>) -> String {
        let from_variables =
            ["AWS_REGION", "AWS_DEFAULT_REGION"].into_iter().filter_map(variable).find(|set| !set.is_empty());
        self.region.clone().or(from_variables.filter(|_| self.endpoint.is_none())).unwrap_or_else(|| "us-east-1".into())
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EvidenceConfig {
    /// P-256, as PKCS#8 PEM.
    pub signing_key: Secret,
    /// The public halves of earlier signing keys.
    #[serde(default)]
    pub retired_keys: Vec<FilePath>,
    pub log: Option<TransparencyLogConfig>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TransparencyLogConfig {
    pub url: Url,
    pub version: rekor::Version,
    /// Pins the log's key. A key fetched from the log itself would prove nothing.
    pub trusted_root: FilePath,
    pub ca_file: Option<FilePath>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NotificationsConfig {
    pub slack: Option<SlackConfig>,
    pub webhook: Option<WebhookConfig>,
    pub backstage: Option<BackstageChannelConfig>,
    #[serde(default)]
    pub routes: BTreeMap<String, RouteConfig>,
}

/// A further channel, which takes only some notices. It has exactly one of `slack`, `webhook` and `backstage`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteConfig {
    pub teams: Option<Vec<String>>,
    pub kinds: Option<Vec<NoticeKind>>,
    #[serde(default)]
    pub fallback: bool,
    pub slack: Option<SlackConfig>,
    pub webhook: Option<WebhookConfig>,
    pub backstage: Option<BackstageChannelConfig>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SlackConfig {
    pub url: Secret,
    pub ca_file: Option<FilePath>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookConfig {
    pub url: Secret,
    pub secret: Secret,
    pub ca_file: Option<FilePath>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BackstageChannelConfig {
    pub url: Secret,
    pub token: Secret,
    pub ca_file: Option<FilePath>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CatalogConfig {
    /// YAML files, or folders of them.
    pub files: Vec<FilePath>,
    pub backstage: Option<BackstageCatalogConfig>,
    pub refresh_seconds: NonZeroU32,
}

impl Default for CatalogConfig {
    fn default() -> Self {
        Self { files: Vec::new(), backstage: None, refresh_seconds: const { NonZeroU32::new(300).unwrap() } }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BackstageCatalogConfig {
    pub url: Secret,
    pub token: Option<Secret>,
    pub ca_file: Option<FilePath>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_region_is_the_configs_then_on_aws_the_environments() {
        let region = |lines: &str, set: &str| {
            let store: StoreConfig = toml::from_str(&format!("bucket = 'recordings'\n{lines}")).unwrap();
            store.region(|name| (name == set).then(|| "eu-west-1".into()))
        };
        assert_eq!(region("", "AWS_REGION"), "eu-west-1");
        assert_eq!(region("", "AWS_DEFAULT_REGION"), "eu-west-1");
        assert_eq!(region("", "none"), "us-east-1");
        assert_eq!(region("region = 'ap-south-1'", "AWS_REGION"), "ap-south-1");
        assert_eq!(region("endpoint = 'https://minio.example.com'", "AWS_REGION"), "us-east-1");
    }
}
