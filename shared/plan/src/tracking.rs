//! Argo CD's marks on the objects that it applies.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

/// The application that may manage this object. Only Argo CD can confirm it: Helm sets one of these labels too.
pub fn argo_application(kind: &str, object: &ObjectMeta) -> Option<String> {
    let own = format!("/{kind}:{}/{}", object.namespace.as_deref()?, object.name.as_deref()?);
    let tracking = object.annotations.as_ref().and_then(|all| all.get("argocd.argoproj.io/tracking-id"));
    // Controllers pass annotations on to what they make, so one counts only on the object that it names.
    let tracked = tracking.filter(|id| id.ends_with(&own)).and_then(|id| Some(id.split_once(':')?.0));
    let labelled = || {
        let keys = ["argocd.argoproj.io/instance", "app.kubernetes.io/instance"];
        keys.into_iter().find_map(|key| object.labels.as_ref()?.get(key)).map(String::as_str)
    };
    tracked.or_else(labelled).filter(|name| name.starts_with(char::is_alphanumeric)).map(str::to_owned)
}
