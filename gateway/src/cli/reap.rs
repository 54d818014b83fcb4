//! `tower reap`: the backstop for clusters without Kyverno. It needs no config, no database and no gateway.

use std::{fmt::Debug, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::Context;
use k8s_openapi::{
    NamespaceResourceScope,
    api::{core::v1::Pod, rbac::v1::RoleBinding},
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{DeleteParams, ListParams, Preconditions},
};
use serde::de::DeserializeOwned;
use tower_shared::{names, time::Time, ttl};

use crate::{
    clock::Clock,
    kube::{PAGE_ITEMS, read_kubeconfig},
};

const READ_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// Without it: $KUBECONFIG, ~/.kube/config, then the pod's ServiceAccount
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Say what would be deleted, and delete nothing
    #[arg(long)]
    dry_run: bool,
}

/// One pass. A failure is printed and fails the run, but never stops the rest from being deleted.
pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut config = match &args.kubeconfig {
        Some(path) => read_kubeconfig(path, None).await?,
        // The cause is left out: it may quote a kubeconfig, and so a credential.
        None => kube::Config::infer().await.ok().context("found no usable cluster: pass --kubeconfig")?,
    };
    config.read_timeout = Some(READ_TIMEOUT);
    let mut reaper = Reaper { client: config.try_into()?, dry_run: args.dry_run, expired: 0, failures: 0 };
    reaper.sweep::<RoleBinding>("grant", names::TTL_LABEL, ttl::grant_expiry).await;
    reaper.sweep::<Pod>("copy", names::COPY_LABEL, |pod| ttl::copy_expiry(&pod.metadata)).await;
    println!("expired: {}, failures: {}", reaper.expired, reaper.failures);
    Ok(if reaper.failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Reaper {
    client: Client,
    dry_run: bool,
    expired: usize,
    failures: usize,
}

impl Reaper {
    async fn sweep<K>(&mut self, kind: &str, label: &str, expiry: fn(&K) -> Option<Time>)
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned,
    {
        let (mut params, mut objects) = (ListParams::default().labels(label).limit(PAGE_ITEMS), Vec::new());
        loop {
            let page = match Api::<K>::all(self.client.clone()).list(&params).await {
                Ok(page) => page,
                Err(error) => break self.fail(&format!("list {}", K::plural(&())), error),
            };
            objects.extend(page.items);
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                break;
            }
        }
        for object in objects.into_iter().filter(|object| object.meta().deletion_timestamp.is_none()) {
            let Some(expired_at) = expiry(&object).filter(|at| *at <= Clock::system().now()) else { continue };
            self.expired += 1;
            let (namespace, name) = (object.namespace().unwrap_or_default(), object.name_any());
            // By UID: a grant for cleaning up may have taken this one's name since the list.
            let preconditions = Some(Preconditions { uid: object.uid(), resource_version: None });
            let delete = DeleteParams { dry_run: self.dry_run, preconditions, ..DeleteParams::default() };
            let verb = if self.dry_run { "would delete" } else { "deleted" };
            match Api::<K>::namespaced(self.client.clone(), &namespace).delete(&name, &delete).await {
                Ok(_) => println!("{verb} {kind} {namespace}/{name}, which expired at {expired_at}"),
                Err(kube::Error::Api(status)) if status.is_not_found() || status.is_conflict() => {}
                Err(error) => self.fail(&format!("delete {kind} {namespace}/{name}"), error),
            }
        }
    }

    fn fail(&mut self, step: &str, error: kube::Error) {
        self.failures += 1;
        match error {
            kube::Error::Api(status) => eprintln!("tower: could not {step}: {}", status.message),
            other => eprintln!("tower: could not {step}: {}", anyhow::Error::from(other).root_cause()),
        }
    }
}
