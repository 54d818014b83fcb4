//! The questions that the doctor asks one cluster. None of them changes anything there.

use std::time::Duration;

use anyhow::anyhow;
use futures::future::{OptionFuture, try_join_all};
use k8s_openapi::api::{
    admissionregistration::v1::{ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding},
    apps::v1::Deployment,
    authorization::v1::{
        SelfSubjectAccessReview, SelfSubjectAccessReviewSpec, SelfSubjectRulesReview, SelfSubjectRulesReviewSpec,
        SubjectAccessReview, SubjectAccessReviewSpec,
    },
    batch::v1::CronJob,
    rbac::v1::RoleBinding,
};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, PostParams},
};
use tower_shared::{
    health::{
        Diagnosis, Finding,
        backstop::{self, Backstop},
        credential, no_exec,
        policies::{self, Expected, Installed},
        proof::{self, Unproven},
        rights::{self, Right},
    },
    names,
    plan::SIGNED_POLICY,
    tier::Tier,
    time::Time,
};

use super::{Cluster, Error, call};
use crate::config::Config;

const API_SERVER: &str = "API server";
const CHECK_TIMEOUT: Duration = Duration::from_secs(15);
/// Rights that were given in one namespace take a call for each to find.
const NAMESPACES_SEARCHED: usize = 50;

impl Cluster {
    /// The doctor's findings on this cluster.
    pub async fn diagnose(&self, config: &Config, now: Time) -> Vec<Finding> {
        let (mut findings, argocd) = tokio::join!(diagnose(self, config, now), self.diagnose_argocd());
        findings.extend(argocd.map(|diagnosis| diagnosis.of(&area(self), "Argo CD")));
        if let Some(validity) = OptionFuture::from(self.kubeconfig.as_ref().map(|file| file.validity())).await.flatten()
        {
            findings.push(credential::diagnose(validity, now).of(&area(self), "Credential"));
        }
        findings
    }

    /// Has the cluster refuse a self-approved grant in this namespace. The error follows "but", and says why it did not.
    pub async fn prove_policies(&self, namespace: &str) -> Result<(), String> {
        match prove(self, namespace).await {
            Ok(outcome) => outcome.map_err(|unproven| unproven.to_string()),
            Err(unanswered) => Err(format!("the cluster did not answer: {unanswered}")),
        }
    }
}

fn area(cluster: &Cluster) -> String {
    format!("Cluster {}", cluster.name)
}

async fn diagnose(cluster: &Cluster, config: &Config, now: Time) -> Vec<Finding> {
    let area = area(cluster);
    let client = &cluster.client();
    let (version, identity) = match greet(cluster).await {
        Ok(answers) => answers,
        Err(failure) => return vec![failure],
    };
    let labels = &config.labels;
    let labels = [("app", &labels.app), ("env", &labels.env), ("tier", &labels.tier), ("preview", &labels.preview)];
    let labels = labels.map(|(name, key)| (name.to_owned(), key.clone())).into();
    let expected = Expected { identity: &identity, tier: cluster.tier, image: &config.debug.image, labels };

    let who =
        Diagnosis::ok(format!("Tower is {identity}, on Kubernetes {version} listed as {}.", cluster.tier.title()));
    let (missing, excess, installed, signature, proof, backstop) = tokio::join!(
        with_timeout(held(client, rights::NEEDED, false)),
        with_timeout(excess_rights(cluster)),
        with_timeout(all_installed(client)),
        with_timeout(has_signature_policy(client)),
        prove_somewhere(cluster),
        with_timeout(backstops(client, now)),
    );
    let toolboxes: Vec<_> = config.debug.toolboxes.values().map(|toolbox| toolbox.image.as_str()).collect();
    let features = installed.as_deref().ok().and_then(|installed| policies::diagnose_features(installed, &toolboxes));
    let exemptions = installed.as_deref().ok().and_then(policies::diagnose_exemptions);
    let environments = with_timeout(async { Ok(cluster.environments().await?) }).await;
    let on_flight = |diagnose: fn(&[Installed], &[&str]) -> Option<Diagnosis>| match &environments {
        Ok(environments) => {
            let flight = environments.iter().filter(|environment| environment.tier == Tier::Flight);
            let namespaces: Vec<&str> = flight.map(|environment| environment.namespace.as_str()).collect();
            diagnose(installed.as_deref().ok()?, &namespaces).map(Ok)
        }
        Err(error) => Some(Err(anyhow!("{error}"))),
    };
    let (modes, ephemeral) = (on_flight(no_exec::diagnose_modes), on_flight(no_exec::diagnose_ephemeral_containers));
    let unanswered = |error: anyhow::Error| {
        let fix = "If this was refused, install the policies chart for this gateway. Otherwise check the API server.";
        Diagnosis::failure(format!("This could not be checked: {error}."), fix)
    };
    [
        (API_SERVER, Some(Ok(Diagnosis::ok("It answers.")))),
        ("Identity", Some(Ok(who))),
        ("Needed rights", Some(missing.map(|missing| rights::diagnose_missing(&missing)))),
        ("Excess rights", Some(excess)),
        ("Policies", Some(installed.map(|installed| policies::diagnose(&installed, &expected)))),
        ("Chart features", features.map(Ok)),
        ("Flight proof", proof.transpose()),
        ("Exec ban", modes),
        ("Ephemeral containers", ephemeral),
        ("Exec exemptions", exemptions.map(Ok)),
        ("Image signature", Some(signature.map(policies::diagnose_signature))),
        ("Backstop", Some(backstop)),
    ]
    .into_iter()
    .filter_map(|(check, outcome)| Some(outcome?.unwrap_or_else(unanswered).of(&area, check)))
    .collect()
}

/// The cluster's version and Tower's name there, or the one finding that says why nothing else can be checked.
async fn greet(cluster: &Cluster) -> Result<(String, String), Finding> {
    let failure = |error: Error| match error {
        Error::Refused { code: 401 | 403, message, .. } => Diagnosis::failure(
            format!("The cluster refuses Tower's credential: {message}."),
            "Renew the credential in this cluster's kubeconfig. Tower needs no restart.",
        )
        .of(&area(cluster), "Identity"),
        other => Diagnosis::failure(
            format!("No session can start here. {other}"),
            "Check that the API server is up, its address and authority in the kubeconfig, and the network on the way.",
        )
        .of(&area(cluster), API_SERVER),
    };
    // Asking again would hold up every other finding until the call's timeout.
    if let Err(error @ Error::Unreachable { .. }) = cluster.check_reachable() {
        return Err(failure(error));
    }
    // The gateway remembers its name, so only the version shows that the cluster answers now.
    let version = call("read its version", cluster.client().apiserver_version()).await.map_err(failure)?;
    Ok((version.git_version, cluster.identity().await.map_err(failure)?))
}

/// Bounds a check, and keeps of its error the part that helps: the API server's words, or the first cause.
async fn with_timeout<T>(check: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let outcome = tokio::time::timeout(CHECK_TIMEOUT, check).await;
    outcome.map_err(|_| anyhow!("no answer in {} s", CHECK_TIMEOUT.as_secs()))?.map_err(|error| {
        match error.downcast_ref() {
            Some(kube::Error::Api(status)) => anyhow!("{}", status.message.trim().trim_end_matches('.')),
            Some(_) => anyhow!("{}", error.root_cause()),
            None => anyhow!("{}", error.to_string().trim_end_matches('.')),
        }
    })
}

/// The outer error is a cluster that did not answer.
async fn prove(cluster: &Cluster, namespace: &str) -> anyhow::Result<Result<(), Unproven>> {
    with_timeout(async {
        let grant = proof::self_approved_grant(namespace, &cluster.identity().await?);
        let dry_run = PostParams { dry_run: true, ..PostParams::default() };
        match Api::namespaced(cluster.client(), namespace).create(&dry_run, &grant).await {
            Ok(_) => Ok(proof::judge(None)),
            Err(kube::Error::Api(refusal)) => Ok(proof::judge(Some(&refusal.message))),
            Err(error) => Err(error.into()),
        }
    })
    .await
}

/// `None` on a cluster without a Flight environment. An answer from outside the policies moves on to the next.
async fn prove_somewhere(cluster: &Cluster) -> anyhow::Result<Option<Diagnosis>> {
    let environments = with_timeout(async { Ok(cluster.environments().await?) }).await?;
    let mut diagnosis = None;
    for environment in environments.iter().filter(|environment| environment.tier == Tier::Flight).take(10) {
        let outcome = prove(cluster, &environment.namespace).await?;
        if outcome.as_ref().is_err_and(Unproven::is_for_a_deleted_namespace) {
            continue;
        }
        diagnosis = Some(proof::diagnose(&environment.namespace, &outcome));
        if !matches!(outcome, Err(Unproven::NotJudged(_))) {
            break;
        }
    }
    Ok(diagnosis)
}

/// Those of `rights` that Tower has across the cluster, or those that it has not.
async fn held(client: &Client, rights: &[Right], wanted: bool) -> anyhow::Result<Vec<Right>> {
    let reviews = &Api::all(client.clone());
    let answers = rights.iter().map(|right| async move {
        let spec = SelfSubjectAccessReviewSpec { resource_attributes: Some(right.attributes()), ..Default::default() };
        let review =
            reviews.create(&PostParams::default(), &SelfSubjectAccessReview { spec, ..Default::default() }).await?;
        anyhow::Ok((review.status.is_some_and(|status| status.allowed) == wanted).then_some(*right))
    });
    Ok(try_join_all(answers).await?.into_iter().flatten().collect())
}

async fn excess_rights(cluster: &Cluster) -> anyhow::Result<Diagnosis> {
    let everywhere = held(&cluster.client(), &[rights::NEVER, rights::ONLY_BY_GRANT].concat(), true).await?;
    let mut environments = cluster.environments().await?;
    environments.sort_by_key(|environment| environment.tier == Tier::Ground);
    let reviews = &Api::all(cluster.client());
    let rules = environments.into_iter().take(NAMESPACES_SEARCHED).map(|environment| async move {
        let spec = SelfSubjectRulesReviewSpec { namespace: Some(environment.namespace.clone()) };
        let review =
            reviews.create(&PostParams::default(), &SelfSubjectRulesReview { spec, ..Default::default() }).await?;
        anyhow::Ok((environment.namespace, review.status.map(|status| status.resource_rules).unwrap_or_default()))
    });
    Ok(rights::diagnose_excess(&everywhere, &try_join_all(rules).await?))
}

async fn all_installed(client: &Client) -> anyhow::Result<Vec<Installed>> {
    let mut all = try_join_all(policies::NAMES.map(|name| installed(client, name))).await?;
    if policies::has_signed_namespaces(&all) {
        all.push(installed(client, SIGNED_POLICY).await?);
    }
    Ok(all)
}

async fn installed(client: &Client, name: &'static str) -> anyhow::Result<Installed> {
    for (policy, binding) in policies::object_names(name) {
        if let Some(policy) = Api::<ValidatingAdmissionPolicy>::all(client.clone()).get_opt(&policy).await? {
            let binding = Api::<ValidatingAdmissionPolicyBinding>::all(client.clone()).get_opt(&binding).await?;
            return Ok(Installed { name, policy: Some(policy), binding });
        }
    }
    Ok(Installed { name, policy: None, binding: None })
}

async fn has_signature_policy(client: &Client) -> anyhow::Result<bool> {
    let kind = GroupVersionKind::gvk("policies.kyverno.io", "v1", "ImageValidatingPolicy");
    let api = Api::<DynamicObject>::all_with(client.clone(), &ApiResource::from_gvk(&kind));
    match api.get(policies::SIGNATURE).await {
        Ok(_) => Ok(true),
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(false),
        Err(error) => Err(error.into()),
    }
}

async fn backstops(client: &Client, now: Time) -> anyhow::Result<Diagnosis> {
    let labelled = |selector| ListParams::default().labels(selector);
    let reapers =
        super::list::all::<CronJob>("list CronJobs", Api::all(client.clone()), labelled(backstop::REAPER_SELECTOR))
            .await?;
    let kyvernos = super::list::all::<Deployment>(
        "list Deployments",
        Api::all(client.clone()),
        labelled(backstop::KYVERNO_SELECTOR),
    )
    .await?;
    let bindings =
        super::list::all::<RoleBinding>("list grants", Api::all(client.clone()), labelled(names::TTL_LABEL)).await?;
    let mut backstops: Vec<Backstop> = reapers.iter().map(|job| Backstop::reaper(job, now)).collect();
    backstops.extend(kyvernos.iter().map(Backstop::kyverno));
    for backstop in &mut backstops {
        for right in backstop.needs {
            let spec = SubjectAccessReviewSpec {
                user: Some(backstop.user.clone()),
                groups: Some(backstop.groups.clone()),
                resource_attributes: Some(right.attributes()),
                ..Default::default()
            };
            let review = SubjectAccessReview { spec, ..Default::default() };
            let review = Api::all(client.clone()).create(&PostParams::default(), &review).await?;
            if !review.status.is_some_and(|status| status.allowed) {
                backstop.lacks.push(*right);
            }
        }
    }
    Ok(backstop::diagnose(&backstops, &bindings, now))
}
