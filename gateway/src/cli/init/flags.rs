//! The flags of `tower init`. Each is checked as the config and the charts will check it, so an error names the flag.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use clap::ArgGroup;
use tower_shared::{plan::is_label_key, request::check_name};
use url::Url;

use super::cluster::Cluster;
use crate::config::{Labels, Network, check_pinned};

/// The policies chart takes nothing longer.
const MAX_CHARS: usize = 512;
const LABEL_NAMES: [&str; 6] = ["app", "env", "owner", "tier", "preview", "version"];

#[derive(clap::Args)]
#[command(group(ArgGroup::new("store_credentials").required(true).args(["store_access_key", "store_role"])))]
pub struct Args {
    /// Where people will reach Tower, without a path
    #[arg(long, value_parser = public_url)]
    pub url: Url,
    /// NAME[,tier=ground][,kubeconfig=FILE][,user=NAME], once for each cluster. The tier is flight unless given. The
    /// cluster that Tower runs in has no kubeconfig. Without user=, init asks the cluster whom the kubeconfig signs in
    #[arg(long = "cluster", required = true, value_name = "CLUSTER")]
    pub clusters: Vec<Cluster>,
    /// The gateway's image
    #[arg(long, value_parser = word)]
    pub image: String,
    /// The debug image, pinned by digest
    #[arg(long, value_parser = pinned_image, value_name = "IMAGE")]
    pub debug_image: String,
    /// The folder to write to
    #[arg(long, default_value = "tower-install")]
    pub dir: PathBuf,
    /// Replace files that differ. A signing key is never replaced
    #[arg(long)]
    pub force: bool,

    /// The identity provider, spelled exactly as it spells itself
    #[arg(long, value_parser = address, value_name = "URL", help_heading = "Sign-in")]
    pub issuer: String,
    /// Tower's client at the provider
    #[arg(long, default_value = "tower", value_parser = text, value_name = "ID", help_heading = "Sign-in")]
    pub client_id: String,
    /// A file that holds the client's secret
    #[arg(long, value_name = "FILE", help_heading = "Sign-in")]
    pub client_secret_file: PathBuf,
    /// The scopes to ask for
    #[arg(long, default_value = "openid,email,profile,groups", value_delimiter = ',', value_parser = word, help_heading = "Sign-in")]
    pub scopes: Vec<String>,
    /// The claim that lists a person's groups
    #[arg(long, default_value = "groups", value_parser = text, value_name = "CLAIM", help_heading = "Sign-in")]
    pub groups_claim: String,
    /// A group whose members are admins. Each group flag may be repeated
    #[arg(long, required = true, value_parser = text, value_name = "GROUP", help_heading = "Sign-in")]
    pub admin_group: Vec<String>,
    /// A group of fallback reviewers
    #[arg(long, value_parser = text, value_name = "GROUP", help_heading = "Sign-in")]
    pub reviewer_group: Vec<String>,
    /// A group of auditors
    #[arg(long, value_parser = text, value_name = "GROUP", help_heading = "Sign-in")]
    pub auditor_group: Vec<String>,

    /// The object-locked bucket
    #[arg(long, value_parser = word, help_heading = "Recordings")]
    pub bucket: String,
    /// For MinIO or another S3. Leave it out for AWS
    #[arg(long, value_parser = address, value_name = "URL", help_heading = "Recordings")]
    pub store_endpoint: Option<String>,
    /// The bucket's region
    #[arg(long, value_parser = word, value_name = "REGION", required_unless_present = "store_endpoint", help_heading = "Recordings")]
    pub store_region: Option<String>,
    /// The name of the key that may put and get
    #[arg(long, value_parser = word, value_name = "KEY", requires = "store_secret_file", help_heading = "Recordings")]
    pub store_access_key: Option<String>,
    /// A file that holds that key's secret
    #[arg(long, value_name = "FILE", conflicts_with = "store_role", help_heading = "Recordings")]
    pub store_secret_file: Option<PathBuf>,
    /// In place of a key, the AWS role of the gateway's ServiceAccount
    #[arg(long, value_parser = word, value_name = "ARN", help_heading = "Recordings")]
    pub store_role: Option<String>,

    /// The namespace of both charts
    #[arg(long, default_value = "tower", value_parser = object_name, help_heading = "Kubernetes")]
    pub namespace: String,
    /// The gateway's ServiceAccount
    #[arg(long, default_value = "tower", value_parser = object_name, value_name = "NAME", help_heading = "Kubernetes")]
    pub service_account: String,
    /// A label key of your own for app, env, owner, tier, preview or version
    #[arg(long = "label", value_parser = label, value_name = "NAME=KEY", help_heading = "Kubernetes")]
    labels: Vec<(String, String)>,
    /// What happens to kubectl exec, attach and debug in Flight namespaces
    #[arg(long, default_value = "deny", value_parser = ["off", "audit", "deny"], value_name = "MODE", help_heading = "Kubernetes")]
    pub no_exec: String,
    /// Make an Ingress of this class. For https, its certificate is the Secret tower-tls
    #[arg(long, value_parser = word, value_name = "CLASS", help_heading = "Kubernetes")]
    pub ingress_class: Option<String>,
    /// The address or range of the proxy in front, so that each caller has a sign-in limit of their own
    #[arg(long, value_parser = network, value_name = "CIDR", help_heading = "Kubernetes")]
    pub trusted_proxy: Vec<String>,
    /// Make a ServiceMonitor, alert rules and a dashboard. They need the Prometheus Operator
    #[arg(long, help_heading = "Kubernetes")]
    pub monitoring: bool,
    /// The clusters are OpenShift
    #[arg(long, help_heading = "Kubernetes")]
    pub openshift: bool,
}

impl Args {
    /// Every label's name and key.
    pub fn label_keys(&self) -> Vec<(&'static str, String)> {
        let Labels { app, env, owner, tier, preview, version, .. } = Labels::default();
        let given = |name: &str| self.labels.iter().rfind(|label| label.0 == name).map(|label| label.1.clone());
        let defaults = LABEL_NAMES.into_iter().zip([app, env, owner, tier, preview, version]);
        defaults.map(|(name, default)| (name, given(name).unwrap_or(default))).collect()
    }

    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}

pub fn text(given: &str) -> anyhow::Result<String> {
    let given = given.trim();
    ensure!((1..=MAX_CHARS).contains(&given.chars().count()), "must be 1 to {MAX_CHARS} characters");
    ensure!(given.chars().all(|c| c == ' ' || !(c.is_control() || c.is_whitespace())), "must be one line of text");
    Ok(given.into())
}

fn word(given: &str) -> anyhow::Result<String> {
    let given = text(given)?;
    ensure!(!given.contains(' '), "must not hold a space");
    Ok(given)
}

/// Kept as it is spelled: to an identity provider, a slash at the end makes another issuer.
fn address(given: &str) -> anyhow::Result<String> {
    let given = word(given)?;
    let url = Url::parse(&given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.context("must start with http:// or https://")?;
    let bare = url.username().is_empty() && url.password().is_none() && url.query().or(url.fragment()).is_none();
    ensure!(bare, "must have no user, query or fragment");
    Ok(given)
}

fn public_url(given: &str) -> anyhow::Result<Url> {
    let url = Url::parse(&address(given)?)?;
    ensure!(url.path() == "/", "must have no path");
    Ok(url)
}

fn pinned_image(given: &str) -> anyhow::Result<String> {
    let given = word(given)?;
    check_pinned("the image", &given)?;
    ensure!(given.matches('@').count() == 1 && !given.starts_with('@'), "must name one repository before its digest");
    Ok(given)
}

fn network(given: &str) -> anyhow::Result<String> {
    Network::try_from(given.to_owned()).map_err(anyhow::Error::msg)?;
    word(given)
}

fn object_name(given: &str) -> anyhow::Result<String> {
    let valid = check_name("name", given).is_ok() && given.len() <= 63 && !given.contains('.') && !given.ends_with('-');
    ensure!(valid, "must be 1 to 63 lower-case letters, digits or '-', with no '-' at either end");
    Ok(given.into())
}

fn label(given: &str) -> anyhow::Result<(String, String)> {
    let Some((name, key)) = given.split_once('=').filter(|(name, _)| LABEL_NAMES.contains(name)) else {
        bail!("must be NAME=KEY, where NAME is one of {}", LABEL_NAMES.join(", "));
    };
    ensure!(is_label_key(key), "{key:?} is not a Kubernetes label key");
    Ok((name.into(), key.into()))
}
