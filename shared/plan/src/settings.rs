//! What an operator configures for copies: the table `[debug.copy]`.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde::Deserialize;
use tower_rules::{refusal::Refusal, request::check_name};

use super::{labels::is_towers, resources::Resource};

const MAX_ENTRIES: usize = 32;
const MAX_ANNOTATION_BYTES: usize = 1024;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CopySettings {
    /// The debug container's resources, where the namespace has room for them.
    pub cpu_request: Quantity,
    pub cpu_limit: Quantity,
    pub memory_request: Quantity,
    pub memory_limit: Quantity,
    /// Added to every copy, for instance to keep a webhook away from it.
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    /// Secrets in the app's namespace for pulling the debug image, besides the pod's own.
    pub image_pull_secrets: Vec<String>,
}

impl Default for CopySettings {
    fn default() -> Self {
        let [cpu_request, cpu_limit, memory_request, memory_limit] =
            ["50m", "1", "32Mi", "256Mi"].map(|text| Quantity(text.into()));
        let (labels, annotations, image_pull_secrets) = Default::default();
        Self { cpu_request, cpu_limit, memory_request, memory_limit, labels, annotations, image_pull_secrets }
    }
}

impl CopySettings {
    pub fn validate(&self) -> Result<(), Refusal> {
        for (resource, (request_key, request), (limit_key, limit)) in [
            (Resource::Cpu, ("cpu_request", &self.cpu_request), ("cpu_limit", &self.cpu_limit)),
            (Resource::Memory, ("memory_request", &self.memory_request), ("memory_limit", &self.memory_limit)),
        ] {
            let least = resource.least_limit();
            let limit = resource.amount(limit).filter(|&limit| limit >= least).ok_or_else(|| {
                Refusal::invalid(limit_key, format!("must be a quantity of at least {}", resource.quantity(least).0))
            })?;
            if !resource.amount(request).is_some_and(|request| (1..=limit).contains(&request)) {
                return Err(Refusal::invalid(
                    request_key,
                    format!("must be a quantity above 0 and at most {limit_key}"),
                ));
            }
        }
        let is_label = |value: &str| value.is_empty() || is_name(value);
        check_entries("labels", &self.labels, is_label, "a label's value")?;
        check_entries(
            "annotations",
            &self.annotations,
            |value| value.len() <= MAX_ANNOTATION_BYTES,
            "a value of at most 1024 bytes",
        )?;
        self.image_pull_secrets.iter().try_for_each(|name| check_name("image_pull_secrets", name))
    }
}

fn check_entries(
    field: &'static str,
    entries: &BTreeMap<String, String>,
    is_valid: impl Fn(&str) -> bool,
    valid: &str,
) -> Result<(), Refusal> {
    if entries.len() > MAX_ENTRIES {
        return Err(Refusal::invalid(field, format!("must have at most {MAX_ENTRIES} entries")));
    }
    for (key, value) in entries {
        let problem = match key {
            _ if !is_label_key(key) => format!("{key:?} is not a Kubernetes key"),
            _ if is_towers(key) => format!("{key} is Tower's own"),
            _ if !is_valid(value) => format!("{key} must have {valid}"),
            _ => continue,
        };
        return Err(Refusal::invalid(field, problem));
    }
    Ok(())
}

/// Whether it can be the key of a label or an annotation.
pub fn is_label_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').unwrap_or(("none", key));
    check_name("prefix", prefix).is_ok() && is_name(name)
}

/// Whether it can be a label's value, or a key after its prefix.
fn is_name(text: &str) -> bool {
    let letter = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(letter)
        && text.ends_with(letter)
        && text.chars().all(|c| letter(c) || "-_.".contains(c))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_wrong_setting_is_named() {
        let validate = |table| serde_json::from_value::<CopySettings>(table).unwrap().validate();
        assert_eq!(validate(json!({ "cpu_limit": "0.5", "labels": { "agent.example/inject": "false" } })), Ok(()));
        for (table, message) in [
            (json!({ "cpu_limit": "lots" }), "cpu_limit: must be a quantity of at least 10m"),
            (json!({ "memory_limit": "1Mi" }), "memory_limit: must be a quantity of at least 32Mi"),
            (json!({ "memory_request": "1Gi" }), "memory_request: must be a quantity above 0 and at most memory_limit"),
            (json!({ "labels": { "a b": "c" } }), "labels: \"a b\" is not a Kubernetes key"),
            (json!({ "labels": { "a": "b c" } }), "labels: a must have a label's value"),
            (
                json!({ "annotations": { "tower-breakglass/process-access": "x" } }),
                "annotations: tower-breakglass/process-access is",
            ),
            (json!({ "image_pull_secrets": ["../a"] }), "image_pull_secrets: must be 1 to 253"),
        ] {
            let refusal = validate(table).unwrap_err().to_string();
            assert!(refusal.starts_with(message), "{refusal}");
        }
    }
}
