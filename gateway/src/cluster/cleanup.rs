//! Removes what an ended session has in the cluster.
//!
//! Each pass starts from what the cluster says, so it can follow a crash at any point of an earlier one.

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use tower_shared::{
    audit::{Draft, Severity},
    lifecycle::Step,
    plan::{self, Shell},
    request::Mode,
    session::Session,
};

use super::{Cluster, Error};
use crate::app::App;

/// How far a pass got with the session's pod.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    /// The pod is gone or going and its shell has stopped, or it never had the debug container.
    Cleared,
    /// The shell has stopped, and the pod lives on.
    Kept,
    /// The pod has been deleted, and its node has yet to stop the shell.
    Stopping,
    /// The shell may still run, and the pod must stay.
    Stuck,
}

pub(super) struct Pass<'a> {
    pub cluster: &'a Cluster,
    pub app: &'a App,
    pub session: &'a Session,
    pub notes: Vec<String>,
}

impl Cluster {
    /// One pass. Make another until the step says `done`.
    pub async fn clean_up(&self, app: &App, session: &Session) -> Step {
        let mut pass = Pass { cluster: self, app, session, notes: Vec::new() };
        let mut progress = match session.options.mode {
            Mode::Copy => pass.remove_copy().await,
            Mode::Live => pass.settle_pod().await,
        };
        let critical = matches!(progress, Ok(Progress::Stuck));
        // After a failure the grant stays for the next pass.
        if progress.is_ok() {
            match self.revoke(&session.namespace, &session.id).await {
                Ok(revoked) => pass.notes.extend(revoked.then(|| "Deleted the grant.".to_owned())),
                Err(error) => progress = Err(error),
            }
        }
        if let Err(error) = &progress {
            pass.notes.push(format!("{error} Tower keeps trying."));
        }
        let pod_left = matches!(progress, Ok(Progress::Kept));
        let done = pod_left || matches!(progress, Ok(Progress::Cleared));
        Step::CleanUp { notes: pass.notes, done, critical, pod_left }
    }
}

impl Pass<'_> {
    async fn remove_copy(&mut self) -> Result<Progress, Error> {
        let Some(copy) = self.cluster.debug_pod(self.session).await? else { return Ok(Progress::Cleared) };
        if !is_terminating(&copy) {
            self.delete(&copy).await?;
            self.notes.push(format!("Deleted the copy {}.", copy.name_any()));
        }
        let left = self.wait_for(|_| false).await?;
        Ok(self.after_deletion(left))
    }

    async fn settle_pod(&mut self) -> Result<Progress, Error> {
        let session = self.session;
        let stopped = |pod: &Pod| plan::shell(pod, session) != Shell::MayRun;
        let Some(pod) = self.wait_for(stopped).await? else { return Ok(Progress::Cleared) };
        let shell = plan::shell(&pod, session);
        if shell == Shell::Absent || is_terminating(&pod) {
            return Ok(self.after_deletion(Some(pod)));
        }
        self.notes.push(match shell {
            Shell::MayRun => format!("The debug container had not terminated after {} s.", self.patience().as_secs()),
            _ => "The debug container is not running.".into(),
        });
        let fate = self.decide_fate(&pod, session.keeps_pod() && shell == Shell::Stopped).await?;
        let name = pod.name_any();
        match (fate.reason_to_keep(), shell) {
            (Some(reason), Shell::MayRun) => {
                self.notes
                    .push(format!("The shell may still be running, and {name} cannot be recycled because {reason}."));
                Ok(Progress::Stuck)
            }
            (Some(reason), _) => {
                self.notes.push(format!("Kept {name} because {reason}. The debug container stays in its spec."));
                Ok(Progress::Kept)
            }
            (None, Shell::MayRun) => {
                self.notes.extend(session.keeps_pod().then(|| "That overrides the approver's waiver.".to_owned()));
                self.recycle(&pod).await?;
                let left = self.wait_for(stopped).await?;
                Ok(self.after_deletion(left))
            }
            (None, _) => self.recycle(&pod).await.map(|()| Progress::Cleared),
        }
    }

    fn after_deletion(&mut self, left: Option<Pod>) -> Progress {
        let Some(pod) = left.filter(|pod| plan::shell(pod, self.session) == Shell::MayRun) else {
            return Progress::Cleared;
        };
        self.notes.push(format!("Waiting for the node to confirm that {} has stopped.", pod.name_any()));
        Progress::Stopping
    }

    fn patience(&self) -> Duration {
        Duration::from_secs(self.app.config.times.stop_timeout.into())
    }

    /// The session's pod once it is `settled` or gone, or as it is when patience runs out.
    async fn wait_for(&self, settled: impl Fn(&Pod) -> bool) -> Result<Option<Pod>, Error> {
        let changes = self.cluster.follow_pod(self.session);
        let mut outcomes = pin!(changes.filter(|pod| std::future::ready(pod.as_ref().is_none_or(&settled))));
        match tokio::time::timeout(self.patience(), outcomes.next()).await {
            Ok(Some(pod)) => Ok(pod),
            _ => self.cluster.debug_pod(self.session).await,
        }
    }

    pub async fn delete(&mut self, pod: &Pod) -> Result<(), Error> {
        let identity = self.cluster.identity().await?;
        let stand_in = plan::cleanup_grant(self.session, self.cluster.issuer(&identity));
        let words = "The session's grant was gone, so Tower made one for 5 minutes to clean up with.";
        let entry = Draft::new("session.cleanup_grant", Severity::Warning, words).on(self.session);
        if self.cluster.delete_pod(self.app, pod, stand_in, entry).await? {
            self.notes.push(words.into());
        }
        Ok(())
    }
}

pub(super) fn is_terminating(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_some()
}
