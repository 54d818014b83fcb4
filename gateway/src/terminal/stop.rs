//! What a [`SessionTask`] does once its session has ended, in the order in which its caller asks for it.

use std::{future::pending, time::Duration};

use tokio::time::{Instant, sleep_until};
use tower_shared::{
    ending::Ending,
    request::Mode,
    session::EndReason,
    terminal::FromGateway,
    wire::{Health, Leftovers},
};

use super::{
    LeaseLost,
    task::{Phase, SessionTask},
};
use crate::{db, kube::AttachError, retry::retry_while};

/// How long to wait on a supervisor that has nothing more to report.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

impl SessionTask {
    /// Kills the shell, and goes on until the supervisor has reported its last event or there is no more hope of that.
    ///
    /// That takes about `stop_timeout` at most. An API server that is unreachable is waited for, since nothing can be
    /// cleaned up without it, and `on_unreachable` hears of that once.
    pub async fn stop_shell(
        &mut self,
        reason: Option<EndReason>,
        on_unreachable: impl FnOnce(&AttachError),
    ) -> Result<(), LeaseLost> {
        let facts = self.stream_facts();
        self.phase = Phase::Stopping { shell_started: facts.shell_started };
        self.driver.wishes.stop = Some(self.limits.room());
        let container_is_gone = matches!(
            reason,
            Some(EndReason::PodGone | EndReason::AppStopped | EndReason::SupervisorLost | EndReason::FailedToStart)
        );
        // A copy is about to be deleted, with a supervisor that has nothing more to say.
        let needs_no_stop = self.session.options.mode == Mode::Copy && facts.is_recording_complete();
        let stop_timeout = Duration::from_secs(self.context.times.stop_timeout.into());
        let timeout = if facts.was_complete { RELEASE_TIMEOUT } else { stop_timeout };
        let (mut waited, mut on_unreachable) = (Duration::ZERO, Some(on_unreachable));
        while self.exit.is_none() && waited < timeout && matches!(self.health, Health::Fine | Health::Stalled) {
            let refused = matches!(self.attach_error, Some(AttachError::Refused(_)));
            if !self.driver.is_linked() && (container_is_gone || needs_no_stop || refused) {
                break;
            }
            if let Some(error @ AttachError::Unreachable(_)) = &self.attach_error
                && let Some(tell) = on_unreachable.take()
            {
                tell(error);
            }
            // Only time in which the supervisor could have spoken, and did not, counts against it.
            let cut_off = matches!(self.attach_error, Some(AttachError::Unreachable(_) | AttachError::Unanswered));
            let (began, reached) = (Instant::now(), self.recorder.reached);
            self.turn(pending::<()>()).await?;
            if !cut_off && reached == self.recorder.reached {
                waited += began.elapsed();
            }
        }
        Ok(())
    }

    pub fn has_shell_exited(&self) -> bool {
        self.exit.is_some()
    }

    /// What the session left in the pod's `/dev/shm`, if the supervisor has said.
    pub fn leftovers(&self) -> Option<&Leftovers> {
        self.driver.leftovers()
    }

    /// Makes every event durable, in the bucket or else in the database, however long that takes.
    pub async fn flush(&mut self) -> Result<(), LeaseLost> {
        self.recorder.flush().await
    }

    /// Saves for a later gateway whether the recording is complete, and gives that.
    pub async fn close_stream(&mut self) -> Result<bool, LeaseLost> {
        let (context, complete) = (&self.context, self.stream_facts().is_recording_complete());
        let close = || context.db.close_stream(&context.lease, complete);
        let closed = retry_while("close the stream", close, |error| !matches!(error, db::Error::LeaseLost)).await;
        closed.map(|()| complete).map_err(|_| LeaseLost)
    }

    /// Tells every browser why the session has ended, and takes no new ones.
    pub fn dismiss_viewers(&mut self, ending: &Ending) {
        self.viewer_events.close();
        while let Ok(event) = self.viewer_events.try_recv() {
            self.handle_viewer_event(event);
        }
        self.viewers.dismiss_all(&FromGateway::Ended { reason: ending.reason, detail: ending.detail.clone() });
    }

    /// Lets the supervisor exit. From then on no gateway can get its events again.
    pub async fn release_supervisor(&mut self) -> Result<(), LeaseLost> {
        self.driver.wishes.release = true;
        let give_up = Instant::now() + RELEASE_TIMEOUT;
        while self.exit.is_some() && self.driver.is_linked() && Instant::now() < give_up {
            self.turn(sleep_until(give_up)).await?;
        }
        Ok(())
    }
}
