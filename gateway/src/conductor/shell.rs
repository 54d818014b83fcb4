//! From Start to the moment that the stream has closed and the record says why.

use std::{pin::pin, time::Duration};

use axum::http::StatusCode;
use futures::{FutureExt, future::FusedFuture};
use tokio::time::{sleep, timeout};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tower_shared::{
    ending::Ending,
    lifecycle::Step,
    request::Mode,
    session::{EndReason, Session, State},
};

use crate::{
    app::{App, now},
    cluster::Cluster,
    lease::{self, Lease},
    problem::Problem,
    retry::{Backoff, persist},
    sessions,
    stream::{self, Outcome},
};

/// The stream and the cluster both notice an ending. This is how long the one that knows less waits for the other.
const SECOND_OPINION: Duration = Duration::from_secs(2);

struct Closed {
    ending: Ending,
    complete: bool,
}

/// Gives the ended session, or nothing when the shell lives on for another gateway.
pub async fn run(app: &App, session: Session, lease: &Lease, ended: CancellationToken) -> Option<Session> {
    let closed = match app.clusters.get(&session.cluster) {
        Ok(cluster) => attend(app, cluster, &session, lease, ended).await?,
        Err(problem) => Closed { ending: Ending::new(EndReason::SupervisorLost, problem.detail), complete: false },
    };
    let mut backoff = Backoff::patient();
    loop {
        match record(app, lease, &closed).await {
            Ok(session) => return Some(session),
            Err(problem) if problem.status == StatusCode::CONFLICT => return None,
            Err(_) => app.shutdown.run_until_cancelled(backoff.wait()).await?,
        }
    }
}

async fn attend(
    app: &App,
    cluster: &Cluster,
    session: &Session,
    lease: &Lease,
    ended: CancellationToken,
) -> Option<Closed> {
    let never_ran =
        |detail| Some(Closed { ending: Ending { reason: EndReason::FailedToStart, detail }, complete: true });
    if session.state == State::Starting
        && let Err(why) = app.shutdown.run_until_cancelled(launch(app, cluster, session, &ended)).await?
    {
        return never_ran(Some(why));
    }
    // A supervisor that waits in a copy goes with the copy. One in the app's own pod has to be told to stop.
    if session.state == State::Ended && session.active_at.is_none() && session.options.mode == Mode::Copy {
        return never_ran(None);
    }
    let stream = stream::run(app.clone(), session.clone(), lease.clone(), ended.clone());
    let mut stream = AbortOnDropHandle::new(tokio::spawn(stream));
    let mut seen_in_cluster = pin!(watch(app, cluster, session).fuse());
    let mut seen_ending = None;
    let outcome = tokio::select! {
        outcome = &mut stream => outcome,
        seen = &mut seen_in_cluster => {
            seen_ending = Some(seen.clone());
            // The record should say why before the shell stops, but a database that is away must not keep it running.
            let mut recording = AbortOnDropHandle::new(tokio::spawn(finish(app.clone(), session.id.clone(), seen)));
            drop(timeout(SECOND_OPINION, &mut recording).await);
            ended.cancel();
            stream.await
        }
    };
    let Ok(Outcome::Ended { ending, complete }) = outcome else { return None };
    if ending.reason == EndReason::SupervisorLost && !seen_in_cluster.is_terminated() && !ended.is_cancelled() {
        seen_ending = timeout(SECOND_OPINION, seen_in_cluster).await.ok();
    }
    Some(Closed { ending: seen_ending.unwrap_or(ending), complete })
}

async fn finish(app: App, id: String, ending: Ending) {
    persist("record the ending", || sessions::advance(&app, &id, Step::Finish(ending.clone()))).await;
}

/// Makes the grant, then the container or the copy. A service that is away is tried until the session ends.
async fn launch(app: &App, cluster: &Cluster, session: &Session, ended: &CancellationToken) -> Result<(), String> {
    let mut backoff = Backoff::patient();
    let args = loop {
        match stream::shell_args(app, session).await {
            Ok(args) => break args,
            Err(problem) => ended.run_until_cancelled(backoff.wait()).await.ok_or(problem.detail)?,
        }
    };
    loop {
        let launched = async {
            cluster.grant(session).await?;
            cluster.launch(session, args.clone()).await
        };
        match launched.await {
            Ok(()) => return Ok(()),
            Err(error) if error.is_transient() && ended.run_until_cancelled(backoff.wait()).await.is_some() => {}
            Err(error) => return Err(error.to_string()),
        }
    }
}

/// Resolves when the cluster or the clock says that the session is over.
async fn watch(app: &App, cluster: &Cluster, session: &Session) -> Ending {
    let ending = tokio::select! {
        ending = cluster.watch(session) => ending,
        () = out_of_time(app, session) => Ending::time_is_up(),
    };
    // A container that has exited may have last words on their way, and they say why.
    if !matches!(
        ending.reason,
        EndReason::PodGone | EndReason::GrantGone | EndReason::FailedToStart | EndReason::Expired
    ) {
        sleep(SECOND_OPINION).await;
    }
    ending
}

/// Holds the deadline even with the database away, when no timer fires and no extension can be read.
async fn out_of_time(app: &App, session: &Session) {
    let mut deadline = session.deadline;
    while let Ok(left @ 1..) = u64::try_from(deadline.millis() - now().millis()) {
        sleep(Duration::from_millis(left)).await;
        deadline = sessions::load(app, &session.id).await.map_or(deadline, |session| session.deadline);
    }
}

async fn record(app: &App, lease: &Lease, closed: &Closed) -> Result<Session, Problem> {
    let session = sessions::advance(app, &lease.session_id, Step::Finish(closed.ending.clone())).await?;
    let waiting_for = match (session.end_reason, app.clusters.get(&session.cluster)) {
        (Some(EndReason::FailedToStart), Ok(cluster)) => cluster.why_not_started(&session).await,
        _ => None,
    };
    let mut tx = app.db.write().await?;
    lease::check(&mut tx, lease).await?;
    let session = sessions::update_in(&mut tx, &session.id, |session| {
        // A shell starts only after the session is active, so without that there was nothing to miss.
        session.recording.complete = Some(closed.complete || session.active_at.is_none());
        let detail = session.end_detail.take();
        session.end_detail = match (detail, waiting_for) {
            (Some(detail), Some(words)) if !detail.contains(&words) => Some(format!("{detail} {words}")),
            (detail, words) => detail.or(words),
        };
    })
    .await?;
    tx.commit().await?;
    Ok(session)
}
