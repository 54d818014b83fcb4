//! A copy's name, labels and annotations, and what the app reads of them.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{DownwardAPIVolumeFile, PodSpec},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};

use super::{CopySettings, container::literal, grant, labels::is_towers};
use tower_rules::{names, session::Session};

type Map = BTreeMap<String, String>;

/// A running copy has the injected containers already, and a held one should have none.
const NO_INJECTION_LABELS: [(&str, &str); 3] = [
    ("sidecar.istio.io/inject", "false"),
    ("kuma.io/sidecar-injection", "disabled"),
    ("admission.datadoghq.com/enabled", "false"),
];
const NO_INJECTION_ANNOTATIONS: [(&str, &str); 9] = [
    ("sidecar.istio.io/inject", "false"),
    ("linkerd.io/inject", "disabled"),
    ("openservicemesh.io/sidecar-injection", "disabled"),
    ("consul.hashicorp.com/connect-inject", "false"),
    ("appmesh.k8s.aws/sidecarInjectorWebhook", "disabled"),
    ("vault.hashicorp.com/agent-inject", "false"),
    ("dapr.io/enabled", "false"),
    ("sidecar.opentelemetry.io/inject", "false"),
    ("dynatrace.com/inject", "false"),
];
/// OpenTelemetry's operator falls back to the namespace's annotation for each of these that a pod leaves out.
const INSTRUMENTATIONS: [&str; 8] = ["apache-httpd", "dotnet", "go", "java", "nginx", "nodejs", "python", "sdk"];
/// These keep Karpenter and the cluster autoscaler from removing the copy's node during the session.
const NO_DISRUPTION_ANNOTATIONS: [(&str, &str); 2] =
    [("karpenter.sh/do-not-disrupt", "true"), ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")];
/// Each tells a cloud's identity webhook which containers to leave alone, as a list with this separator.
pub const NO_CREDENTIAL_ANNOTATIONS: [(&str, &str); 2] =
    [("eks.amazonaws.com/skip-containers", ","), ("azure.workload.identity/skip-containers", ";")];

/// Prefixes of annotations that belong to that one pod: its addresses, its owners' bookkeeping, its metrics and backups.
const NOT_COPIED: [&str; 20] = [
    "argocd.argoproj.io/",
    "backup.velero.io/",
    "batch.kubernetes.io/",
    "cluster-autoscaler.kubernetes.io/",
    "cni.projectcalico.org/",
    "container.apparmor.security.beta.kubernetes.io/",
    "container.seccomp.security.alpha.kubernetes.io/",
    "controller.kubernetes.io/",
    "instrumentation.opentelemetry.io/",
    "k8s.ovn.org/",
    "k8s.v1.cni.cncf.io/network-status",
    "k8s.v1.cni.cncf.io/networks-status",
    "kubectl.kubernetes.io/",
    "kubernetes.io/config.",
    "ovn.kubernetes.io/",
    "post.hook.backup.velero.io/",
    "pre.hook.backup.velero.io/",
    "prometheus.io/",
    "seccomp.security.alpha.kubernetes.io/",
    "vpc.amazonaws.com/",
];
/// All that a held copy keeps. A mesh's annotations would redirect its traffic to a proxy that is not there.
pub const NETWORK_SETTINGS: [&str; 3] =
    ["k8s.v1.cni.cncf.io/networks", "kubernetes.io/ingress-bandwidth", "kubernetes.io/egress-bandwidth"];

/// A little under the API server's limit on all of an object's annotations.
const MAX_ANNOTATION_BYTES: usize = 250 * 1024;

fn owned((key, value): (&str, &str)) -> (String, String) {
    (key.to_owned(), value.to_owned())
}

/// The labels that every copy has, whatever its source's are.
pub fn towers_labels(id: &str, installation: &str, ttl_seconds: u32) -> Map {
    let fixed = NO_INJECTION_LABELS.into_iter().chain([(names::COPY_LABEL, "true")]).map(owned);
    fixed.chain(grant::labels(id, installation, ttl_seconds)).collect()
}

pub fn for_copy(source: &ObjectMeta, session: &Session, installation: &str, settings: &CopySettings) -> ObjectMeta {
    let mut labels = session.target.copy_labels.clone();
    labels.extend(towers_labels(&session.id, installation, session.ttl_seconds));
    labels.extend(settings.labels.clone());

    // These come first, so that the source's fill only the room that is left.
    let mut annotations = settings.annotations.clone();
    for (key, value) in source.annotations.iter().flatten() {
        let copied =
            !session.options.hold && !is_towers(key) && !NOT_COPIED.iter().any(|prefix| key.starts_with(prefix));
        if copied || NETWORK_SETTINGS.contains(&key.as_str()) {
            annotate(&mut annotations, key, value);
        }
    }
    let mut without_credentials = vec![names::container(&session.id)];
    without_credentials.extend(session.options.has_held_container().then(|| names::INSTALL_CONTAINER.to_owned()));
    annotations.extend(NO_INJECTION_ANNOTATIONS.into_iter().chain(NO_DISRUPTION_ANNOTATIONS).map(owned));
    annotations.extend(
        INSTRUMENTATIONS.map(|name| (format!("instrumentation.opentelemetry.io/inject-{name}"), "false".into())),
    );
    annotations.extend(settings.annotations.clone());
    for (key, separator) in NO_CREDENTIAL_ANNOTATIONS {
        // A container that the source kept from a credential must not get one in the copy.
        let listed = source.annotations.iter().chain([&settings.annotations]).filter_map(|all| all.get(key));
        let names: Vec<_> =
            listed.chain(&without_credentials).map(String::as_str).filter(|name| !name.is_empty()).collect();
        annotations.insert(key.to_owned(), names.join(separator));
    }
    annotations.insert(format!("{}source", names::KEY_PREFIX), session.target.name.clone());
    if session.options.process_access {
        annotations.insert(names::PROCESS_ACCESS_ANNOTATION.to_owned(), session.id.clone());
    }
    ObjectMeta {
        name: Some(names::copy(&session.target.name, &session.id)),
        namespace: Some(session.namespace.clone()),
        labels: Some(labels),
        annotations: Some(annotations),
        ..ObjectMeta::default()
    }
}

/// Adds the annotation if there is room, and says whether there was.
fn annotate(annotations: &mut Map, key: &str, value: &str) -> bool {
    let used: usize = annotations.iter().map(|(key, value)| key.len() + value.len()).sum();
    let fits = used + key.len() + value.len() <= MAX_ANNOTATION_BYTES;
    if fits {
        annotations.insert(key.to_owned(), value.to_owned());
    }
    fits
}

/// Makes the downward API give the source's labels and annotations, which the copy no longer has.
///
/// The name, UID and addresses stay the copy's own: two pods that claim one identity can corrupt an app's peers.
pub fn preserve_downward_values(source: &ObjectMeta, spec: &mut PodSpec, annotations: &mut Map) {
    let containers = spec.init_containers.iter_mut().flatten().chain(&mut spec.containers);
    let mut present = Vec::new();
    for container in containers {
        present.push(container.name.clone());
        for env in container.env.iter_mut().flatten() {
            let field = env.value_from.as_ref().and_then(|from| from.field_ref.as_ref());
            if let Some(value) = field.and_then(|field| value_of(source, &field.field_path)) {
                (env.value, env.value_from) = (Some(literal(&value)), None);
            }
        }
    }
    for files in downward_files(spec) {
        // The kubelet cannot fill the volume if it names a container that is not there.
        let container_of = |file: &DownwardAPIVolumeFile| file.resource_field_ref.as_ref()?.container_name.clone();
        files.retain(|file| container_of(file).is_none_or(|name| present.contains(&name)));
        for field in files.iter_mut().filter_map(|file| file.field_ref.as_mut()) {
            let key = format!("{}metadata-{}", names::KEY_PREFIX, annotations.len());
            if value_of(source, &field.field_path).is_some_and(|value| annotate(annotations, &key, &value)) {
                field.field_path = format!("metadata.annotations['{key}']");
            }
        }
    }
}

fn downward_files(spec: &mut PodSpec) -> impl Iterator<Item = &mut Vec<DownwardAPIVolumeFile>> {
    spec.volumes.iter_mut().flatten().flat_map(|volume| {
        let projections = volume.projected.iter_mut().flat_map(|projected| projected.sources.iter_mut().flatten());
        let projected = projections.filter_map(|source| source.downward_api.as_mut()?.items.as_mut());
        volume.downward_api.iter_mut().filter_map(|plain| plain.items.as_mut()).chain(projected)
    })
}

/// What the kubelet gives for a path into the labels or annotations. Absent for any other path.
fn value_of(source: &ObjectMeta, path: &str) -> Option<String> {
    let (map, subscript) = match path.strip_prefix("metadata.labels") {
        Some(subscript) => (&source.labels, subscript),
        None => (&source.annotations, path.strip_prefix("metadata.annotations")?),
    };
    if subscript.is_empty() {
        let lines =
            map.iter().flatten().map(|(key, value)| format!("{key}={}", serde_json::Value::from(value.as_str())));
        return Some(lines.collect::<Vec<_>>().join("\n"));
    }
    let key = subscript.strip_prefix("['")?.strip_suffix("']")?;
    Some(map.as_ref().and_then(|map| map.get(key)).cloned().unwrap_or_default())
}
