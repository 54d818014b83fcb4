//! Seals an ended session's recording: uploads the cast, signs its record, and uploads that with its bundle.

use tower_shared::audit::{Draft, Severity};
use tower_shared::cast::trace::Summary;
use tower_shared::evidence::record::Recording;
use tower_shared::evidence::{BUNDLE_FILE, Digest, RECORD_FILE, Record};
use tower_shared::session::{Anchor, Session};

use super::{Error, Recordings, assemble};

impl Recordings {
    /// Safe to run again after a failure or a crash at any point. A failure is shown on the session.
    pub async fn seal(&self, id: &str) -> Result<(), Error> {
        // Read as a write, so that nothing is downloaded or uploaded while the database could not note it.
        let session = self.db.write().await?.session(id).await?;
        if session.recording.sha256.is_some() {
            return Ok(());
        }
        let result = self.try_seal(&session).await;
        if let Err(error) = &result {
            let problem = Some(format!("The recording is not sealed yet: {error}."));
            if problem != session.recording.problem {
                self.db.update_session(id, |session| session.recording.problem = problem).await?;
            }
        }
        result
    }

    async fn try_seal(&self, session: &Session) -> Result<(), Error> {
        let id = &session.id;
        let summary = match self.db.signed_record(id).await? {
            None => Some(self.sign_record(session).await?),
            Some(_) => None,
        };
        // Read back, because only the first record to reach the database counts.
        let signed = self.signed_record(id).await?;
        let (record_version, bundle_version) = tokio::try_join!(
            self.upload_document(id, RECORD_FILE, &signed.record_text),
            self.upload_document(id, BUNDLE_FILE, &signed.bundle_text),
        )?;
        let summary = match summary {
            Some(summary) => summary,
            None => self.summarize(&signed).await?,
        };

        let mut tx = self.db.write().await?;
        if !tx.set_record_uploaded(id, &record_version, &bundle_version).await? {
            return Ok(());
        }
        let Recording { sha256, bytes, complete, .. } = signed.record.recording;
        tx.update_session(id, |session| {
            session.recording = tower_shared::session::Recording {
                sha256: Some(sha256.to_string()),
                bytes: Some(bytes),
                complete: Some(complete),
                anchor: self.signer.log.as_ref().map(|_| Anchor::Pending),
                problem: None,
                programs_traced: signed.record.programs_traced,
                not_traced: signed.record.not_traced.clone(),
            };
        })
        .await?;
        if session.had_shell() {
            for draft in summary.tally.audit_drafts(session, summary.not_traced(complete), self.audits_arguments) {
                tx.audit(draft).await?;
            }
        }
        let draft = if complete {
            Draft::new("evidence.sealed", Severity::Info, "The recording was sealed")
        } else {
            Draft::new("evidence.sealed", Severity::Warning, "The recording was sealed, and is incomplete")
        };
        let record_sha256 = Digest::of(signed.record_text.as_bytes());
        tx.audit(draft.on(session).detail("cast_sha256", sha256).detail("record_sha256", record_sha256)).await?;
        tx.commit().await?;
        self.signer.log.iter().for_each(|log| log.work.notify_one());
        Ok(())
    }

    async fn sign_record(&self, session: &Session) -> Result<Summary, Error> {
        let (recording, summary) = assemble::upload_cast(self, session).await?;
        let (last_segment, complete) = (recording.last_segment, recording.complete);
        let record = Record::of(session, recording, self.db.audit_head().await?);
        let mut record = record.ok_or_else(|| Error::Inconsistent("its session has not ended".into()))?;
        if session.had_shell() {
            record = record.with_tracing(summary.not_traced(complete).map(String::from));
        }
        let record = record.to_json();
        let bundle = self.signer.sign(&record)?.to_json();

        let mut tx = self.db.write().await?;
        if tx.last_segment(&session.id).await?.is_none_or(|last| last.sha256 != last_segment) {
            return Err(Error::Inconsistent("it grew while it was being sealed".into()));
        }
        tx.add_signed_record(&session.id, &record, &bundle).await?;
        tx.commit_quietly().await?;
        Ok(summary)
    }
}
