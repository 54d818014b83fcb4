//! What `tower init` writes and prints.

use super::{Args, CLIENT_SECRET, CONFIG, GATEWAY_VALUES, SIGNING_KEY, STORE_SECRET, cluster::Cluster};

/// The name of the gateway's Helm release, and of its Secret.
const RELEASE: &str = "tower";
/// The labels that the policies read.
const POLICY_LABELS: [&str; 4] = ["app", "env", "tier", "preview"];

/// A text or a list of texts as JSON, which TOML and YAML both read. Quoted, `off` and `no` stay texts.
fn quoted(value: impl serde::Serialize) -> String {
    serde_json::json!(value).to_string()
}

pub fn config(args: &Args) -> String {
    let (url, issuer, client_id) = (quoted(args.origin()), quoted(&args.issuer), quoted(&args.client_id));
    let (scopes, groups_claim, image) = (quoted(&args.scopes), quoted(&args.groups_claim), quoted(&args.debug_image));
    let [admins, reviewers, auditors] = [&args.admin_group, &args.reviewer_group, &args.auditor_group].map(quoted);
    let labels: String = args.label_keys().iter().map(|(name, key)| format!("{name} = {}\n", quoted(key))).collect();
    let clusters: String = args.clusters.iter().map(cluster_table).collect();
    let (proxies, store) = (quoted(&args.trusted_proxy), store_keys(args));
    format!(
        r#"# Written by `tower init`. docs/configuration.md has every key.
# The policies-*.yaml files repeat the URL, the debug image, the labels and the clusters: change those in both.
public_url = {url}
trusted_proxies = {proxies}

[oidc]
issuer = {issuer}
client_id = {client_id}
client_secret = {{ file = "{CLIENT_SECRET}" }}
scopes = {scopes}
groups_claim = {groups_claim}

[roles]
admin = {admins}
fallback_reviewer = {reviewers}
auditor = {auditors}

[labels]
{labels}
[debug]
image = {image}

{clusters}[store]
{store}
[evidence]
signing_key = {{ file = "{SIGNING_KEY}" }}

[times]
# An unanswered request is sent again after this many seconds.
request_reminder = 300
"#
    )
}

fn cluster_table(cluster: &Cluster) -> String {
    let kubeconfig =
        cluster.kubeconfig.as_ref().map(|_| format!("kubeconfig = {}\n", quoted(cluster.kubeconfig_file())));
    let (name, tier) = (quoted(&cluster.name), quoted(cluster.tier));
    format!("[[clusters]]\nname = {name}\ntier = {tier}\n{}\n", kubeconfig.unwrap_or_default())
}

fn store_keys(args: &Args) -> String {
    let keys = [
        ("bucket", Some(quoted(&args.bucket))),
        ("endpoint", args.store_endpoint.as_ref().map(quoted)),
        ("region", args.store_region.as_ref().map(quoted)),
        ("access_key", args.store_access_key.as_ref().map(quoted)),
        ("secret_key", args.store_access_key.as_ref().map(|_| format!(r#"{{ file = "{STORE_SECRET}" }}"#))),
        ("default_credentials", args.store_role.as_ref().map(|_| "true".into())),
    ];
    keys.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?))).collect()
}

pub fn gateway_values(args: &Args) -> String {
    let Args { monitoring, openshift, .. } = args;
    let (image, namespace, account) = (quoted(&args.image), quoted(&args.namespace), quoted(&args.service_account));
    let role = args.store_role.as_ref().map(|role| format!("eks.amazonaws.com/role-arn: {}", quoted(role)));
    let role = role.unwrap_or_default();
    let (ingress, class) = (args.ingress_class.is_some(), quoted(args.ingress_class.as_deref().unwrap_or_default()));
    let certificate = if args.url.scheme() == "https" { "tower-tls" } else { "" };
    format!(
        r#"# Values for the gateway chart, written by `tower init`. Give it the config with --set-file config={CONFIG}.
image: {image}
secrets: [{RELEASE}]

# The policies on this cluster know the gateway by these two names.
requireNamespace: {namespace}
serviceAccount:
  name: {account}
  annotations: {{{role}}}

ingress:
  enabled: {ingress}
  className: {class}
  tlsSecretName: "{certificate}"

monitoring:
  serviceMonitor: {{ enabled: {monitoring} }}
  rules: {{ enabled: {monitoring} }}
  dashboard: {{ enabled: {monitoring} }}

openshift: {openshift}
"#
    )
}

/// `user` is the gateway's name on a cluster that it does not run in.
pub fn policies_values(args: &Args, cluster: &Cluster, user: Option<&str>) -> String {
    let identity = match user {
        Some(user) => format!("user: {}", quoted(user)),
        None => {
            let (namespace, name) = (quoted(&args.namespace), quoted(&args.service_account));
            format!("serviceAccount: {{ namespace: {namespace}, name: {name} }}")
        }
    };
    let labels = args.label_keys().into_iter().filter(|(name, _)| POLICY_LABELS.contains(name));
    let labels: String = labels.map(|(name, key)| format!("  {name}: {}\n", quoted(key))).collect();
    let (name, tier, url) = (quoted(&cluster.name), cluster.tier.as_str(), quoted(args.origin()));
    let (debug_image, image, no_exec) = (quoted(&args.debug_image), quoted(&args.image), quoted(&args.no_exec));
    let openshift = args.openshift;
    format!(
        r#"# Values for the policies chart, written by `tower init`. Those down to `labels` must agree with {CONFIG}.
clusterName: {name}
tier: {tier}
gateway:
  {identity}
  url: {url}
debugImages: [{debug_image}]
labels:
{labels}
# Other people's exec, attach and `kubectl debug` in Flight namespaces. See docs/rollout.md.
noExec:
  mode: {no_exec}
denyEphemeralContainers: true

reaper:
  image: {image}

openshift: {openshift}
"#
    )
}

/// The commands that install it all, from a checkout.
pub fn next_steps(args: &Args, secrets: &[String]) -> String {
    let namespace = &args.namespace;
    let path = |name: &str| shell_word(&args.dir.join(name).display().to_string());
    let policies = |cluster: &Cluster| {
        let values = path(&cluster.values_file());
        format!("  helm upgrade --install tower-policies ./policies -n {namespace} --create-namespace -f {values}\n")
    };
    let (home, others): (Vec<_>, Vec<_>) = args.clusters.iter().partition(|cluster| cluster.kubeconfig.is_none());
    let others: String =
        others.iter().map(|cluster| format!("On {}:\n{}\n", cluster.name, policies(cluster))).collect();
    let place = home.first().map_or("the cluster that Tower will run in", |cluster| &cluster.name);
    let home: String = home.iter().map(|cluster| policies(cluster)).collect();
    let files: String = secrets.iter().map(|name| format!(" \\\n    --from-file {}", path(name))).collect();
    let (values, config, url) = (path(GATEWAY_VALUES), path(CONFIG), args.origin());
    format!(
        "The identity provider needs the redirect URI {url}/auth/callback.

{others}On {place}:
  kubectl create namespace {namespace}
  kubectl -n {namespace} create secret generic {RELEASE}{files}
{home}  helm upgrade --install {RELEASE} ./deploy/chart -n {namespace} -f {values} --set-file config={config} --wait
  kubectl -n {namespace} exec deploy/{RELEASE} -- tower doctor
"
    )
}

fn shell_word(text: &str) -> String {
    let plain = text.chars().all(|character| character.is_ascii_alphanumeric() || "/._-".contains(character));
    if plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
