//! How a stream ends. The reason is recorded, the shell stopped, the rest stored, and only then the supervisor
//! released, so the next gateway can take up after a crash at any point.

use std::{future::pending, time::Duration};

use k8s_openapi::api::core::v1::Pod;
use tokio::time::{Instant, sleep_until, timeout};
use tower_shared::{
    ending::Ending,
    lifecycle::Step,
    request::Mode,
    session::EndReason,
    terminal::FromGateway,
    wire::{Exit, Health, MAX_DRAIN},
};

use super::{Fenced, Outcome, attach::Trouble, holder::Holder, keys};
use crate::{
    app::{App, now},
    lease::{self, Lease},
    problem::Problem,
    retry::persist,
    sessions,
};

/// For a step that the ending can do without.
const BRIEFLY: Duration = Duration::from_secs(2);

impl Holder {
    /// An ending that only the stream can know of.
    pub(super) async fn own_ending(&mut self) -> Option<Ending> {
        let lost = |detail: String| Some(Ending::new(EndReason::SupervisorLost, detail));
        match (self.exit, self.health) {
            (Some(exit), _) => {
                let going = exit == Exit::Terminated && timeout(BRIEFLY, self.is_pod_going()).await == Ok(Some(true));
                Some(Ending::of_exit(exit, going))
            }
            _ if self.has_gap => Some(Ending::new(EndReason::RecordingFailed, "Part of the recording is missing.")),
            _ if !self.is_active => None,
            (None, Health::Silent) => lost("The supervisor in the debug container fell silent.".into()),
            (None, Health::Abandoned) => {
                let cause = self.trouble.as_ref().map(|trouble| format!(": {trouble}")).unwrap_or_default();
                lost(format!("The debug container was out of reach for 2 minutes{cause}"))
            }
            (None, Health::Fine | Health::Stalled) => self.vigil.ending(now()),
        }
    }

    async fn is_pod_going(&mut self) -> Option<bool> {
        let client = self.app.clusters.get(&self.session.cluster).ok()?.client();
        let pods = kube::Api::<Pod>::namespaced(client, &self.session.namespace);
        let pod = pods.get_opt(&self.session.debug.as_ref()?.pod).await.ok()?;
        Some(pod.is_none_or(|pod| pod.metadata.deletion_timestamp.is_some()))
    }

    /// `own` is absent when the session has ended on its record already.
    pub(super) async fn end(&mut self, own: Option<Ending>) -> Result<Outcome, Fenced> {
        let (app, lease) = (self.app.clone(), self.lease.clone());
        self.activation = None;
        let record = || record_ending(&app, &lease, own.clone());
        let recorded = timeout(BRIEFLY, record()).await.ok().and_then(Result::ok).transpose()?;
        let known = recorded.as_ref().or(own.as_ref());
        self.stop_shell(known.map(|ending| ending.reason)).await?;
        // Without word of the exit, the shell may be running for a replica that can still reach the database.
        if let Some(ending) = known.filter(|_| self.exit.is_some()) {
            self.dismiss_everyone(ending);
        }

        self.recorder.flush().await?;
        let ending = match recorded {
            Some(ending) => ending,
            None => persist("record the ending", record).await?,
        };
        let complete = self.was_complete || !self.is_active || (self.exit.is_some() && !self.has_gap);
        if !persist("close the stream", || keys::close(&app, &lease, complete)).await {
            return Err(Fenced);
        }
        self.dismiss_everyone(&ending);

        self.driver.wishes.release = true;
        let give_up = Instant::now() + BRIEFLY;
        while self.exit.is_some() && self.driver.is_linked() && Instant::now() < give_up {
            self.turn(sleep_until(give_up)).await?;
        }
        Ok(Outcome::Ended { ending, complete })
    }

    /// Goes on until the supervisor has reported its last event, or there is no more hope of that.
    async fn stop_shell(&mut self, reason: Option<EndReason>) -> Result<(), Fenced> {
        self.driver.wishes.stop = Some(self.vigil.room().min(MAX_DRAIN));
        let is_gone = matches!(reason, Some(EndReason::PodGone | EndReason::SupervisorLost | EndReason::FailedToStart));
        // A copy is about to be deleted, with a supervisor that has nothing more to say.
        let is_moot = self.session.options.mode == Mode::Copy && (self.was_complete || !self.is_active);
        let stop_timeout = Duration::from_secs(self.app.config.times.stop_timeout.into());
        let patience = if self.was_complete { BRIEFLY } else { stop_timeout };
        let (mut waited, mut noted) = (Duration::ZERO, false);
        while self.exit.is_none() && waited < patience && matches!(self.health, Health::Fine | Health::Stalled) {
            let refused = matches!(self.trouble, Some(Trouble::Refused(_)));
            if !self.driver.is_linked() && (is_gone || is_moot || refused) {
                break;
            }
            if let Some(trouble @ Trouble::Unreachable(_)) = &self.trouble
                && !std::mem::replace(&mut noted, true)
            {
                let notes = vec![format!("Still trying to stop the shell: {trouble}")];
                let step = Step::CleanUp { notes, done: false, critical: false, pod_left: false };
                drop(timeout(BRIEFLY, sessions::advance(&self.app, &self.session.id, step)).await);
            }
            // Only time in which the supervisor could have spoken, and did not, counts against it.
            let cut_off = matches!(self.trouble, Some(Trouble::Unreachable(_) | Trouble::Unanswered));
            let (began, reached) = (Instant::now(), self.recorder.reached);
            self.turn(pending()).await?;
            if !cut_off && reached == self.recorder.reached {
                waited += began.elapsed();
            }
        }
        Ok(())
    }

    fn dismiss_everyone(&mut self, ending: &Ending) {
        self.visits.close();
        while let Ok(visit) = self.visits.try_recv() {
            self.receive(visit);
        }
        self.audience.dismiss_all(&FromGateway::Ended { reason: ending.reason, detail: ending.detail.clone() });
    }
}

/// Gives the ending that is on the record afterwards, which is the first that anyone put there.
async fn record_ending(app: &App, lease: &Lease, own: Option<Ending>) -> Result<Result<Ending, Fenced>, Problem> {
    let id = &lease.session_id;
    let session = match own {
        Some(_) if !lease::holds(app, lease).await? => return Ok(Err(Fenced)),
        Some(ending) => sessions::advance(app, id, Step::Finish(ending)).await?,
        None => sessions::load(app, id).await?,
    };
    let reason =
        session.end_reason.ok_or_else(|| Problem::internal("a stream was stopped before its session ended"))?;
    Ok(Ok(Ending { reason, detail: session.end_detail }))
}
