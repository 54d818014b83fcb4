//! Gives the requester a container's log, for as long as the session runs.

use std::{io, time::Duration};

use bytes::Bytes;
use futures::{Stream, StreamExt};
use tokio_util::task::AbortOnDropHandle;
use tower_shared::{
    audit::Draft,
    logs::LogQuery,
    permit::{Permit, ReadLogs},
};

use super::Error;
use crate::app::App;

const RECHECK_INTERVAL: Duration = Duration::from_secs(1);

/// No byte leaves unless the audit entry has been written.
pub async fn read(
    app: &App,
    permit: Permit<ReadLogs>,
    query: &LogQuery,
) -> Result<impl Stream<Item = io::Result<Bytes>> + use<>, Error> {
    let session = permit.session();
    query.check(session)?;
    let log = app.clusters.get(&session.cluster)?.open_log(&permit, query).await?;
    app.db.audit(Draft::logs_read(&permit.actor().person, session, &log.pod, &log.container, query.previous)).await?;
    // In a task of its own: the stream is not polled while its reader stalls, and must hold no database connection then.
    Ok(log.text.take_until(AbortOnDropHandle::new(tokio::spawn(permit_lapses(app.clone(), permit)))))
}

/// Resolves when the permit would no longer be given, or that can't be told. Kubernetes checks the grant only when a
/// log is opened.
async fn permit_lapses(app: App, permit: Permit<ReadLogs>) {
    while app.shutdown.run_until_cancelled(tokio::time::sleep(RECHECK_INTERVAL)).await.is_some()
        && let Ok(session) = app.db.session(&permit.session().id).await
        && Permit::<ReadLogs>::new(permit.actor(), &session, app.clock.now()).is_ok()
    {}
}
