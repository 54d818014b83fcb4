//! Tells every open page's socket what has changed. Each change is read from the database once, for all of them.

use std::sync::Arc;

use tower_shared::live::Subject;

use crate::{
    app::App,
    db::{self, Change},
};

pub fn publish(app: &App, subjects: Vec<Subject>) {
    if !subjects.is_empty() {
        // It fails only when no page is open.
        drop(app.changes.send(Arc::from(subjects)));
    }
}

/// Publishes each commit after this call, whichever replica makes it. Runs until shutdown.
pub fn publish_commits(app: App) -> impl Future<Output = ()> {
    let mut revisions = app.db.changes();
    let mut published = *revisions.borrow_and_update();
    async move {
        while let Some(Ok(())) = app.shutdown.run_until_cancelled(revisions.changed()).await {
            let revision = *revisions.borrow_and_update();
            if app.changes.receiver_count() > 0 {
                let subjects = read_subjects(&app, published, revision).await.unwrap_or_else(|error| {
                    tracing::warn!(%error, "could not read what has changed");
                    vec![Subject::Everything]
                });
                publish(&app, subjects);
            }
            published = revision;
        }
    }
}

async fn read_subjects(app: &App, after: i64, through: i64) -> db::Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    for change in app.db.changes_between(after, through).await? {
        subjects.push(match change {
            Change::Session(id) => Subject::Session(Box::new(app.db.session(&id).await?)),
            Change::AuditEntry(Some(id)) => Subject::AuditEntry(Some(Box::new(app.db.session(&id).await?))),
            Change::AuditEntry(None) => Subject::AuditEntry(None),
            Change::Notice(id) => Subject::Notice(Box::new(app.db.notice_audience(id).await?)),
            Change::NoticesOf(id) => Subject::NoticesOf(Box::new(app.db.session(&id).await?)),
            Change::Inbox(key) => Subject::Inbox(key),
            Change::Person(key) => Subject::Person(key),
            Change::Everything => Subject::Everything,
        });
    }
    Ok(subjects)
}
