//! One `--cluster` of `tower init`, and who the gateway is there.

use std::{
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use anyhow::{Context, anyhow, bail, ensure};
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::{Api, Client, api::PostParams, config::Kubeconfig};
use tower_shared::{request::check_name, tier::Tier};

use super::flags;
use crate::{config::read_text, kube::read_kubeconfig};

const ASK_TIMEOUT: Duration = Duration::from_secs(10);
/// It leaves room in the names of its files.
const MAX_NAME_CHARS: usize = 200;
/// Where the chart mounts the gateway's files.
const MOUNT: &str = "/etc/tower/";
const ADMIN_GROUPS: [&str; 2] = ["system:masters", "kubeadm:cluster-admins"];

#[derive(Clone)]
pub struct Cluster {
    pub name: String,
    pub tier: Tier,
    /// Absent for the cluster that the gateway runs in.
    pub kubeconfig: Option<PathBuf>,
    user: Option<String>,
}

/// How the gateway reaches a cluster that it does not run in.
pub struct Access {
    pub kubeconfig: String,
    pub user: String,
}

impl FromStr for Cluster {
    type Err = anyhow::Error;

    fn from_str(given: &str) -> anyhow::Result<Self> {
        let mut parts = given.split(',').map(str::trim);
        let name = parts.next().unwrap_or_default();
        check_name("name", name).map_err(|refusal| anyhow!("its {refusal}"))?;
        ensure!(name.len() <= MAX_NAME_CHARS, "its name: must be at most {MAX_NAME_CHARS} characters");
        let mut cluster = Self { name: name.into(), tier: Tier::Flight, kubeconfig: None, user: None };
        for part in parts {
            match part.split_once('=') {
                Some(("tier", tier)) if tier.eq_ignore_ascii_case("ground") => cluster.tier = Tier::Ground,
                Some(("tier", tier)) if tier.eq_ignore_ascii_case("flight") => cluster.tier = Tier::Flight,
                Some(("kubeconfig", path)) => cluster.kubeconfig = Some(path.into()),
                Some(("user", user)) => cluster.user = Some(flags::text(user).map_err(|why| anyhow!("user {why}"))?),
                _ => bail!("{part:?} is none of tier=ground, tier=flight, kubeconfig=FILE and user=NAME"),
            }
        }
        ensure!(cluster.user.is_none() || cluster.kubeconfig.is_some(), "user= goes with kubeconfig=");
        Ok(cluster)
    }
}

pub fn check_all(clusters: &[Cluster]) -> anyhow::Result<()> {
    for (index, cluster) in clusters.iter().enumerate() {
        for earlier in &clusters[..index] {
            let (name, other) = (&cluster.name, &earlier.name);
            ensure!(name != other, "--cluster {name}: is given twice");
            ensure!(
                cluster.kubeconfig.is_some() || earlier.kubeconfig.is_some(),
                "--cluster {name}: needs kubeconfig=FILE, since Tower can run in only one cluster, and {other} has none"
            );
        }
    }
    Ok(())
}

impl Cluster {
    pub fn values_file(&self) -> String {
        format!("policies-{}.yaml", self.name)
    }

    pub fn kubeconfig_file(&self) -> String {
        format!("{}.kubeconfig", self.name)
    }

    pub async fn read_access(&self) -> anyhow::Result<Option<Access>> {
        let Some(path) = &self.kubeconfig else { return Ok(None) };
        let kubeconfig = read_text(path)?;
        check_portable(&kubeconfig).with_context(|| path.display().to_string())?;
        let user = match &self.user {
            Some(user) => user.clone(),
            None => {
                let asked = ask_who(path).await;
                let (user, groups) = asked.context("could not ask the cluster who Tower is; user=NAME says so too")?;
                ensure!(
                    !groups.iter().any(|group| ADMIN_GROUPS.contains(&group.as_str())),
                    "{user} is an admin of the cluster; Tower needs an identity with no rights of its own"
                );
                user
            }
        };
        Ok(Some(Access { kubeconfig, user }))
    }
}

/// The file goes into a Secret and is used in the gateway's pod, so it must hold all that it needs and nothing else.
fn check_portable(text: &str) -> anyhow::Result<()> {
    // The parser's error may quote a credential.
    let config = Kubeconfig::from_yaml(text).ok().context("is not a kubeconfig")?;
    let ([cluster], [user]) = (config.clusters.as_slice(), config.auth_infos.as_slice()) else {
        bail!("must hold one cluster and one user; `kubectl config view --minify --flatten` gives such a file");
    };
    let is_current = |name: &String| config.current_context.as_ref() == Some(name);
    ensure!(config.contexts.iter().any(|context| is_current(&context.name)), "has no current context");
    let (cluster, user) = (cluster.cluster.clone().unwrap_or_default(), user.auth_info.clone().unwrap_or_default());
    ensure!(user.exec.is_none() && user.auth_provider.is_none(), "uses a plugin, and the gateway's image has none");
    let files = [cluster.certificate_authority, user.token_file, user.client_certificate, user.client_key];
    match files.into_iter().flatten().find(|file| !file.starts_with(MOUNT)) {
        Some(file) => {
            bail!("names the file {file}, which the gateway will not have; put its content in the kubeconfig")
        }
        None => Ok(()),
    }
}

/// The user and the groups that a kubeconfig signs in as.
async fn ask_who(path: &Path) -> anyhow::Result<(String, Vec<String>)> {
    let reviews = Api::<SelfSubjectReview>::all(Client::try_from(read_kubeconfig(path, None).await?)?);
    let (parameters, question) = (PostParams::default(), SelfSubjectReview::default());
    let answer = tokio::time::timeout(ASK_TIMEOUT, reviews.create(&parameters, &question)).await;
    let review = answer.ok().context("no answer in time")?.map_err(|error| match error {
        kube::Error::Api(status) => anyhow!("{}", status.message),
        other => anyhow!("{}", anyhow::Error::from(other).root_cause()),
    })?;
    let who = review.status.and_then(|status| status.user_info).unwrap_or_default();
    Ok((who.username.context("it gave no name")?, who.groups.unwrap_or_default()))
}
