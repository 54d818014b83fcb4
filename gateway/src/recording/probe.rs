//! Tries the bucket as a session would, for the doctor.

use std::time::{Duration, Instant};

use bytes::Bytes;
use tower_shared::evidence::{Digest, Lock};

use super::{BucketError, Recordings};

const CONTENT: &[u8] = b"Tower puts this to check its store.\n";

impl Recordings {
    /// Puts a small object, reads it back by version, and gives its lock. HeadBucket would need the right to list.
    /// An object that is younger than `put_every` is only read again.
    pub async fn probe(&self, put_every: Duration) -> Result<Lock, BucketError> {
        let bucket = &self.bucket;
        let recent = bucket.probed.lock().await.clone().filter(|(at, _)| at.elapsed() < put_every);
        let version = match recent {
            Some((_, version)) => version,
            None => {
                let version = bucket.put_new("probe", Bytes::from_static(CONTENT)).await?;
                *bucket.probed.lock().await = Some((Instant::now(), version.clone()));
                version
            }
        };
        bucket.read(&version, Digest::of(CONTENT), CONTENT.len()).await?;
        bucket.lock(&version).await
    }
}
