//! Follows a session's pod and grant.

use std::{fmt::Debug, time::Duration};

use futures::{Stream, StreamExt, future::ready};
use k8s_openapi::api::{
    core::v1::{Event, Pod},
    rbac::v1::RoleBinding,
};
use kube::{
    Api, Resource, ResourceExt,
    api::ListParams,
    runtime::{WatchStreamExt, watcher::watch_object},
};
use serde::de::DeserializeOwned;
use tower_shared::{
    ending::Ending,
    names, plan,
    session::{EndReason, Session},
};

use super::{Cluster, list};

impl Cluster {
    /// Each sign that the cluster no longer carries a session that has been launched. It waits out an outage.
    pub fn watch_endings<'a>(&self, session: &'a Session) -> impl Stream<Item = Ending> + use<'a> {
        let pod = self.follow_pod(session).filter_map(|pod| ready(plan::ending(pod.as_ref(), session)));
        // Kubernetes checks an attach only when it opens, so ending the session is up to the gateway.
        let grant =
            follow::<RoleBinding>(self.api(&session.namespace), &names::grant(&session.id)).filter_map(|grant| {
                let gone = grant.is_none_or(|grant| grant.metadata.deletion_timestamp.is_some());
                ready(gone.then(|| Ending::new(EndReason::GrantGone, "The session's RoleBinding was deleted.")))
            });
        futures::stream::select(pod, grant)
    }

    /// [`Self::why_not_started`], asked once a second.
    pub fn watch_start<'a>(&'a self, session: &'a Session) -> impl Stream<Item = Option<String>> + use<'a> {
        futures::stream::repeat(()).then(move |()| async move {
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.why_not_started(session).await
        })
    }

    /// What the cluster says about a debug container that is not running yet.
    pub async fn why_not_started(&self, session: &Session) -> Option<String> {
        let pod = match self.debug_pod(session).await {
            Ok(pod) => pod?,
            Err(error) => return Some(error.to_string()),
        };
        // A volume that cannot be mounted, or a sandbox that cannot be made, shows only in events.
        let warnings = ListParams::default().fields(&format!("involvedObject.uid={},type=Warning", pod.uid()?));
        let events = list::all::<Event>("list events", self.api(&session.namespace), warnings).await;
        plan::why_waiting(&pod, &events.unwrap_or_default(), session)
    }

    /// The pod in which the shell runs, now and at each change.
    pub fn follow_pod<'a>(&self, session: &'a Session) -> impl Stream<Item = Option<Pod>> + use<'a> {
        let name = names::debug_target(session, &session.target.name).pod;
        follow(self.api(&session.namespace), &name).map(|pod| pod.filter(|pod| plan::is_debug_pod(pod, session)))
    }
}

fn follow<K>(api: Api<K>, name: &str) -> futures::stream::BoxStream<'static, Option<K>>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let answers = watch_object(api, name).default_backoff();
    answers
        .filter_map(|answer| ready(answer.inspect_err(|error| tracing::warn!(%error, "a watch failed")).ok()))
        .boxed()
}
