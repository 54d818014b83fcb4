//! Adds a session's debug container to its pod, or creates its copy.

use k8s_openapi::api::core::v1::Pod;
use kube::{
    ResourceExt,
    api::{Patch, PatchParams, PostParams},
};
use serde_json::json;
use tower_shared::{
    names,
    plan::{self, CopyContext, CopySettings, Footprint, NamespaceSnapshot, Shell},
    request::Mode,
    session::Session,
};

use super::{Cluster, Error, call, grant::once_granted};

impl Cluster {
    /// Needs the grant, and is safe to call again. The container is not running yet when it returns.
    pub async fn launch(
        &self,
        session: &Session,
        shell_args: Vec<String>,
        settings: &CopySettings,
    ) -> Result<(), Error> {
        let attempt = match session.options.mode {
            Mode::Copy => self.create_copy(session, &shell_args, settings).await,
            Mode::Live => self.add_container(session, &shell_args).await,
        };
        let admitted = match attempt {
            Ok(pod) => pod,
            Err(error) if error.is_transient() => return Err(error),
            // An earlier attempt may have got through unseen.
            Err(error) => match self.debug_pod(session).await? {
                Some(pod) if plan::shell(&pod, session) != Shell::Absent => pod,
                None if session.options.mode == Mode::Live => return Err(target_gone(session)),
                _ => return Err(explained(session, error)),
            },
        };
        Ok(plan::check_admitted(&admitted, session)?)
    }

    /// The pod in which the session's shell runs, or was to run.
    pub async fn debug_pod(&self, session: &Session) -> Result<Option<Pod>, Error> {
        let pod = self.pod(&session.namespace, &names::debug_target(session, &session.target.name).pod).await?;
        Ok(pod.filter(|pod| plan::is_debug_pod(pod, session)))
    }

    /// The pod that the session is about, and never a later one of its name.
    pub(super) async fn target_pod(&self, session: &Session) -> Result<Option<Pod>, Error> {
        let pod = self.pod(&session.namespace, &session.target.name).await?;
        Ok(pod.filter(|pod| pod.uid().as_ref() == Some(&session.target.uid)))
    }

    async fn create_copy(
        &self,
        session: &Session,
        shell_args: &[String],
        settings: &CopySettings,
    ) -> Result<Pod, Error> {
        let (source, room) = tokio::try_join!(self.target_pod(session), self.room(&session.namespace))?;
        let source = source.ok_or_else(|| target_gone(session))?;
        if !plan::facts(&source, &NamespaceSnapshot::default()).has_images_of(&session.target) {
            return Err(Error::Unsuitable("The pod's images changed while the session was starting.".into()));
        }
        let (installation, room) = (&self.installation, &room);
        let copy = |footprint| {
            plan::copy_with(&source, session, CopyContext { installation, shell_args, footprint, settings, room })
        };
        match self.create_pod(session, copy(Footprint::Stated)).await {
            Err(error) if breaks_a_limit_range(&error) => {
                self.create_pod(session, copy(Footprint::NamespaceDefault)).await
            }
            answer => answer,
        }
    }

    async fn create_pod(&self, session: &Session, copy: Pod) -> Result<Pod, Error> {
        let (pods, params) = (self.api(&session.namespace), PostParams::default());
        once_granted(|| call("create the copy", pods.create(&params, &copy))).await
    }

    /// Each patch names the UID, so it fails on a later pod of the same name.
    async fn add_container(&self, session: &Session, shell_args: &[String]) -> Result<Pod, Error> {
        let (pods, params) = (self.api::<Pod>(&session.namespace), PatchParams::default());
        let (name, uid) = (&session.target.name, &session.target.uid);
        if session.options.process_access {
            let annotations = json!({ names::PROCESS_ACCESS_ANNOTATION: session.id });
            let patch = Patch::Merge(json!({ "metadata": { "uid": uid, "annotations": annotations } }));
            once_granted(|| call("note process access on the pod", pods.patch(name, &params, &patch))).await?;
        }
        let containers = [plan::ephemeral_container(session, shell_args)];
        let patch =
            Patch::Strategic(json!({ "metadata": { "uid": uid }, "spec": { "ephemeralContainers": containers } }));
        once_granted(|| call("add the debug container", pods.patch_ephemeral_containers(name, &params, &patch))).await
    }
}

/// Says what to upgrade, where the refusal comes from a chart that is older than the session's options.
fn explained(session: &Session, error: Error) -> Error {
    let Error::Refused { message, .. } = &error else { return error };
    plan::explain_refusal(session, message).map_or(error, Error::Unsuitable)
}

fn target_gone(session: &Session) -> Error {
    Error::NotFound(format!("The pod {} went away while the session was starting.", session.target.name))
}

/// Under the policies chart of release 0.1.0 Tower may not read LimitRanges, so it learns of one by being refused.
fn breaks_a_limit_range(error: &Error) -> bool {
    let Error::Refused { code: 403, message, .. } = error else { return false };
    [" per Container is ", " per Pod is "].iter().any(|words| message.contains(words))
}
