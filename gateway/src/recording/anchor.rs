//! Gets each signed record into the transparency log.
//!
//! The queue is the database, so it survives a restart, and a replica claims a record before it
//! calls the log, so only one does.

use std::time::Duration;

use futures::StreamExt;
use tower_connectors::rekor;
use tower_shared::audit::{Draft, Severity};
use tower_shared::evidence::bundle::LogEntry;
use tower_shared::evidence::{BUNDLE_FILE, Bundle, CheckKind, Digest, Evidence, verify};
use tower_shared::session::Anchor;

use super::Error;
use super::sealed::Sealed;
use super::signer::Log;
use crate::app::{App, now};
use crate::{audit, sessions};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const AT_ONCE: usize = 8;
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_WAIT_SECONDS: u32 = 5 * 60;
const WAIT_AFTER_FAILURE_SECONDS: u32 = 60 * 60;

#[derive(Debug, thiserror::Error)]
enum Setback {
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

impl Setback {
    /// Pending is for what passes by itself. Failed needs someone to act.
    fn state(&self) -> Anchor {
        match self {
            Self::Log(error) if !error.is_transient() => Anchor::Failed,
            Self::Unproven(_) | Self::UnknownKey => Anchor::Failed,
            Self::Log(_) | Self::CutShort | Self::Tower(_) => Anchor::Pending,
        }
    }
}

pub async fn anchor_forever(app: App) {
    let Some(log) = &app.evidence.log else { return app.shutdown.cancelled().await };
    // A restart may have brought a corrected config, so the first look ignores every back-off.
    let mut due_by = i64::MAX;
    while !app.shutdown.is_cancelled() {
        if let Err(error) = anchor_due(&app, log, due_by).await {
            tracing::warn!(%error, "could not look for records to anchor");
        }
        let wake = tokio::time::timeout(LOOK_EVERY, log.work.notified());
        app.shutdown.run_until_cancelled(wake).await;
        due_by = now().millis();
    }
}

async fn anchor_due(app: &App, log: &Log, due_by: i64) -> sqlx::Result<()> {
    let query = sqlx::query_as(
        "SELECT session_id, anchor_attempts FROM evidence
         WHERE anchor_due_at <= $1
           AND NOT EXISTS (SELECT 1 FROM replicas WHERE id = anchor_replica AND id <> $2 AND alive_until > $3)
         ORDER BY anchor_due_at LIMIT 1000",
    );
    let query = query.bind(due_by).bind(&app.replica).bind(now().millis());
    let due: Vec<(String, i64)> = query.fetch_all(app.db.pool()).await?;
    let anchor = |(session, attempts): (String, i64)| async move {
        let attempt = Attempt { app, session, number: attempts + 1 };
        if let Err(error) = attempt.run(log).await {
            tracing::warn!(session = attempt.session, %error, "could not note an attempt to anchor");
        }
    };
    futures::stream::iter(due).take_until(app.shutdown.cancelled()).for_each_concurrent(AT_ONCE, anchor).await;
    Ok(())
}

/// Its number fences every write, against a replica that took the record over after the claim lapsed.
struct Attempt<'a> {
    app: &'a App,
    session: String,
    number: i64,
}

impl Attempt<'_> {
    async fn run(&self, log: &Log) -> Result<(), Error> {
        if !self.claim().await? {
            return Ok(());
        }
        let limited = tokio::time::timeout(ATTEMPT_TIMEOUT, self.anchor(log));
        match self.app.shutdown.run_until_cancelled(limited).await {
            Some(Ok(Ok(()))) => Ok(()),
            Some(Ok(Err(setback))) => self.postpone(&setback).await,
            Some(Err(_)) | None => self.postpone(&Setback::CutShort).await,
        }
    }

    async fn claim(&self) -> sqlx::Result<bool> {
        let mut tx = self.app.db.write().await?;
        let query = sqlx::query(
            "UPDATE evidence SET anchor_attempts = $1, anchor_replica = $2
             WHERE session_id = $3 AND anchor_attempts = $4 AND anchor_due_at IS NOT NULL",
        );
        let query = query.bind(self.number).bind(&self.app.replica).bind(&self.session).bind(self.number - 1);
        let claimed = query.execute(tx.conn()).await?.rows_affected() == 1;
        tx.commit_quietly().await?;
        Ok(claimed)
    }

    async fn anchor(&self, log: &Log) -> Result<(), Setback> {
        let sealed = Sealed::load(self.app, &self.session).await?;
        let mut bundle = Bundle::parse(sealed.bundle_text.as_bytes()).map_err(Error::from)?;
        if bundle.entry().is_none() {
            bundle = log_signature(self.app, log, &sealed.record_text, bundle).await?;
            // Kept before the store is called, so that a store that is away causes no second entry.
            self.keep(&bundle).await?;
        }
        let version = sealed.put(self.app, BUNDLE_FILE, &bundle.to_json()).await?;
        Ok(self.finish(&version, bundle.entry()).await?)
    }

    async fn keep(&self, bundle: &Bundle) -> Result<(), Error> {
        let mut tx = self.app.db.write().await?;
        let query = sqlx::query("UPDATE evidence SET bundle = $1 WHERE session_id = $2 AND anchor_attempts = $3");
        let query = query.bind(bundle.to_json()).bind(&self.session).bind(self.number);
        if query.execute(tx.conn()).await?.rows_affected() == 0 {
            return Err(Error::Fenced);
        }
        Ok(tx.commit_quietly().await?)
    }

    async fn finish(&self, bundle_version: &str, entry: Option<&LogEntry>) -> Result<(), Error> {
        let mut tx = self.app.db.write().await?;
        let query = sqlx::query(
            "UPDATE evidence SET bundle_version_id = $1, anchor_due_at = NULL
             WHERE session_id = $2 AND anchor_attempts = $3",
        );
        let query = query.bind(bundle_version).bind(&self.session).bind(self.number);
        if query.execute(tx.conn()).await?.rows_affected() == 0 {
            return Ok(());
        }
        let session = sessions::update_in(&mut tx, &self.session, |session| {
            (session.recording.anchor, session.recording.problem) = (Some(Anchor::Anchored), None);
        })
        .await?;
        let draft = Draft::new("evidence.anchored", Severity::Info, "The record was anchored in the transparency log");
        let draft = entry.iter().fold(draft, |draft, entry| draft.detail("log_index", entry.log_index.0));
        audit::append(&mut tx, draft.on(&session)).await?;
        Ok(tx.commit().await?)
    }

    async fn postpone(&self, setback: &Setback) -> Result<(), Error> {
        tracing::warn!(session = self.session, %setback, "a record is not anchored");
        let state = setback.state();
        let mut tx = self.app.db.write().await?;
        let query = sqlx::query(
            "UPDATE evidence SET anchor_due_at = $1, anchor_replica = NULL
             WHERE session_id = $2 AND anchor_attempts = $3 AND anchor_due_at IS NOT NULL",
        );
        let due = now().plus_seconds(wait_seconds(state, self.number)).millis();
        if query.bind(due).bind(&self.session).bind(self.number).execute(tx.conn()).await?.rows_affected() == 0 {
            return Ok(());
        }
        let problem = format!("The record is not anchored: {setback}.");
        let mut before = None;
        let session = sessions::update_in(&mut tx, &self.session, |session| {
            before = session.recording.anchor.replace(state);
            session.recording.problem = Some(problem.clone());
        })
        .await?;
        if state == Anchor::Failed && before != Some(state) {
            let draft = Draft::new("evidence.anchor_failed", Severity::Warning, "The record could not be anchored");
            audit::append(&mut tx, draft.on(&session).note(Some(&problem))).await?;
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
async fn log_signature(app: &App, log: &Log, record: &str, mut bundle: Bundle) -> Result<Bundle, Setback> {
    let (signer, digest) = (&app.evidence, Digest::of(record.as_bytes()));
    // This also keeps Tower from signing, below, a record that was changed in the database.
    let key = signer.key_that_signed(record, &bundle).ok_or(Setback::UnknownKey)?;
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
    match checks.find(|check| check.kind != CheckKind::RecordingHash && !check.passed()) {
        Some(check) => Err(Setback::Unproven(check.detail)),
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
