//! The client for one API server.

use std::{
    future::{Ready, ready},
    path::Path,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow, bail};
use hyper::{Method, Request};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client, Config,
    client::{Body, ConfigExt, retry::RetryPolicy},
    config::{KubeConfigOptions, Kubeconfig},
};
use tower::{BoxError, ServiceBuilder, retry::Policy};

use super::credentials::KubeconfigFile;
use crate::config::ClusterConfig;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Finds the connections that a load balancer has dropped without a word.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// The client, and the kubeconfig that it follows. In a pod without one, kube itself follows the token's file.
pub async fn connect(cluster: &ClusterConfig) -> anyhow::Result<(Client, Option<Arc<KubeconfigFile>>)> {
    match &cluster.kubeconfig {
        Some(path) => {
            let file = KubeconfigFile::open(path.to_path_buf(), cluster.context.clone()).await?;
            Ok((file.client(), Some(file)))
        }
        None if cluster.context.is_some() => bail!("context: needs a kubeconfig to choose from"),
        None => {
            let config = Config::incluster().context("kubeconfig: is needed when Tower does not run in a pod")?;
            Ok((client_for(config)?, None))
        }
    }
}

pub fn client_for(config: Config) -> anyhow::Result<Client> {
    if config.proxy_url.is_some() { Client::try_from(config) } else { client_without_nagle(&config) }
        .context("kubeconfig")
}

pub async fn read_kubeconfig(path: &Path, context: Option<String>) -> anyhow::Result<Config> {
    let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    let read = async { Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await };
    // The parser goes on to quote the file, which holds a credential.
    let first_line = |words: String| words.lines().next().unwrap_or_default().to_owned();
    read.await.map_err(|error| anyhow!("kubeconfig: {}: {}", path.display(), first_line(error.to_string())))
}

/// kube's own client leaves Nagle's algorithm on, which can hold a keystroke back for 40 ms.
fn client_without_nagle(config: &Config) -> kube::Result<Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.set_keepalive(Some(KEEP_ALIVE));
    tcp.set_keepalive_interval(Some(KEEP_ALIVE));
    let https = config.rustls_https_connector_with_connector(tcp)?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .retry(RetryPolicy::server_retry())
        .retry(RetryReadOnce { tried: false })
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(legacy::Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(https));
    Ok(Client::new(service, &config.default_namespace))
}

/// A proxy may close an idle connection just as a request goes out on it. A read is then sent once more.
#[derive(Clone)]
struct RetryReadOnce {
    tried: bool,
}

impl<Answer> Policy<Request<Body>, Answer, BoxError> for RetryReadOnce {
    type Future = Ready<()>;

    fn retry(&mut self, _: &mut Request<Body>, result: &mut Result<Answer, BoxError>) -> Option<Ready<()>> {
        let failure = result.as_ref().err()?.downcast_ref::<legacy::Error>()?;
        (!failure.is_connect() && !std::mem::replace(&mut self.tried, true)).then(|| ready(()))
    }

    fn clone_request(&mut self, request: &Request<Body>) -> Option<Request<Body>> {
        let mut again = Request::new(Body::empty());
        (*again.uri_mut(), *again.headers_mut()) = (request.uri().clone(), request.headers().clone());
        (request.method() == Method::GET).then_some(again)
    }
}
