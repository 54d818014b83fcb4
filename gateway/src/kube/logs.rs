//! Reads a container's log, under its session's grant.

use std::io;

use bytes::Bytes;
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::{ResourceExt, api::LogParams};
use tokio_util::{compat::FuturesAsyncReadCompatExt, io::ReaderStream};
use tower_shared::{
    logs::{self, LogQuery, MAX_LOG_BYTES},
    names,
    permit::{Permit, ReadLogs},
    plan::{self, NamespaceSnapshot},
    session::State,
};

use super::{Cluster, Error, call, grant::once_granted};

pub struct Log {
    pub pod: String,
    pub container: String,
    pub text: futures::stream::BoxStream<'static, io::Result<Bytes>>,
}

impl Cluster {
    /// The grant covers every log in the namespace, so it is this that keeps a session to its own pod and its copy.
    pub async fn open_log(&self, permit: &Permit<ReadLogs>, query: &LogQuery) -> Result<Log, Error> {
        let session = permit.session();
        let pod = if query.copy { self.debug_pod(session).await? } else { self.target_pod(session).await? };
        let what = if query.copy { "The copy" } else { &session.target.name };
        let pod = pod.ok_or_else(|| Error::NotFound(format!("{what} is not there, so it has no log.")))?;
        let facts = plan::facts(&pod, &NamespaceSnapshot::default());
        let container = logs::container(session, &facts, query).map_err(Error::NotFound)?;
        let params = LogParams {
            container: Some(container.clone()),
            previous: query.previous,
            follow: query.follow,
            tail_lines: Some(query.lines().into()),
            limit_bytes: Some(MAX_LOG_BYTES),
            ..LogParams::default()
        };
        let (pods, name) = (self.api::<Pod>(&session.namespace), pod.name_any());
        let open = || call("read the log", pods.log_stream(&name, &params));
        // An active session has used its grant already, so a refusal will not pass.
        let opened = if session.state == State::Active { open().await } else { once_granted(open).await };
        match opened {
            Ok(reader) => Ok(Log { pod: name, container, text: ReaderStream::new(reader.compat()).boxed() }),
            Err(error) if error.is_for_lack_of_rights() => {
                match self.has_grant(&session.namespace, &names::grant(&session.id)).await? {
                    true => Err(Error::LogsOff),
                    false => Err(Error::Unsuitable("The session has no grant in the cluster just now.".into())),
                }
            }
            // The kubelet's answer for a container that has not run, or not run before.
            Err(Error::Refused { code: 400 | 404, message, .. }) => {
                Err(Error::NotFound(format!("There is no such log: {message}.")))
            }
            Err(error) => Err(error),
        }
    }
}
