//! Runs a session from Start until its stream has closed. This is the one place that ends a running session.
//!
//! The ending is recorded, the shell stopped, the rest of its output stored, and only then the supervisor released. So
//! the next gateway can take up after a crash at any point.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::{
    FutureExt, StreamExt,
    future::{Fuse, FusedFuture},
};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::{
    sync::CancellationToken,
    task::{AbortOnDropHandle, TaskTracker},
};
use tower_shared::{
    cleanup,
    ending::{Ending, Signals},
    lifecycle::Step,
    request::Mode,
    scratch,
    session::{EndReason, Session, State},
};

use super::{
    Error, download, init_containers,
    launch::launch,
    steps::{StepTx, advance},
};
use crate::{
    app::App,
    db::{self, Lease},
    kube::Cluster,
    retry::{retry_forever, retry_while},
    terminal::{Context, SessionTask},
};

/// The kubelet can report that the debug container has died a moment before it reports why.
const CAUSE_TIMEOUT: Duration = Duration::from_secs(3);
/// For a write that must not keep the shell running, or the gateway from shutting down.
const BRIEF_TIMEOUT: Duration = Duration::from_secs(2);

/// Gives the ended session. `None` when the gateway shuts down, and the shell lives on for the next.
pub async fn run(
    app: &App,
    session: &Session,
    lease: &Lease,
    ended: &CancellationToken,
) -> Result<Option<Session>, Error> {
    let run = Run { app, session, lease, ended, downloads: TaskTracker::new() };
    let mut task = None;
    match app.shutdown.run_until_cancelled(run.launch_and_serve(&mut task)).await {
        Some(closed) => closed.map(Some),
        None => {
            // The supervisor keeps the rest anyway, but only for a gateway that is back in time.
            if let Some(task) = &mut task {
                drop(timeout(BRIEF_TIMEOUT, task.flush()).await);
            }
            drop(task);
            drop(timeout(BRIEF_TIMEOUT, run.downloads_ended()).await);
            Ok(None)
        }
    }
}

struct Run<'a> {
    app: &'a App,
    /// As it stood when this replica took it.
    session: &'a Session,
    lease: &'a Lease,
    ended: &'a CancellationToken,
    downloads: TaskTracker,
}

impl Run<'_> {
    async fn launch_and_serve(&self, task: &mut Option<SessionTask>) -> Result<Session, Error> {
        let Self { app, session, lease, ended, .. } = *self;
        if !session.downloads.is_empty() {
            let close = || download::close_abandoned(app, lease);
            retry_while("close a download's record", close, |error| matches!(error, db::Error::Failed(_))).await?;
        }
        let cluster = match app.clusters.get(&session.cluster) {
            Ok(cluster) => cluster,
            Err(error) => return self.close(Ending::new(EndReason::SupervisorLost, error.to_string()), false).await,
        };
        if session.state == State::Starting
            && let Err(ending) = launch(app, cluster, session, ended).await
            // An earlier gateway may have added a supervisor to the app's pod, and that has to be told to stop.
            && !(ended.is_cancelled() && session.options.mode == Mode::Live)
        {
            return self.close(ending, true).await;
        }
        // A supervisor that waits in a copy goes with the copy. One in the app's own pod has to be told to stop.
        if let Some(ending) = ending_of(session)
            && session.active_at.is_none()
            && session.options.mode == Mode::Copy
        {
            return self.close(ending, true).await;
        }
        let context = Context {
            db: app.db.clone(),
            recordings: app.recordings.clone(),
            cluster: Arc::clone(cluster),
            lease: lease.clone(),
            times: app.config.times,
            max_recording_bytes: app.config.limits.recording_bytes,
        };
        let viewer_events = app.terminals.register(lease, &self.downloads);
        let task = task.insert(SessionTask::prepare(context, session.clone(), viewer_events).await);
        let seen = self.serve(cluster, task).await?;
        let (ending, complete) = self.end(task, seen).await?;
        self.downloads_ended().await;
        self.note_leftovers(task).await?;
        self.close(ending, complete).await
    }

    async fn downloads_ended(&self) {
        self.downloads.close();
        self.downloads.wait().await;
    }

    async fn note_leftovers(&self, task: &SessionTask) -> Result<(), Error> {
        let (app, id) = (self.app, &self.session.id);
        let note = || async {
            match scratch::note(&app.db.session(id).await?, task.leftovers()) {
                Some(text) => advance(app, id, cleanup::note(text)).await.map(drop),
                None => Ok(()),
            }
        };
        retry_while("note what the session left", note, Error::is_database_failure).await
    }

    /// Serves the terminal until there is an ending, and gives it. `None` when it is on the record already.
    async fn serve(&self, cluster: &Arc<Cluster>, task: &mut SessionTask) -> Result<Option<Ending>, Error> {
        enum Wake {
            Ended,
            Active(bool),
            Cluster(Ending),
            Initialized(Result<(), Ending>),
            WaitingFor(Option<String>),
            TimeIsUp,
        }
        let mut cluster_endings = pin!(cluster.watch_endings(self.session));
        let mut activation = pin!(self.activate().fuse());
        // Until this is over the copy may be replaced, so the pod's changes are no ending.
        let mut initialization = pin!(self.get_past_init_containers(cluster).fuse());
        let mut reasons_to_wait = pin!(cluster.watch_start(self.session));
        let mut out_of_time = pin!(self.out_of_time().fuse());
        let (mut signals, mut cause_due) = (Signals::default(), None);
        while self.session.state != State::Ended && !self.ended.is_cancelled() {
            task.report_signals(&mut signals);
            if signals.lacks_cause() && cause_due.is_none() {
                cause_due = Some(Instant::now() + CAUSE_TIMEOUT);
                // A new watch reads the pod at once, where the old one may be waiting out an earlier failure.
                cluster_endings.set(cluster.watch_endings(self.session));
            }
            if let Some(ending) = signals.ending()
                && !(signals.lacks_cause() && cause_due.is_some_and(|due| Instant::now() < due))
            {
                return Ok(Some(ending));
            }
            let may_start = task.is_ready_to_start() && cause_due.is_none();
            let (is_starting, is_initialized) = (task.is_starting(), initialization.is_terminated());
            let wake = async {
                tokio::select! {
                    () = self.ended.cancelled() => Wake::Ended,
                    is_active = &mut activation, if may_start => Wake::Active(is_active),
                    outcome = &mut initialization => Wake::Initialized(outcome),
                    Some(ending) = cluster_endings.next(), if is_initialized => Wake::Cluster(ending),
                    Some(words) = reasons_to_wait.next(), if is_starting => Wake::WaitingFor(words),
                    () = &mut out_of_time => Wake::TimeIsUp,
                }
            };
            match task.turn(wake).await? {
                Some(Wake::Active(true)) => {
                    // A copy with a shell in it is never replaced, however late its status is.
                    initialization.set(Fuse::terminated());
                    task.start_shell();
                }
                Some(Wake::WaitingFor(words)) => task.set_waiting_for(words),
                Some(Wake::Cluster(ending)) => signals.cluster = Some(ending),
                Some(Wake::Initialized(outcome)) => signals.cluster = outcome.err(),
                Some(Wake::TimeIsUp) => signals.limit = Some(Ending::time_is_up()),
                Some(Wake::Ended | Wake::Active(false)) | None => {}
            }
        }
        Ok(None)
    }

    /// A task of its own, for the same reason as in `activate`.
    async fn get_past_init_containers(&self, cluster: &Arc<Cluster>) -> Result<(), Ending> {
        let (app, cluster, session, ended) =
            (self.app.clone(), cluster.clone(), self.session.clone(), self.ended.clone());
        let task = tokio::spawn(async move { init_containers::get_past(&app, &cluster, session, &ended).await });
        AbortOnDropHandle::new(task).await.unwrap_or(Ok(()))
    }

    /// Marks the session active, and says whether it is. A shell never starts before the record says so.
    async fn activate(&self) -> bool {
        let (app, id) = (self.app.clone(), self.session.id.clone());
        // A task of its own, since a transaction must not be left half done while the link is down.
        let task = tokio::spawn(async move {
            let step = || async {
                match advance(&app, &id, Step::Activate).await {
                    Err(Error::Refused(_)) => Ok(app.db.session(&id).await?),
                    advanced => advanced,
                }
            };
            retry_forever("mark the session active", step).await.state == State::Active
        });
        AbortOnDropHandle::new(task).await.unwrap_or(false)
    }

    /// Resolves at the deadline, even while the database is unreachable, when no timer fires.
    async fn out_of_time(&self) {
        let mut deadline = self.session.deadline;
        while let Ok(left @ 1..) = u64::try_from(deadline.millis() - self.app.clock.now().millis()) {
            sleep(Duration::from_millis(left)).await;
            deadline = self.app.db.session(&self.session.id).await.map_or(deadline, |session| session.deadline);
        }
    }

    /// Gives the ending that is on the record, and whether the recording is complete.
    async fn end(&self, task: &mut SessionTask, seen: Option<Ending>) -> Result<(Ending, bool), Error> {
        // The record should say why before the shell stops, but an unreachable database must not keep it running.
        let recorded = match timeout(BRIEF_TIMEOUT, self.record_ending(seen.as_ref())).await {
            Ok(recorded) => Some(recorded?),
            Err(_) => None,
        };
        let known = recorded.as_ref().or(seen.as_ref());
        let note = |error: &_| self.note_in_background(format!("Still trying to stop the shell: {error}"));
        task.stop_shell(known.map(|ending| ending.reason), note).await?;
        // Without word of the exit, the shell may be running for a replica that can still reach the database.
        if let Some(ending) = known.filter(|_| task.has_shell_exited()) {
            task.dismiss_viewers(ending);
        }
        task.flush().await?;
        let ending = match recorded {
            Some(ending) => ending,
            None => self.record_ending(seen.as_ref()).await?,
        };
        let complete = task.close_stream().await?;
        task.dismiss_viewers(&ending);
        task.release_supervisor().await?;
        Ok((ending, complete))
    }

    /// Gives the ending that is on the record afterwards, which is the first that anyone put there.
    async fn record_ending(&self, seen: Option<&Ending>) -> Result<Ending, Error> {
        let record = || async {
            let session = match seen {
                Some(ending) => {
                    let mut step = StepTx::begin(self.app).await?;
                    step.tx.check_lease(self.lease).await?;
                    step.advance(&self.session.id, Step::Finish(ending.clone())).await?
                }
                None => self.app.db.session(&self.session.id).await?,
            };
            // Only a database that was restored from a backup forgets an ending, and its leases with it.
            ending_of(&session).ok_or(Error::LeaseLost)
        };
        retry_while("record the ending", record, Error::is_database_failure).await
    }

    fn note_in_background(&self, text: String) {
        let (app, id) = (self.app.clone(), self.session.id.clone());
        tokio::spawn(async move { advance(&app, &id, cleanup::note(text)).await });
    }

    /// Puts on the record that the stream has closed, after which the session is finalized.
    async fn close(&self, ending: Ending, complete: bool) -> Result<Session, Error> {
        let Self { app, session, lease, .. } = *self;
        let ending = self.record_ending(Some(&ending)).await?;
        let waiting_for = match (ending.reason, app.clusters.get(&session.cluster)) {
            (EndReason::FailedToStart, Ok(cluster)) => cluster.why_not_started(session).await,
            _ => None,
        };
        let detail = match (ending.detail, waiting_for) {
            (Some(detail), Some(words)) if !detail.contains(&words) => Some(format!("{detail} {words}")),
            (detail, words) => detail.or(words),
        };
        let save = || async {
            let mut tx = app.db.write().await?;
            tx.check_lease(lease).await?;
            let change = |session: &mut Session| {
                session.recording.complete = Some(complete || session.active_at.is_none());
                session.end_detail.clone_from(&detail);
            };
            let closed = tx.update_session(&session.id, change).await?;
            tx.commit().await?;
            Ok(closed)
        };
        retry_while("close the session", save, Error::is_database_failure).await
    }
}

fn ending_of(session: &Session) -> Option<Ending> {
    Some(Ending { reason: session.end_reason?, detail: session.end_detail.clone() })
}
