//! The locked bucket. Tower only ever puts an object, or reads the very version that it put.

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context;
use aws_sdk_s3::config::retry::RetryConfig;
use aws_sdk_s3::config::timeout::TimeoutConfig;
use aws_sdk_s3::config::{BehaviorVersion, Credentials, Region, ResponseChecksumValidation, SharedHttpClient};
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_s3::primitives::ByteStream;
use aws_sdk_s3::types::{ChecksumMode, ObjectLockMode};
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use tokio::sync::Mutex;
use tower_shared::evidence::{Digest, Lock};
use tower_shared::time::Time;

use crate::config::{StoreConfig, read_text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// A call gets this long, and a second more for each MiB that it moves.
const CALL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum BucketError {
    #[error("the recording bucket is unreachable: {0}")]
    Unreachable(String),
    #[error("the recording bucket did not answer in time")]
    TimedOut,
    #[error("the recording bucket answered {}", format!("HTTP {status} {words}").trim_end())]
    Refused { status: u16, words: String },
    #[error("the recording bucket keeps no versions, so it cannot have object lock")]
    Unversioned,
    #[error("the recording bucket returned other bytes than Tower put at {0}")]
    Altered(String),
}

impl BucketError {
    /// Whether the same call may work soon, without anyone's help.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::TimedOut | Self::Refused { status: 408 | 429 | 500.., .. })
    }
}

impl<E: ProvideErrorMetadata + Error + 'static> From<SdkError<E>> for BucketError {
    fn from(error: SdkError<E>) -> Self {
        match &error {
            SdkError::ServiceError(refusal) => {
                let words = [error.code(), error.message()].into_iter().flatten().collect::<Vec<_>>().join(": ");
                Self::Refused { status: refusal.raw().status().as_u16(), words }
            }
            SdkError::TimeoutError(_) => Self::TimedOut,
            _ => unreachable_by(&error),
        }
    }
}

/// The innermost message, such as "Connection refused", is the one that helps.
fn unreachable_by(error: &(dyn Error + 'static)) -> BucketError {
    let cause = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    BucketError::Unreachable(cause.to_string())
}

/// One version of one object. A lock protects a version, never a key: anyone who may write can put
/// a newer version or a delete marker on top.
#[derive(Clone, Debug)]
pub(super) struct Version {
    /// Without the configured prefix.
    pub path: String,
    pub id: String,
}

impl Version {
    /// `None` for an object in a bucket that keeps no versions.
    fn of(path: &str, id: Option<String>) -> Option<Self> {
        Some(Self { path: path.into(), id: id.filter(|id| id != "null")? })
    }
}

pub struct Bucket {
    client: aws_sdk_s3::Client,
    bucket: String,
    prefix: String,
    /// The last object that the doctor put, and when.
    pub(super) probed: Mutex<Option<(Instant, Version)>>,
}

impl Bucket {
    /// Makes no call, so a bucket that is unreachable does not stop the gateway from starting.
    pub async fn new(config: &StoreConfig) -> anyhow::Result<Self> {
        anyhow::ensure!(!config.bucket.is_empty(), "bucket: must not be empty");
        let region = Region::new(config.region(|name| std::env::var(name).ok()));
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
        if let Some(file) = &config.ca_file {
            builder = builder.http_client(client_trusting(file).context("ca_file")?);
        }
        let prefix = config.prefix.split('/').filter(|part| !part.is_empty()).map(|part| format!("{part}/")).collect();
        Ok(Self {
            client: aws_sdk_s3::Client::from_conf(builder.build()),
            bucket: config.bucket.clone(),
            prefix,
            probed: Mutex::default(),
        })
    }

    /// Uploads an object that no earlier attempt can have uploaded.
    pub(super) async fn put_new(&self, path: &str, content: Bytes) -> Result<Version, BucketError> {
        let (digest, size) = (Digest::of(&content), content.len() as u64);
        self.put(path, content.into(), digest, size).await
    }

    pub(super) async fn put_once(&self, path: &str, content: Bytes) -> Result<Version, BucketError> {
        let (digest, size) = (Digest::of(&content), content.len() as u64);
        self.put_stream_once(path, content.into(), digest, size).await
    }

    /// Uploads an object unless the bucket has it already. Every version stays locked for a year, and an earlier attempt
    /// may have got through before its database write failed, its answer was lost or its gateway died.
    pub(super) async fn put_stream_once(
        &self,
        path: &str,
        content: ByteStream,
        digest: Digest,
        size: u64,
    ) -> Result<Version, BucketError> {
        match self.find(path, digest).await? {
            Some(version) => Ok(version),
            None => self.put(path, content, digest, size).await,
        }
    }

    /// The newest version at `path`, if the checksum that the bucket verified for it is `digest`.
    async fn find(&self, path: &str, digest: Digest) -> Result<Option<Version>, BucketError> {
        let request = self.client.head_object().bucket(&self.bucket).key(self.key(path));
        let head = with_timeout(0, Box::pin(request.checksum_mode(ChecksumMode::Enabled).send())).await?;
        match head.map_err(BucketError::from) {
            Ok(head) if head.checksum_sha256 == Some(BASE64_STANDARD.encode(digest.0)) => {
                Ok(Version::of(path, head.version_id))
            }
            Err(error) if error.is_transient() => Err(error),
            // To a key that may not list, a missing object is a 403. Any other refusal shows in the put, with its words.
            Ok(_) | Err(_) => Ok(None),
        }
    }

    /// Every put carries its SHA-256: a locked AWS bucket insists on a checksum, and the bucket verifies it. The
    /// signature covers that header, so signing the body as well would only have both sides hash it again.
    async fn put(&self, path: &str, content: ByteStream, digest: Digest, size: u64) -> Result<Version, BucketError> {
        let request = self.client.put_object().bucket(&self.bucket).key(self.key(path));
        let request = request.checksum_sha256(BASE64_STANDARD.encode(digest.0)).body(content);
        let request = request.customize().disable_payload_signing();
        let reply = with_timeout(size, Box::pin(request.send())).await??;
        Version::of(path, reply.version_id).ok_or(BucketError::Unversioned)
    }

    pub(super) async fn open(&self, version: &Version) -> Result<ObjectReader, BucketError> {
        let request = self.client.get_object().bucket(&self.bucket).key(self.key(&version.path));
        let reply = with_timeout(0, Box::pin(request.version_id(&version.id).send())).await??;
        let length = reply.content_length.and_then(|length| length.try_into().ok());
        Ok(ObjectReader { body: reply.body, stated_length: length.unwrap_or(0) })
    }

    /// Reads an object of at most `max_bytes`, and returns it only if its SHA-256 is `digest`.
    pub(super) async fn read(&self, version: &Version, digest: Digest, max_bytes: usize) -> Result<Bytes, BucketError> {
        let altered = || BucketError::Altered(version.path.clone());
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

    pub(super) async fn lock(&self, version: &Version) -> Result<Lock, BucketError> {
        let request = self.client.head_object().bucket(&self.bucket).key(self.key(&version.path));
        let head = with_timeout(0, Box::pin(request.version_id(&version.id).send())).await??;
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

/// A client that trusts the authorities in this file, and no others.
fn client_trusting(ca_file: &Path) -> anyhow::Result<SharedHttpClient> {
    let pem = read_text(ca_file)?;
    // The SDK reads the certificates only at its first call, and panics on a bad one.
    tower_connectors::http::client(CALL_TIMEOUT, Some(pem.as_bytes()))?;
    let tls = TlsContext::builder().with_trust_store(TrustStore::empty().with_pem_certificate(pem)).build()?;
    let builder = aws_smithy_http_client::Builder::new().tls_provider(Provider::Rustls(CryptoMode::AwsLc));
    Ok(builder.tls_context(tls).build_https())
}

pub struct ObjectReader {
    body: ByteStream,
    stated_length: usize,
}

impl ObjectReader {
    pub async fn next(&mut self) -> Result<Option<Bytes>, BucketError> {
        with_timeout(0, self.body.try_next()).await?.map_err(|error| unreachable_by(&error))
    }
}

async fn with_timeout<T>(bytes: u64, call: impl Future<Output = T>) -> Result<T, BucketError> {
    tokio::time::timeout(CALL_TIMEOUT + Duration::from_secs(bytes >> 20), call).await.map_err(|_| BucketError::TimedOut)
}
