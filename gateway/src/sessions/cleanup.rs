//! Removes what an ended session has in the cluster.
//!
//! Each pass starts from what the cluster says, so it can follow a crash at any point of an earlier one.

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::{core::v1::Pod, rbac::v1::RoleBinding};
use kube::ResourceExt;
use tower_shared::{
    audit::{Draft, Severity},
    cleanup::{self, PodOutcome},
    lifecycle::Step,
    plan::{self, NamespaceSnapshot, Shell},
    recycle::{self, RecycleDecision},
    request::Mode,
    session::Session,
    tier::Tier,
};

use super::Error;
use crate::{app::App, kube::Cluster};

/// Makes one pass. Make another until the step says `done`.
pub async fn clean_up_once(app: &App, cluster: &Cluster, session: &Session) -> Step {
    let mut pass = Pass { app, cluster, session, notes: Vec::new() };
    let pod = match session.options.mode {
        Mode::Copy => pass.remove_copy().await,
        Mode::Live => pass.recycle_or_keep_pod().await,
    };
    // After a failure the grant stays for the next pass.
    let (pod, revoked) = match pod {
        Ok(pod) => (Some(pod), cluster.revoke(&session.namespace, &session.id).await.map_err(Error::from)),
        Err(error) => (None, Err(error)),
    };
    match &revoked {
        Ok(true) => pass.notes.push("Deleted the grant.".into()),
        Ok(false) => {}
        Err(error) => {
            tracing::warn!(session = session.id, ?error, "could not clean up yet");
            pass.notes.push(format!("{error} Tower keeps trying."));
        }
    }
    cleanup::step(pod, revoked.is_ok(), pass.notes)
}

/// Deletes a pod under the grant that has `spare_grant`'s name. If that is gone, it audits `entry` and makes the spare.
/// Says whether it had to.
pub async fn delete_pod(
    app: &App,
    cluster: &Cluster,
    pod: &Pod,
    spare_grant: &RoleBinding,
    entry: Draft,
) -> Result<bool, Error> {
    let missing = !cluster.has_grant(&pod.namespace().unwrap_or_default(), &spare_grant.name_any()).await?;
    if missing {
        let spare_grant = &cluster.with_allowed_role(spare_grant).await?;
        // Tried first, so that a cluster that keeps refusing does not fill the audit log with grants never made.
        cluster.dry_run_grant(spare_grant).await?;
        app.db.audit(entry).await?;
        cluster.create_grant(spare_grant).await?;
    }
    cluster.delete_pod(pod).await?;
    Ok(missing)
}

pub fn is_terminating(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_some()
}

/// One attempt at a session's clean-up, and its notes for the record.
pub(super) struct Pass<'a> {
    pub app: &'a App,
    pub cluster: &'a Cluster,
    pub session: &'a Session,
    pub notes: Vec<String>,
}

impl Pass<'_> {
    async fn remove_copy(&mut self) -> Result<PodOutcome, Error> {
        let Some(copy) = self.cluster.debug_pod(self.session).await? else { return Ok(PodOutcome::Cleared) };
        if !is_terminating(&copy) {
            self.delete(&copy).await?;
            self.notes.push(format!("Deleted the copy {}.", copy.name_any()));
        }
        let left = self.wait_for(|_| false).await?;
        Ok(self.after_deletion(left))
    }

    async fn recycle_or_keep_pod(&mut self) -> Result<PodOutcome, Error> {
        let session = self.session;
        let stopped = |pod: &Pod| plan::shell(pod, session) != Shell::MayRun;
        let Some(pod) = self.wait_for(stopped).await? else { return Ok(PodOutcome::Cleared) };
        let shell = plan::shell(&pod, session);
        if shell == Shell::Absent || is_terminating(&pod) {
            return Ok(self.after_deletion(Some(pod)));
        }
        // A supervisor that still comes up starts no shell without a gateway, and soon exits.
        if let Some((outcome, note)) =
            cleanup::keep_pod(RecycleDecision::NoShell, &pod.name_any(), false).filter(|_| !session.had_shell())
        {
            self.notes.push(note);
            return Ok(outcome);
        }
        self.notes.extend(cleanup::restarts_note(session, &plan::facts(&pod, &NamespaceSnapshot::default())));
        let may_run = shell == Shell::MayRun;
        self.notes.push(match may_run {
            true => format!("The debug container had not terminated after {} s.", self.app.config.times.stop_timeout),
            false => "The debug container is not running.".into(),
        });
        let decision = self.decide(&pod, session.keeps_pod() && !may_run).await?;
        if let Some((outcome, note)) = cleanup::keep_pod(decision, &pod.name_any(), may_run) {
            self.notes.push(note);
            return Ok(outcome);
        }
        if may_run && session.keeps_pod() {
            let whose =
                if session.approval.is_some() { "the approver's waiver" } else { "the request to keep the pod" };
            self.notes.push(format!("That overrides {whose}."));
        }
        self.recycle(&pod).await?;
        let left = if may_run { self.wait_for(stopped).await? } else { None };
        Ok(self.after_deletion(left))
    }

    /// Decisions take turns in the database, and each counts the pods that earlier ones chose as gone. So sessions that
    /// end at once, on any replicas, cannot each take a pod in the belief that the other's stays.
    pub(super) async fn decide(&self, pod: &Pod, waived: bool) -> Result<RecycleDecision, Error> {
        let Self { app, cluster, session, .. } = self;
        let (snapshot, environment) =
            tokio::join!(cluster.availability(&session.namespace), cluster.environment(&session.namespace));
        let mut snapshot = snapshot?;
        // A namespace that has become Flight since Start gets Flight's care.
        let tier = environment.map_or(Tier::Flight, |environment| environment.tier);

        let mut tx = app.db.write().await?;
        let recycled = tx.reopen_recycle_decision(session).await?;
        snapshot.pods.retain(|pod| pod.uid().is_none_or(|uid| !recycled.contains(&uid)));
        let latest = snapshot.pods.iter().find(|listed| listed.uid() == pod.uid()).unwrap_or(pod);
        let decision = recycle::decide(&plan::facts(latest, &snapshot), &session.options, tier, waived);
        if decision == RecycleDecision::Recycle {
            tx.add_recycled_pod(session).await?;
        } else if decision == RecycleDecision::Protected && !session.cleanup.recycle_later {
            tx.update_session(&session.id, |session| session.cleanup.recycle_later = true).await?;
        }
        tx.commit_quietly().await?;
        Ok(decision)
    }

    pub(super) async fn recycle(&mut self, pod: &Pod) -> Result<(), Error> {
        let name = pod.name_any();
        match self.cluster.delete_through_argocd(pod).await {
            Ok(Some(application)) => {
                self.notes.push(format!("Recycled {name} through Argo CD's application {application}."));
                return Ok(());
            }
            Ok(None) => {}
            // The pod is the same however it goes, and an outage of Argo CD must not keep a shell alive.
            Err(error) => self.notes.push(format!("{}.", error.to_string().trim_end_matches('.'))),
        }
        self.delete(pod).await?;
        self.notes.push(format!("Recycled {name} by deleting it."));
        Ok(())
    }

    async fn delete(&mut self, pod: &Pod) -> Result<(), Error> {
        let spare_grant = plan::cleanup_grant(self.session, self.cluster.issuer(&self.cluster.identity().await?));
        let words = "The session's grant was gone, so Tower made one for 5 minutes to clean up with.";
        let entry = Draft::new("session.cleanup_grant", Severity::Warning, words).on(self.session);
        if delete_pod(self.app, self.cluster, pod, &spare_grant, entry).await? {
            self.notes.push(words.into());
        }
        Ok(())
    }

    /// `left` is the deleted pod, if it is still there.
    fn after_deletion(&mut self, left: Option<Pod>) -> PodOutcome {
        let Some(pod) = left.filter(|pod| plan::shell(pod, self.session) == Shell::MayRun) else {
            return PodOutcome::Cleared;
        };
        self.notes.push(format!("Waiting for the node to confirm that {} has stopped.", pod.name_any()));
        PodOutcome::Stopping
    }

    /// The session's pod once it is `wanted` or gone, or as it is after `stop_timeout`.
    async fn wait_for(&self, wanted: impl Fn(&Pod) -> bool) -> Result<Option<Pod>, Error> {
        let changes = self.cluster.follow_pod(self.session);
        let mut outcomes = pin!(changes.filter(|pod| std::future::ready(pod.as_ref().is_none_or(&wanted))));
        let timeout = Duration::from_secs(self.app.config.times.stop_timeout.into());
        match tokio::time::timeout(timeout, outcomes.next()).await {
            Ok(Some(pod)) => Ok(pod),
            _ => Ok(self.cluster.debug_pod(self.session).await?),
        }
    }
}
