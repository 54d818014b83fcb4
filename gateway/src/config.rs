//! The TOML config.

mod flight_ticket;
mod network;
mod service;
mod tables;
mod values;

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    num::{NonZeroU32, NonZeroU64},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use serde::Deserialize;
pub use tower_shared::ownership::AppOwners as AppConfig;
use tower_shared::{
    api::{DebugSettings, Toolbox},
    download,
    limits::{MAX_OPEN_PER_PERSON, MAX_RECORDING_BYTES, Times},
    ownership::OwnerLabels,
    person::RoleGroups,
    plan::CopySettings,
    request::{self, check_name},
    review::ReviewPolicy,
    rights,
};
use url::Url;

pub use self::{
    flight_ticket::FlightTicket,
    network::Network,
    service::Service,
    tables::*,
    values::{FilePath, Secret, read_text},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The file that this was read from.
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(default = "default_listen")]
    pub listen: SocketAddr,
    pub public_url: Url,
    pub replica_url: Option<Url>,
    /// Peers whose `X-Forwarded-For` is believed.
    #[serde(default)]
    pub trusted_proxies: Vec<Network>,
    database: Option<Secret>,
    pub oidc: OidcConfig,
    #[serde(default)]
    pub roles: RoleGroups,
    #[serde(default)]
    pub rights: Vec<rights::Rule>,
    pub flight_ticket: Option<FlightTicket>,
    #[serde(default)]
    pub teams: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    pub apps: BTreeMap<String, AppConfig>,
    #[serde(default)]
    pub labels: Labels,
    pub debug: DebugConfig,
    pub clusters: Vec<ClusterConfig>,
    pub store: StoreConfig,
    pub evidence: EvidenceConfig,
    #[serde(default)]
    pub audit: AuditConfig,
    #[serde(default)]
    pub notifications: NotificationsConfig,
    #[serde(default)]
    pub catalog: CatalogConfig,
    #[serde(default)]
    pub review: ReviewPolicy,
    #[serde(default)]
    pub times: Times,
    #[serde(default)]
    pub limits: Limits,
}

fn default_listen() -> SocketAddr {
    ([127, 0, 0, 1], 8080).into()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DebugConfig {
    pub image: String,
    /// Whether a request may ask to take files out.
    #[serde(default = "default_download")]
    pub download: bool,
    #[serde(default)]
    pub toolboxes: BTreeMap<String, ToolboxConfig>,
    #[serde(default)]
    pub copy: CopySettings,
}

fn default_download() -> bool {
    true
}

/// A further approved image that a request may choose.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolboxConfig {
    pub image: String,
    pub description: String,
}

/// The label keys that Tower reads: `version` on pods, the others on namespaces.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Labels {
    pub app: String,
    pub env: String,
    pub owner: String,
    /// Empty, and so off, unless the config sets it; as is the next. A cluster may guard only the keys that it knows of.
    pub co_owner: String,
    pub workload_owner_prefix: String,
    pub tier: String,
    pub preview: String,
    pub version: String,
}

impl Labels {
    pub fn of_owners(&self) -> OwnerLabels<'_> {
        OwnerLabels { owner: &self.owner, co_owner: &self.co_owner, workload_prefix: &self.workload_owner_prefix }
    }
}

impl Default for Labels {
    fn default() -> Self {
        Self {
            app: "tower-breakglass/app".into(),
            env: "tower-breakglass/env".into(),
            owner: "tower-breakglass/owner".into(),
            co_owner: String::new(),
            workload_owner_prefix: String::new(),
            tier: "tower-breakglass/tier".into(),
            preview: "tower-breakglass/preview".into(),
            version: "app.kubernetes.io/version".into(),
        }
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub recording_bytes: u64,
    pub download_bytes: NonZeroU64,
    pub open_per_person: u32,
    /// For each person, and for each address before sign-in.
    pub requests_per_second: NonZeroU32,
    pub connections: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            recording_bytes: MAX_RECORDING_BYTES,
            download_bytes: const { NonZeroU64::new(download::DEFAULT_BYTES).unwrap() },
            open_per_person: MAX_OPEN_PER_PERSON,
            requests_per_second: const { NonZeroU32::new(100).unwrap() },
            connections: const { NonZeroU32::new(4096).unwrap() },
        }
    }
}

impl Config {
    /// An error names the file, the key and the problem.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let text = read_text(path)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let parsed = values::relative_to(folder, || Self::parse(&text));
        Ok(Self { path: path.to_owned(), ..parsed.with_context(|| path.display().to_string())? })
    }

    /// The start of an error about this key.
    pub fn place_of(&self, key: &str) -> String {
        format!("{}: {key}", self.path.display())
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        // The parser's own report quotes the line, which may hold a secret.
        let explain = |error: &toml::de::Error| {
            let line = error.span().map_or(1, |span| text.bytes().take(span.start).filter(|&b| b == b'\n').count() + 1);
            format!("{} (line {line})", error.message().trim_end())
        };
        let document = toml::Deserializer::parse(text).map_err(|error| anyhow!(explain(&error)))?;
        let config: Self =
            serde_path_to_error::deserialize(document).map_err(|error| match error.path().iter().len() {
                0 => anyhow!(explain(error.inner())),
                _ => anyhow!("{}: {}", error.path(), explain(error.inner())),
            })?;
        config.validate()?;
        Ok(config)
    }

    fn validate(&self) -> anyhow::Result<()> {
        ensure!(
            matches!(self.public_url.scheme(), "http" | "https") && self.public_url.path() == "/",
            "public_url: must be an http or https address without a path"
        );
        let database = self.database.as_ref().map_or("sqlite:", Secret::expose);
        ensure!(
            ["sqlite:", "postgres://", "postgresql://"].iter().any(|scheme| database.starts_with(scheme)),
            "database: must start with sqlite:// or postgres://"
        );
        for (index, rule) in self.rights.iter().enumerate() {
            rule.validate().map_err(|refusal| anyhow!("rights[{index}].{refusal}"))?;
        }
        for (name, owners) in &self.apps {
            owners.validate().map_err(|refusal| anyhow!("apps.{name}.{refusal}"))?;
        }
        check_pinned("debug.image", &self.debug.image)?;
        for (name, toolbox) in &self.debug.toolboxes {
            let key = format!("debug.toolboxes.{name}");
            check_name("name", name).map_err(|refusal| anyhow!("{key}: its {refusal}"))?;
            check_pinned(&format!("{key}.image"), &toolbox.image)?;
            let description = request::text("description", Some(&toolbox.description));
            ensure!(
                description.map_err(|refusal| anyhow!("{key}.{refusal}"))?.is_some(),
                "{key}.description: is empty"
            );
        }
        self.debug.copy.validate().map_err(|refusal| anyhow!("debug.copy.{refusal}"))?;
        ensure!(!self.clusters.is_empty(), "clusters: list at least one");
        for (index, cluster) in self.clusters.iter().enumerate() {
            check_name("name", &cluster.name).map_err(|refusal| anyhow!("clusters[{index}].{refusal}"))?;
            if self.clusters[..index].iter().any(|earlier| earlier.name == cluster.name) {
                bail!("clusters[{index}].name: `{}` is listed twice", cluster.name);
            }
        }
        self.times.validate().map_err(|refusal| anyhow!("times.{refusal}"))?;
        ensure!(
            (1..=MAX_RECORDING_BYTES).contains(&self.limits.recording_bytes),
            "limits.recording_bytes: must be 1 to {MAX_RECORDING_BYTES}; it may only be lowered"
        );
        ensure!(
            (1..=MAX_OPEN_PER_PERSON).contains(&self.limits.open_per_person),
            "limits.open_per_person: must be 1 to {MAX_OPEN_PER_PERSON}; it may only be lowered"
        );
        Ok(())
    }

    /// What a request may choose of the debug container.
    pub fn debug_settings(&self) -> DebugSettings {
        let toolbox = |(name, toolbox): (&String, &ToolboxConfig)| Toolbox {
            name: name.clone(),
            description: toolbox.description.trim().to_owned(),
            image: toolbox.image.clone(),
        };
        DebugSettings {
            toolboxes: self.debug.toolboxes.iter().map(toolbox).collect(),
            download_bytes: self.debug.download.then_some(self.limits.download_bytes.get()),
        }
    }

    /// The database's URL. A SQLite file is made when it is missing, and a relative path starts at the config.
    pub fn database_url(&self) -> String {
        let url = self.database.as_ref().map_or("sqlite://tower.db", Secret::expose);
        let Some(rest) = url.strip_prefix("sqlite:") else { return url.to_owned() };
        let file = rest.trim_start_matches("//").split('?').next().unwrap_or_default();
        let path = self.path.with_file_name("").join(file);
        let path = std::path::absolute(&path).unwrap_or(path).display().to_string();
        format!("sqlite://{}?mode=rwc", path.replace('%', "%25").replace('?', "%3F").replace('#', "%23"))
    }
}

pub(crate) fn check_pinned(key: &str, image: &str) -> anyhow::Result<()> {
    let digest = image.split_once("@sha256:").map(|(_, digest)| digest).unwrap_or_default();
    ensure!(
        digest.len() == 64 && digest.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')),
        "{key}: must be pinned by digest, as in repository@sha256:<64 hex digits>"
    );
    Ok(())
}
