//! Spells a volume's source and a copy's settings for the statement.
//!
//! `policies/rules/signed-approvals.yaml` spells the admitted pod in the same way, and compares the two.

use k8s_openapi::api::core::v1::{
    KeyToPath, NodeSelectorRequirement, Pod, PodSecurityContext, PodSpec, Volume, VolumeProjection,
};
use tower_statement::StatementVolume;

use crate::labels::is_towers;

/// Any source that has no spelling of its own. A live pod's UID fixes it, and a copy may not have it.
pub const OTHER_SOURCE: &str = "other";
/// Admission gives every pod these tolerations.
const DEFAULT_TOLERATIONS: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

pub fn volume(volume: &Volume) -> StatementVolume {
    let source = if let Some(secret) = &volume.secret {
        Some(with_keys("secret", text(&secret.secret_name), &secret.items))
    } else if let Some(map) = &volume.config_map {
        Some(with_keys("configmap", &map.name, &map.items))
    } else if let Some(claim) = &volume.persistent_volume_claim {
        Some(format!("claim:{}", claim.claim_name))
    } else if let Some(projected) = &volume.projected {
        let parts: Option<Vec<_>> = projected.sources.iter().flatten().map(projection).collect();
        parts.map(|parts| format!("projected:{}", parts.join(",")))
    } else if volume.empty_dir.is_some() {
        Some("empty".into())
    } else {
        volume.downward_api.as_ref().map(|_| "fields".into())
    };
    StatementVolume { name: volume.name.clone(), source: source.unwrap_or_else(|| OTHER_SOURCE.into()) }
}

fn projection(source: &VolumeProjection) -> Option<String> {
    (source.secret.as_ref().map(|secret| with_keys("secret", &secret.name, &secret.items)))
        .or_else(|| source.config_map.as_ref().map(|map| with_keys("configmap", &map.name, &map.items)))
        .or_else(|| source.downward_api.as_ref().map(|_| "fields".into()))
}

/// Such as `secret:db`, or `secret:db(user+host)` for a volume with only those keys.
fn with_keys(kind: &str, name: &str, items: &Option<Vec<KeyToPath>>) -> String {
    let keys: Vec<_> = items.iter().flatten().map(|item| item.key.as_str()).collect();
    if keys.is_empty() { format!("{kind}:{name}") } else { format!("{kind}:{name}({})", keys.join("+")) }
}

/// The settings that decide what a copy can reach, each as `name=value`.
pub fn copy(pod: &Pod) -> Vec<String> {
    let mut settings = Settings::default();
    settings.add("name", &pod.metadata.name);
    let labels = pod.metadata.labels.iter().flatten().filter(|(key, _)| !is_towers(key));
    settings.add("label", labels.map(|(key, value)| format!("{key}={value}")));
    if let Some(spec) = &pod.spec {
        settings.network(spec);
        settings.nodes(spec);
        spec.security_context.iter().for_each(|context| settings.security(context));
    }
    settings.0
}

#[derive(Default)]
struct Settings(Vec<String>);

impl Settings {
    fn add(&mut self, name: &str, values: impl IntoIterator<Item: std::fmt::Display>) {
        self.0.extend(values.into_iter().map(|value| format!("{name}={value}")));
    }

    fn network(&mut self, spec: &PodSpec) {
        self.add("hostname", &spec.hostname);
        self.add("dns-policy", [spec.dns_policy.as_deref().unwrap_or("ClusterFirst")]);
        if let Some(dns) = &spec.dns_config {
            self.add("dns-server", dns.nameservers.iter().flatten());
            self.add("dns-search", dns.searches.iter().flatten());
            self.add("dns-option", dns.options.iter().flatten().map(|one| joined([&one.name, &one.value])));
        }
        let aliases = spec.host_aliases.iter().flatten();
        self.add("host-alias", aliases.map(|one| format!("{} {}", one.ip, list(&one.hostnames, " "))));
    }

    fn nodes(&mut self, spec: &PodSpec) {
        self.add("node", &spec.node_name);
        self.add("runtime-class", &spec.runtime_class_name);
        self.add("host-users", spec.host_users);
        self.add("node-selector", spec.node_selector.iter().flatten().map(|(key, value)| format!("{key}={value}")));
        let affinity = spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref());
        let required = affinity.and_then(|nodes| nodes.required_during_scheduling_ignored_during_execution.as_ref());
        let terms = required.iter().flat_map(|required| &required.node_selector_terms);
        self.add(
            "node-affinity",
            terms.map(|term| format!("{}|{}", requirements(&term.match_expressions), requirements(&term.match_fields))),
        );
        let tolerations =
            spec.tolerations.iter().flatten().filter(|one| !DEFAULT_TOLERATIONS.contains(&text(&one.key)));
        self.add("toleration", tolerations.map(|one| joined([&one.key, &one.operator, &one.value, &one.effect])));
    }

    fn security(&mut self, context: &PodSecurityContext) {
        self.add("sysctl", context.sysctls.iter().flatten().map(|one| format!("{}={}", one.name, one.value)));
        self.add("fs-group", context.fs_group);
        self.add("group", context.supplemental_groups.iter().flatten());
        self.add("groups-policy", &context.supplemental_groups_policy);
        let selinux = context.se_linux_options.as_ref();
        self.add("selinux", selinux.map(|one| joined([&one.user, &one.role, &one.type_, &one.level])));
    }
}

fn requirements(all: &Option<Vec<NodeSelectorRequirement>>) -> String {
    let each = all.iter().flatten().map(|one| format!("{} {} {}", one.key, one.operator, list(&one.values, ",")));
    each.collect::<Vec<_>>().join(";")
}

fn text(value: &Option<String>) -> &str {
    value.as_deref().unwrap_or_default()
}

fn list(values: &Option<Vec<String>>, separator: &str) -> String {
    values.as_deref().unwrap_or_default().join(separator)
}

fn joined<const N: usize>(parts: [&Option<String>; N]) -> String {
    parts.map(text).join(":")
}
