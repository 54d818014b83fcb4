//! Signs the record of an ended session, and stores it beside the cast.

use tower_shared::audit::{Draft, Severity};
use tower_shared::evidence::record::Recording;
use tower_shared::evidence::{BUNDLE_FILE, Digest, RECORD_FILE, Record};
use tower_shared::session::{Anchor, Session};

use super::sealed::Sealed;
use super::segments::Segment;
use super::{Error, assemble};
use crate::app::{App, now};
use crate::{audit, sessions};

/// Safe to run again after a failure or a crash at any point. A failure is shown on the session.
pub async fn seal(app: &App, id: &str) -> Result<(), Error> {
    let session = sessions::load(app, id).await?;
    if session.recording.sha256.is_some() {
        return Ok(());
    }
    let result = try_seal(app, &session).await;
    if let Err(error) = &result {
        let problem = Some(format!("The recording is not sealed yet: {error}."));
        if problem != session.recording.problem {
            sessions::update(app, id, |session| session.recording.problem = problem).await?;
        }
    }
    result
}

async fn try_seal(app: &App, session: &Session) -> Result<(), Error> {
    let id = &session.id;
    if Sealed::find(app, id).await?.is_none() {
        sign_record(app, session).await?;
    }
    // Read back, because only the first record to reach the database counts.
    let sealed = Sealed::load(app, id).await?;
    let (record_version, bundle_version) = tokio::try_join!(
        sealed.put(app, RECORD_FILE, &sealed.record_text),
        sealed.put(app, BUNDLE_FILE, &sealed.bundle_text),
    )?;

    let mut tx = app.db.write().await?;
    let query = sqlx::query(
        "UPDATE evidence SET record_version_id = $1, bundle_version_id = $2, anchor_due_at = $3
         WHERE session_id = $4 AND record_version_id IS NULL",
    );
    let query = query.bind(record_version).bind(bundle_version).bind(now().millis()).bind(id);
    if query.execute(tx.conn()).await?.rows_affected() == 0 {
        return Ok(());
    }
    let Recording { sha256, bytes, complete, .. } = sealed.record.recording;
    sessions::update_in(&mut tx, id, |session| {
        session.recording = tower_shared::session::Recording {
            sha256: Some(sha256.to_string()),
            bytes: Some(bytes),
            complete: Some(complete),
            anchor: app.evidence.log.as_ref().map(|_| Anchor::Pending),
            problem: None,
        };
    })
    .await?;
    let draft = if complete {
        Draft::new("evidence.sealed", Severity::Info, "The recording was sealed")
    } else {
        Draft::new("evidence.sealed", Severity::Warning, "The recording was sealed, and is incomplete")
    };
    let record_sha256 = Digest::of(sealed.record_text.as_bytes());
    audit::append(&mut tx, draft.on(session).detail("cast_sha256", sha256).detail("record_sha256", record_sha256))
        .await?;
    tx.commit().await?;
    app.evidence.log.iter().for_each(|log| log.work.notify_one());
    Ok(())
}

async fn sign_record(app: &App, session: &Session) -> Result<(), Error> {
    let recording = assemble::store_cast(app, session).await?;
    let last_segment = recording.last_segment;
    let record = Record::of(session, recording, audit::head(app).await?);
    let record = record.ok_or_else(|| Error::Inconsistent("its session has not ended".into()))?.to_json();
    let bundle = app.evidence.sign(&record)?.to_json();

    let mut tx = app.db.write().await?;
    if Segment::last(tx.conn(), &session.id).await?.sha256 != last_segment {
        return Err(Error::Inconsistent("it grew while it was being sealed".into()));
    }
    let query = "INSERT INTO evidence (session_id, record, bundle) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    sqlx::query(query).bind(&session.id).bind(record).bind(bundle).execute(tx.conn()).await?;
    Ok(tx.commit_quietly().await?)
}
