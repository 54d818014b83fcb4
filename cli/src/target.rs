//! From what was typed to a cluster, a namespace and a pod.

use anyhow::{Result, anyhow, bail};
use tower_rules::{api::AppSummary, pod::PodFacts, request::check_name, workload};

use crate::{api::Api, args::Place, kubeconfig};

/// Each kind with its short name. Its own name works too, in the plural and with its API group.
const KINDS: [(&str, &str); 8] = [
    ("Pod", "po"),
    ("Deployment", "deploy"),
    ("StatefulSet", "sts"),
    ("DaemonSet", "ds"),
    ("ReplicaSet", "rs"),
    ("ReplicationController", "rc"),
    ("Job", "job"),
    ("CronJob", "cj"),
];
const MOST_LISTED: usize = 8;

#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    /// In lower case. Absent for a bare name, which is a pod's or else a workload's.
    kind: Option<String>,
    pub name: String,
}

impl Target {
    pub fn parse(words: &[String]) -> Result<Self> {
        let text = words.join("/").trim().to_lowercase();
        let (kind, name) = text.split_once('/').map_or((None, &*text), |(kind, name)| (Some(kind), name));
        check_name("pod", name).map_err(|_| anyhow!("\"{text}\" names no pod or workload. Give POD or TYPE/NAME."))?;
        let full_name = |kind: &str| {
            let kind = kind.split('.').next().unwrap_or(kind);
            let known = KINDS.iter().find(|(_, short)| *short == kind).map(|(full, _)| full.to_lowercase());
            known.unwrap_or_else(|| kind.strip_suffix('s').unwrap_or(kind).to_owned())
        };
        Ok(Self { kind: kind.map(full_name), name: name.to_owned() })
    }

    pub fn may_be_a_pod(&self) -> bool {
        self.kind.as_deref().is_none_or(|kind| kind == "pod")
    }

    pub fn pick(&self, pods: Vec<PodFacts>, namespace: &str) -> Result<PodFacts> {
        if let Some(pod) = pods.iter().find(|pod| self.may_be_a_pod() && pod.name == self.name) {
            return Ok(pod.clone());
        }
        let is = |kind: &str, name: &str| {
            name == self.name && self.kind.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(kind))
        };
        let belongs = |pod: &PodFacts| {
            let (kind, name) = pod.workload();
            is(kind, name) || pod.controller.as_ref().is_some_and(|controller| is(&controller.kind, &controller.name))
        };
        let groups = workload::group(pods);
        if let Some(pod) = groups.iter().flat_map(|group| &group.pods).find(|pod| belongs(pod)) {
            return Ok(pod.clone());
        }
        let asked = self.kind.as_ref().map_or(self.name.clone(), |kind| format!("{kind}/{}", self.name));
        match some_of(groups.iter().map(|group| format!("{}/{}", group.kind.to_lowercase(), group.name)).collect()) {
            known if known.is_empty() => bail!("{namespace} has no pods that you may see. Give another with -n."),
            known => bail!("{namespace} has no pod for {asked}. Name one of {known}."),
        }
    }
}

/// The cluster and the namespace. The kubeconfig and the list of apps are read only for what the flags leave open.
pub async fn locate(api: &Api, place: &Place) -> Result<(String, String)> {
    let read_context = || kubeconfig::context(place.kubeconfig.as_deref(), place.context.as_deref());
    let namespace = match &place.namespace {
        Some(namespace) => namespace.trim().to_owned(),
        None => (read_context()?.and_then(|context| context.namespace))
            .ok_or_else(|| anyhow!("Your kubectl context has no namespace. Give one with -n."))?,
    };
    check_name("namespace", &namespace)?;
    if let Some(cluster) = &place.cluster {
        check_name("cluster", cluster.trim())?;
        return Ok((cluster.trim().to_owned(), namespace));
    }
    let apps: Vec<AppSummary> = api.get("apps").await?;
    let all = apps.iter().flat_map(|app| &app.environments).map(|one| (&*one.cluster, &*one.namespace));
    let current = || Ok(read_context()?.map(|context| context.name));
    Ok((choose_cluster(&all.collect::<Vec<_>>(), &namespace, place.context.as_deref(), current)?, namespace))
}

/// `environments` are pairs of a cluster and a namespace. A context that was asked for by name is never overruled.
fn choose_cluster(
    environments: &[(&str, &str)],
    namespace: &str,
    named_context: Option<&str>,
    current_context: impl FnOnce() -> Result<Option<String>>,
) -> Result<String> {
    let having: Vec<&str> = environments.iter().filter(|one| one.1 == namespace).map(|one| one.0).collect();
    let context = match (&having[..], named_context) {
        ([], _) => {
            let known = some_of(environments.iter().map(|one| one.1.to_owned()).collect());
            bail!("Tower knows no namespace {namespace}. With -n, give one that belongs to an app: {known}.");
        }
        ([only], None) => return Ok((*only).to_owned()),
        (_, Some(name)) => Some(name.to_owned()),
        (_, None) => current_context()?,
    };
    // Cloud providers and kubeadm put the cluster's name last, as in `gke_project_zone_prod` or `admin@prod`.
    let cluster = context.as_deref().and_then(|name| name.rsplit(['/', '_', '@']).next());
    match having.iter().find(|one| Some(**one) == cluster) {
        Some(cluster) => Ok((*cluster).to_owned()),
        None => {
            let choices = having.join(" or --cluster ");
            bail!("Your kubectl context is not named after a cluster that has {namespace}. Add --cluster {choices}.")
        }
    }
}

fn some_of(mut names: Vec<String>) -> String {
    if names.len() > MOST_LISTED {
        names.splice(MOST_LISTED.., ["…".into()]);
    }
    names.join(", ")
}

#[cfg(test)]
mod tests {
    use tower_rules::{
        fixtures::{crashing, pod},
        pod::Controller,
    };

    use super::*;

    fn pick(text: &str) -> Result<String, String> {
        let of = |kind: &str, name: &str, pod| {
            let controller = Controller {
                kind: kind.into(),
                name: name.into(),
                template: Some("7d".into()),
                ..Controller::default()
            };
            PodFacts { controller: Some(controller), ..pod }
        };
        let pods = vec![
            of("ReplicaSet", "api-7d", pod("api-1")),
            of("ReplicaSet", "api-7d", crashing("api-2")),
            of("StatefulSet", "api", pod("api-0")),
            of("Job", "report-29960000", pod("report-1")),
        ];
        let words: Vec<_> = text.split(' ').map(String::from).collect();
        Target::parse(&words)
            .and_then(|target| target.pick(pods, "shop"))
            .map(|pod| pod.name)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn a_workload_gives_its_most_troubled_pod_and_a_pod_itself() {
        for (expected, texts) in [
            ("api-2", &["deploy/api", "Deployment/api", "deployments.apps api", "rs/api-7d", "api"][..]),
            ("api-1", &["api-1", "po/api-1", "pods api-1"]),
            ("api-0", &["sts/api"]),
            ("report-1", &["cj/report", "jobs/report-29960000"]),
        ] {
            texts.iter().for_each(|text| assert_eq!(pick(text).as_deref(), Ok(expected), "{text}"));
        }
        let known = "Name one of deployment/api, statefulset/api, cronjob/report.";
        assert_eq!(pick("ds/api"), Err(format!("shop has no pod for daemonset/api. {known}")));
        assert!(pick("pod/api").is_err() && pick("deploy/api-1").is_err());
        assert!(pick("deploy/../x").unwrap_err().ends_with("Give POD or TYPE/NAME."));
    }

    #[test]
    fn the_cluster_is_never_guessed_among_several_or_against_a_named_context() {
        let choose = |namespace, named, current: &str| {
            let all = [("dev", "shop"), ("prod", "shop"), ("prod", "ledger")];
            choose_cluster(&all, namespace, named, || Ok(Some(current.into()))).map_err(|error| error.to_string())
        };
        assert_eq!(choose("ledger", None, "dev").unwrap(), "prod");
        for context in ["prod", "admin@prod", "gke_acme_europe-west1_prod", "arn:aws:eks:eu-west-1:1:cluster/prod"] {
            assert_eq!(choose("shop", None, context).unwrap(), "prod");
        }
        assert_eq!(choose("shop", Some("dev"), "prod").unwrap(), "dev");
        assert!(choose("shop", None, "pre-prod").unwrap_err().ends_with("Add --cluster dev or --cluster prod."));
        assert!(choose("ledger", Some("dev"), "prod").unwrap_err().ends_with("Add --cluster prod."));
        assert!(choose("default", None, "dev").unwrap_err().starts_with("Tower knows no namespace default."));
    }
}
