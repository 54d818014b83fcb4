//! Gets each signed record into the transparency log.
//!
//! The queue is the database, so it survives a restart, and a replica claims a record before it
//! calls the log, so only one does.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio_util::sync::CancellationToken;
use tower_connectors::rekor;
use tower_shared::audit::{Draft, Severity};
use tower_shared::evidence::bundle::LogEntry;
use tower_shared::evidence::{BUNDLE_FILE, Bundle, CheckKind, Digest, Evidence, verify};
use tower_shared::session::Anchor;
use tower_shared::time::Time;

use super::signer::{Signer, TransparencyLog};
use super::{Error, Recordings};
use crate::db;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const AT_ONCE: usize = 8;
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_WAIT_SECONDS: u32 = 5 * 60;
const WAIT_AFTER_FAILURE_SECONDS: u32 = 60 * 60;

#[derive(Debug, thiserror::Error)]
enum AnchorError {
    #[error("the log {0}")]
    Log(#[from] rekor::Error),
    #[error("the log's reply does not verify: {0}")]
    Unproven(String),
    #[error("its signature is by neither the signing key nor one of evidence.retired_keys")]
    UnknownKey,
    #[error("the attempt was cut short")]
    CutShort,
    #[error(transparent)]
    Tower(#[from] Error),
}

impl AnchorError {
    /// Pending is for what passes by itself. Failed needs someone to act.
    fn state(&self) -> Anchor {
        match self {
            Self::Log(error) if !error.is_transient() => Anchor::Failed,
            Self::Unproven(_) | Self::UnknownKey => Anchor::Failed,
            Self::Log(_) | Self::CutShort | Self::Tower(_) => Anchor::Pending,
        }
    }
}

impl Recordings {
    /// Anchors each record that is due.
    pub async fn anchor_until(self: Arc<Self>, shutdown: CancellationToken) {
        let Some(log) = &self.signer.log else { return };
        // A restart may have brought a corrected config, so the first pass ignores every back-off.
        let mut due_by = Time::from_millis(i64::MAX);
        while !shutdown.is_cancelled() {
            if let Err(error) = self.anchor_due(log, due_by, &shutdown).await {
                tracing::warn!(%error, "could not look for records to anchor");
            }
            shutdown.run_until_cancelled(tokio::time::timeout(POLL_INTERVAL, log.work.notified())).await;
            due_by = self.db.now();
        }
    }

    async fn anchor_due(&self, log: &TransparencyLog, due_by: Time, shutdown: &CancellationToken) -> db::Result<()> {
        let anchor = |(session, attempts): (String, i64)| async move {
            let attempt = Attempt { recordings: self, session, number: attempts + 1 };
            if let Err(error) = attempt.run(log, shutdown).await {
                tracing::warn!(session = attempt.session, %error, "could not note an attempt to anchor");
            }
        };
        let due = futures::stream::iter(self.db.anchors_due(due_by).await?);
        due.take_until(shutdown.cancelled()).for_each_concurrent(AT_ONCE, anchor).await;
        Ok(())
    }
}

/// Its number fences every write, against a replica that took the record over after the claim lapsed.
struct Attempt<'a> {
    recordings: &'a Recordings,
    session: String,
    number: i64,
}

impl Attempt<'_> {
    async fn run(&self, log: &TransparencyLog, shutdown: &CancellationToken) -> Result<(), Error> {
        if !self.claim().await? {
            return Ok(());
        }
        let limited = tokio::time::timeout(ATTEMPT_TIMEOUT, self.anchor(log));
        match shutdown.run_until_cancelled(limited).await {
            Some(Ok(Ok(()))) => Ok(()),
            Some(Ok(Err(error))) => self.postpone(&error).await,
            Some(Err(_)) | None => self.postpone(&AnchorError::CutShort).await,
        }
    }

    async fn claim(&self) -> db::Result<bool> {
        let mut tx = self.recordings.db.write().await?;
        let claimed = tx.claim_anchor(&self.session, self.number).await?;
        tx.commit_quietly().await?;
        Ok(claimed)
    }

    async fn anchor(&self, log: &TransparencyLog) -> Result<(), AnchorError> {
        let signed = self.recordings.signed_record(&self.session).await?;
        let mut bundle = Bundle::parse(signed.bundle_text.as_bytes()).map_err(Error::from)?;
        if bundle.entry().is_none() {
            bundle = log_signature(&self.recordings.signer, log, &signed.record_text, bundle).await?;
            // Saved before the upload, so that an unreachable bucket causes no second entry.
            self.save(&bundle).await?;
        }
        let version = self.recordings.upload_document(&self.session, BUNDLE_FILE, &bundle.to_json()).await?;
        Ok(self.finish(&version, bundle.entry()).await?)
    }

    async fn save(&self, bundle: &Bundle) -> Result<(), Error> {
        let mut tx = self.recordings.db.write().await?;
        if !tx.replace_bundle(&self.session, self.number, &bundle.to_json()).await? {
            return Err(Error::Superseded);
        }
        Ok(tx.commit_quietly().await?)
    }

    async fn finish(&self, bundle_version: &str, entry: Option<&LogEntry>) -> Result<(), Error> {
        let mut tx = self.recordings.db.write().await?;
        if !tx.set_anchored(&self.session, self.number, bundle_version).await? {
            return Ok(());
        }
        let session = tx
            .update_session(&self.session, |session| {
                (session.recording.anchor, session.recording.problem) = (Some(Anchor::Anchored), None);
            })
            .await?;
        let draft = Draft::new("evidence.anchored", Severity::Info, "The record was anchored in the transparency log");
        let draft = entry.iter().fold(draft, |draft, entry| draft.detail("log_index", entry.log_index.0));
        tx.audit(draft.on(&session)).await?;
        Ok(tx.commit().await?)
    }

    async fn postpone(&self, error: &AnchorError) -> Result<(), Error> {
        tracing::warn!(session = self.session, %error, "a record is not anchored");
        let state = error.state();
        let mut tx = self.recordings.db.write().await?;
        let due = self.recordings.db.now().plus_seconds(wait_seconds(state, self.number));
        if !tx.postpone_anchor(&self.session, self.number, due).await? {
            return Ok(());
        }
        let problem = format!("The record is not anchored: {error}.");
        let mut before = None;
        let session = tx
            .update_session(&self.session, |session| {
                before = session.recording.anchor.replace(state);
                session.recording.problem = Some(problem.clone());
            })
            .await?;
        if state == Anchor::Failed && before != Some(state) {
            let draft = Draft::new("evidence.anchor_failed", Severity::Warning, "The record could not be anchored");
            tx.audit(draft.on(&session).note(Some(&problem))).await?;
        }
        Ok(tx.commit().await?)
    }
}

fn wait_seconds(state: Anchor, attempts: i64) -> u32 {
    match state {
        Anchor::Failed => WAIT_AFTER_FAILURE_SECONDS,
        _ => (1 << (attempts - 1).clamp(0, 16)).min(LONGEST_WAIT_SECONDS),
    }
}

/// The bundle with an entry that verifies against the pinned key.
async fn log_signature(
    signer: &Signer,
    log: &TransparencyLog,
    record: &str,
    mut bundle: Bundle,
) -> Result<Bundle, AnchorError> {
    let digest = Digest::of(record.as_bytes());
    // This also keeps Tower from signing, below, a record that was changed in the database.
    let key = signer.key_that_signed(record, &bundle).ok_or(AnchorError::UnknownKey)?;
    let entry = match log.rekor.submit(digest, bundle.signature(), key).await {
        Err(rekor::Error::AlreadyLogged) => {
            bundle = signer.sign(record)?;
            log.rekor.submit(digest, bundle.signature(), signer.current_key()).await?
        }
        reply => reply?,
    };
    let bundle = bundle.anchored(entry);
    let text = bundle.to_json();
    let evidence = Evidence { cast_sha256: None, record: record.as_bytes(), bundle: text.as_bytes(), session: None };
    let mut checks = verify(&evidence, &signer.trust()).into_iter();
    // The cast and the approvers' keys are not at hand, and have no bearing on the log's reply.
    let is_about_the_log = |kind| !matches!(kind, CheckKind::RecordingHash | CheckKind::SignedBy);
    match checks.find(|check| is_about_the_log(check.kind) && !check.passed()) {
        Some(check) => Err(AnchorError::Unproven(check.detail)),
        None => Ok(bundle),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_five_minutes() {
        let waits = [1, 2, 3, 9, 10, i64::MAX].map(|attempts| wait_seconds(Anchor::Pending, attempts));
        assert_eq!(waits, [1, 2, 4, 256, 300, 300]);
        assert_eq!(wait_seconds(Anchor::Failed, 1), 3600);
    }
}
