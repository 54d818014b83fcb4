//! The locked bucket. Tower only ever puts an object, or reads the very version that it put.

use std::error::Error;
use std::time::{Duration, Instant};

use aws_sdk_s3::config::retry::RetryConfig;
use aws_sdk_s3::config::timeout::TimeoutConfig;
use aws_sdk_s3::config::{BehaviorVersion, Credentials, Region, ResponseChecksumValidation};
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_s3::primitives::ByteStream;
use aws_sdk_s3::types::ObjectLockMode;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde::Deserialize;
use tokio::sync::Mutex;
use tower_shared::evidence::{Digest, Lock};
use tower_shared::time::Time;
use url::Url;

use crate::config::Secret;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// A call gets this long, and a second more for each MiB that it moves.
const CALL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoreConfig {
    /// Left out for AWS itself.
    pub endpoint: Option<Url>,
    #[serde(default = "default_region")]
    pub region: String,
    pub bucket: String,
    #[serde(default)]
    pub prefix: String,
    pub access_key: Option<Secret>,
    pub secret_key: Option<Secret>,
    /// Use the AWS SDK's own search for credentials, which ends at the instance metadata service.
    #[serde(default)]
    pub default_credentials: bool,
}

fn default_region() -> String {
    "us-east-1".into()
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the recording store cannot be reached: {0}")]
    Unreachable(String),
    #[error("the recording store did not answer in time")]
    TimedOut,
    #[error("the recording store answered {0}")]
    Refused(String),
    #[error("the recording store keeps no versions, so its bucket cannot have object lock")]
    Unversioned,
    #[error("the recording store returned other bytes than Tower put at {0}")]
    Altered(String),
}

impl<E: ProvideErrorMetadata + Error + 'static> From<SdkError<E>> for StoreError {
    fn from(error: SdkError<E>) -> Self {
        match &error {
            SdkError::ServiceError(refusal) => {
                let said = [error.code(), error.message()].into_iter().flatten().collect::<Vec<_>>().join(": ");
                Self::Refused(format!("HTTP {} {said}", refusal.raw().status().as_u16()).trim_end().into())
            }
            SdkError::TimeoutError(_) => Self::TimedOut,
            _ => unreachable_by(&error),
        }
    }
}

/// The innermost message, such as "Connection refused", is the one that helps.
fn unreachable_by(error: &(dyn Error + 'static)) -> StoreError {
    let cause = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    StoreError::Unreachable(cause.to_string())
}

/// One version of one object. A lock protects a version, never a key: anyone who may write can put
/// a newer version or a delete marker on top.
#[derive(Clone, Debug)]
pub(super) struct Version {
    /// Without the configured prefix.
    pub path: String,
    pub id: String,
}

pub struct Store {
    client: aws_sdk_s3::Client,
    bucket: String,
    prefix: String,
    /// The last object that [`super::probe`] put, and when.
    pub(super) probed: Mutex<Option<(Instant, Version)>>,
}

impl Store {
    /// Makes no call, so a store that is away does not stop the gateway from starting.
    pub async fn new(config: &StoreConfig) -> anyhow::Result<Self> {
        anyhow::ensure!(!config.bucket.is_empty(), "bucket: must not be empty");
        let region = Region::new(config.region.clone());
        let builder = match (&config.access_key, &config.secret_key, config.default_credentials) {
            (Some(access), Some(secret), false) => aws_sdk_s3::Config::builder()
                .behavior_version(BehaviorVersion::latest())
                .credentials_provider(Credentials::new(access.expose(), secret.expose(), None, None, "config")),
            (None, None, true) => {
                (&aws_config::defaults(BehaviorVersion::latest()).region(region.clone()).load().await).into()
            }
            _ => anyhow::bail!("set either access_key and secret_key, or default_credentials = true"),
        };
        let mut builder = builder
            .region(region)
            .retry_config(RetryConfig::standard().with_max_attempts(2).with_initial_backoff(Duration::from_millis(100)))
            .timeout_config(TimeoutConfig::builder().connect_timeout(CONNECT_TIMEOUT).build())
            // Whatever is read is checked against a hash that Tower kept, which says more than the store's own.
            .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
        if let Some(endpoint) = &config.endpoint {
            anyhow::ensure!(matches!(endpoint.scheme(), "http" | "https"), "endpoint: must be an http(s) URL");
            builder = builder.endpoint_url(endpoint.as_str().trim_end_matches('/')).force_path_style(true);
        }
        let prefix = config.prefix.split('/').filter(|part| !part.is_empty()).map(|part| format!("{part}/")).collect();
        Ok(Self {
            client: aws_sdk_s3::Client::from_conf(builder.build()),
            bucket: config.bucket.clone(),
            prefix,
            probed: Mutex::default(),
        })
    }

    pub(super) async fn put(&self, path: &str, content: Bytes) -> Result<Version, StoreError> {
        let (digest, size) = (Digest::of(&content), content.len() as u64);
        self.put_stream(path, content.into(), digest, size).await
    }

    /// Every put carries its SHA-256: a locked AWS bucket insists on a checksum, and the store verifies it.
    pub(super) async fn put_stream(
        &self,
        path: &str,
        content: ByteStream,
        digest: Digest,
        size: u64,
    ) -> Result<Version, StoreError> {
        let request = self.client.put_object().bucket(&self.bucket).key(self.key(path));
        let request = request.checksum_sha256(BASE64_STANDARD.encode(digest.0)).body(content);
        let reply = in_time(size, Box::pin(request.send())).await??;
        let id = reply.version_id.filter(|id| id != "null").ok_or(StoreError::Unversioned)?;
        Ok(Version { path: path.into(), id })
    }

    pub(super) async fn open(&self, version: &Version) -> Result<Download, StoreError> {
        let request = self.client.get_object().bucket(&self.bucket).key(self.key(&version.path));
        let reply = in_time(0, Box::pin(request.version_id(&version.id).send())).await??;
        let length = reply.content_length.and_then(|length| length.try_into().ok());
        Ok(Download { body: reply.body, stated_length: length.unwrap_or(0) })
    }

    /// Reads an object of at most `max_bytes`, and returns it only if its SHA-256 is `digest`.
    pub(super) async fn read(&self, version: &Version, digest: Digest, max_bytes: usize) -> Result<Bytes, StoreError> {
        let altered = || StoreError::Altered(version.path.clone());
        let mut download = self.open(version).await?;
        let mut content = Vec::with_capacity(download.stated_length.min(max_bytes));
        while let Some(chunk) = download.next().await? {
            content.extend_from_slice(&chunk);
            if content.len() > max_bytes {
                return Err(altered());
            }
        }
        if Digest::of(&content) == digest { Ok(content.into()) } else { Err(altered()) }
    }

    pub(super) async fn lock(&self, version: &Version) -> Result<Lock, StoreError> {
        let request = self.client.head_object().bucket(&self.bucket).key(self.key(&version.path));
        let head = in_time(0, Box::pin(request.version_id(&version.id).send())).await??;
        let until = head.object_lock_retain_until_date.and_then(|date| date.to_millis().ok()).map(Time::from_millis);
        Ok(match (head.object_lock_mode, until) {
            (Some(ObjectLockMode::Compliance), Some(until)) => Lock::Compliance { until },
            (Some(ObjectLockMode::Governance), Some(until)) => Lock::Governance { until },
            _ => Lock::Unreported,
        })
    }

    fn key(&self, path: &str) -> String {
        format!("{}{path}", self.prefix)
    }
}

pub(super) struct Download {
    body: ByteStream,
    stated_length: usize,
}

impl Download {
    pub async fn next(&mut self) -> Result<Option<Bytes>, StoreError> {
        in_time(0, self.body.try_next()).await?.map_err(|error| unreachable_by(&error))
    }
}

async fn in_time<T>(bytes: u64, call: impl Future<Output = T>) -> Result<T, StoreError> {
    tokio::time::timeout(CALL_TIMEOUT + Duration::from_secs(bytes >> 20), call).await.map_err(|_| StoreError::TimedOut)
}
