//! Whether the installed admission policies are enforced, and agree with the gateway's config.

use std::collections::BTreeMap;

use k8s_openapi::api::admissionregistration::v1::{
    MatchResources, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
};
use serde::de::DeserializeOwned;

use super::{Diagnosis, some_of};
use tower_rules::tier::Tier;

/// The policies that the API server itself enforces.
pub const NAMES: [&str; 5] = [
    "tower-breakglass-rolebinding",
    DEBUG_CONTAINER,
    "tower-breakglass-pod-annotate",
    "tower-breakglass-pod-delete",
    NO_EXEC,
];
const DEBUG_CONTAINER: &str = "tower-breakglass-debug-container";
pub(super) const NO_EXEC: &str = "tower-breakglass-no-exec";
/// The one that only Kyverno can enforce.
pub const SIGNATURE: &str = "tower-breakglass-debug-image";

/// The names of a policy and its binding: as the chart renders them, then as Kyverno compiles them.
pub fn object_names(name: &str) -> [(String, String); 2] {
    [(name.into(), name.into()), (format!("vpol-{name}"), format!("vpol-{name}-binding"))]
}

/// What the cluster has under one of [`NAMES`].
#[derive(Clone, Debug)]
pub struct Installed {
    pub name: &'static str,
    pub policy: Option<ValidatingAdmissionPolicy>,
    pub binding: Option<ValidatingAdmissionPolicyBinding>,
}

/// What the gateway's config says of the same things.
pub struct Expected<'a> {
    pub identity: &'a str,
    pub tier: Tier,
    pub image: &'a str,
    /// The label keys, by their names in the chart's `labels`.
    pub labels: BTreeMap<String, String>,
}

impl Installed {
    /// The chart writes its values into each policy as variables whose CEL is also JSON.
    pub(super) fn value<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let variables = self.policy.as_ref()?.spec.as_ref()?.variables.as_ref()?;
        serde_json::from_str(&variables.iter().find(|variable| variable.name == name)?.expression).ok()
    }

    /// Why it would let a forbidden request through.
    fn fault(&self) -> Option<&'static str> {
        let Some((name, policy)) = self.policy.as_ref().and_then(|it| Some((&it.metadata.name, it.spec.as_ref()?)))
        else {
            return Some("is missing");
        };
        let binding = self.binding.as_ref().and_then(|binding| binding.spec.as_ref());
        let Some(binding) = binding.filter(|binding| binding.policy_name == *name) else {
            return Some("has no binding");
        };
        if !binding.validation_actions.iter().flatten().any(|action| action == "Deny") {
            Some("does not deny")
        } else if policy.failure_policy.as_deref() == Some("Ignore") {
            Some("fails open")
        } else if policy.match_constraints.iter().chain(&binding.match_resources).any(leaves_something_out)
            || binding.match_resources.iter().any(|matched| matched.resource_rules.iter().flatten().next().is_some())
        {
            Some("leaves some namespaces or objects out")
        } else {
            None
        }
    }

    /// The chart values that differ from the gateway's, each as it should be set.
    fn corrections(&self, expected: &Expected) -> Vec<String> {
        let mut corrections = Vec::new();
        if self.value::<String>("gateway").as_deref() != Some(expected.identity) {
            corrections.push(format!("gateway: {}", expected.identity));
        }
        if self.value("clusterTier") != Some(expected.tier) {
            corrections.push(format!("tier: {}", expected.tier.as_str()));
        }
        let labels: BTreeMap<String, String> = self.value("labelKeys").unwrap_or_default();
        let differing = expected.labels.iter().filter(|(name, key)| labels.get(*name) != Some(key));
        corrections.extend(differing.map(|(name, key)| format!("labels.{name}: {key}")));
        let images: Vec<String> = self.value("debugImages").unwrap_or_default();
        if self.name == DEBUG_CONTAINER && !images.iter().any(|image| image == expected.image) {
            corrections.push(format!("debugImages: [{}]", expected.image));
        }
        corrections
    }
}

fn leaves_something_out(matched: &MatchResources) -> bool {
    let selects = matched.namespace_selector.iter().chain(&matched.object_selector).any(|selector| {
        selector.match_labels.iter().flatten().next().is_some()
            || selector.match_expressions.iter().flatten().next().is_some()
    });
    selects || matched.exclude_resource_rules.iter().flatten().next().is_some()
}

/// Whether the chart has a signed namespace, and so a sixth policy: [`crate::SIGNED_POLICY`].
pub fn has_signed_namespaces(installed: &[Installed]) -> bool {
    installed.iter().any(|policy| policy.value("hasSignedNamespaces") == Some(true))
}

pub fn diagnose(installed: &[Installed], expected: &Expected) -> Diagnosis {
    let faults: Vec<String> = installed.iter().filter_map(|it| Some(format!("{} {}", it.name, it.fault()?))).collect();
    if !faults.is_empty() {
        return Diagnosis::failure(
            format!("{}.", some_of(&faults)),
            "Install the policies chart again. With engine=kyverno, each ValidatingPolicy's status says why it was \
             not compiled.",
        );
    }
    let mut corrections: Vec<String> = installed.iter().flat_map(|policy| policy.corrections(expected)).collect();
    corrections.sort();
    corrections.dedup();
    if corrections.is_empty() {
        return Diagnosis::ok("They are enforced, with this gateway's identity, tier, label keys and debug image.");
    }
    let values: Vec<&str> = corrections.iter().filter_map(|correction| correction.split(':').next()).collect();
    Diagnosis::failure(
        format!("The policies and the gateway's config disagree on {}.", values.join(", ")),
        format!("Correct the config, or upgrade the policies chart with {}.", corrections.join("; ")),
    )
}

/// `None` when `no-exec` is not installed, which [`diagnose`] reports.
pub fn diagnose_exemptions(installed: &[Installed]) -> Option<Diagnosis> {
    let policy = installed.iter().find(|policy| policy.name == NO_EXEC)?;
    let mut exempt = Vec::new();
    for (kind, variable) in [("user", "exemptUsers"), ("group", "exemptGroups")] {
        exempt.extend(policy.value::<Vec<String>>(variable)?.iter().map(|name| format!("{kind} {name}")));
        let scoped: BTreeMap<String, Vec<String>> = policy.value(&format!("{variable}ByNamespace")).unwrap_or_default();
        for (namespace, names) in scoped {
            exempt.extend(names.iter().map(|name| format!("{kind} {name} in {namespace}")));
        }
    }
    Some(if exempt.is_empty() {
        Diagnosis::ok("Nobody is exempt from the ban on exec and attach in Flight namespaces.")
    } else {
        Diagnosis::warning(
            format!("These can exec and attach in Flight namespaces, unrecorded: {}.", exempt.join(", ")),
            "Take any that no longer need it out of the chart's execExemptions.",
        )
    })
}

/// Whether the chart allows what requests can ask for beyond a plain session: the toolboxes, logs, and process access
/// in a copy. `None` when `debug-container` is not installed, which [`diagnose`] reports.
pub fn diagnose_features(installed: &[Installed], toolbox_images: &[&str]) -> Option<Diagnosis> {
    let policy = installed.iter().find(|policy| policy.name == DEBUG_CONTAINER)?;
    let approved: Vec<String> = policy.value("debugImages")?;
    let missing: Vec<String> =
        toolbox_images.iter().map(|&image| image.to_owned()).filter(|image| !approved.contains(image)).collect();
    let (mut details, mut fixes) = (Vec::new(), Vec::new());
    // The chart of release 0.1.0 has no such variable.
    let logs = policy.value::<bool>("logs");
    if logs.is_none() {
        details.push(
            "The policies chart is too old for logs, process access in a copy, quotas and disruption budgets."
                .to_owned(),
        );
        fixes.push("Upgrade the policies chart to this gateway's release.".to_owned());
    }
    if !missing.is_empty() {
        details.push(format!("No session can start with the toolbox image {}.", some_of(&missing)));
        fixes.push(format!("Add {} to the chart's debugImages.", missing.join(", ")));
    }
    Some(match (details.is_empty(), logs) {
        (false, _) => Diagnosis::warning(details.join(" "), fixes.join(" ")),
        (true, Some(true)) => Diagnosis::ok("The chart allows logs, process access in a copy and every toolbox."),
        (true, _) => Diagnosis::ok("The chart allows process access in a copy and every toolbox, and has logs off."),
    })
}

pub fn diagnose_signature(installed: bool) -> Diagnosis {
    Diagnosis::ok(if installed {
        "Kyverno has the policy that checks the debug image's signature."
    } else {
        "No signature policy is installed; the pinned digest alone guards the debug image."
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;
    use tower_rules::health::Level;

    fn expected() -> Expected<'static> {
        let labels = BTreeMap::from([("app".into(), "example/app".into())]);
        Expected { identity: "tower", tier: Tier::Flight, image: "debug@sha256:1", labels }
    }

    /// All five as the chart installs them, but for one change to `no-exec`.
    fn installed(pointer: &str, value: Value) -> Vec<Installed> {
        let one = |name: &'static str| {
            let variables = [
                ("gateway", json!("tower")),
                ("clusterTier", json!("flight")),
                ("labelKeys", json!({"app": "example/app"})),
                ("debugImages", json!(["debug@sha256:0", "debug@sha256:1"])),
                ("exemptUsers", json!([])),
                ("exemptGroups", json!([])),
                ("logs", json!(true)),
            ]
            .map(|(name, value)| json!({"name": name, "expression": value.to_string()}));
            let everything = json!({"namespaceSelector": {}, "objectSelector": {}});
            let mut both = json!({
                "policy": {
                    "metadata": {"name": name},
                    "spec": {"failurePolicy": "Fail", "matchConstraints": everything, "variables": variables},
                },
                "binding": {"spec": {"policyName": name, "validationActions": ["Deny"], "matchResources": everything}},
            });
            if let Some(place) = both.pointer_mut(pointer).filter(|_| name == NO_EXEC) {
                *place = value.clone();
            }
            Installed {
                name,
                policy: from_value(both["policy"].take()).unwrap(),
                binding: from_value(both["binding"].take()).unwrap(),
            }
        };
        NAMES.map(one).into()
    }

    fn intact() -> Vec<Installed> {
        installed("/nothing", Value::Null)
    }

    #[test]
    fn a_policy_that_would_not_refuse_is_a_failure() {
        assert_eq!(diagnose(&intact(), &expected()).level, Level::Ok);
        let narrowed = "leaves some namespaces or objects out";
        for (pointer, value, fault) in [
            ("/policy", Value::Null, "is missing"),
            ("/binding", Value::Null, "has no binding"),
            ("/binding/spec/policyName", json!("another"), "has no binding"),
            ("/binding/spec/validationActions", json!(["Warn", "Audit"]), "does not deny"),
            ("/policy/spec/failurePolicy", json!("Ignore"), "fails open"),
            ("/policy/spec/matchConstraints/objectSelector", json!({"matchLabels": {"a": "b"}}), narrowed),
            ("/binding/spec/matchResources", json!({"excludeResourceRules": [{}]}), narrowed),
            ("/binding/spec/matchResources", json!({"resourceRules": [{}]}), narrowed),
        ] {
            let diagnosis = diagnose(&installed(pointer, value), &expected());
            assert_eq!((diagnosis.level, diagnosis.detail), (Level::Failure, format!("{NO_EXEC} {fault}.")));
        }
    }

    #[test]
    fn each_disagreement_is_named_once_with_the_value_to_set() {
        let labels = BTreeMap::from([("app".into(), "app".into())]);
        let other = Expected { identity: "oidc:tower", tier: Tier::Ground, image: "debug@sha256:2", labels };
        let diagnosis = diagnose(&intact(), &other);
        assert!(diagnosis.detail.ends_with("disagree on debugImages, gateway, labels.app, tier."), "{diagnosis:?}");
        let values = "debugImages: [debug@sha256:2]; gateway: oidc:tower; labels.app: app; tier: ground.";
        assert!(diagnosis.fix.unwrap().ends_with(values));
    }

    #[test]
    fn a_toolbox_that_is_not_approved_and_a_chart_that_is_too_old_are_named() {
        assert_eq!(diagnose_features(&intact(), &["debug@sha256:0"]).unwrap().level, Level::Ok);
        let mut released = intact();
        released[1].policy.as_mut().unwrap().spec.as_mut().unwrap().variables.as_mut().unwrap().pop();
        assert_eq!(diagnose(&released, &expected()).level, Level::Ok);
        let diagnosis = diagnose_features(&released, &["jvm@sha256:3"]).unwrap();
        assert_eq!(diagnosis.level, Level::Warning);
        assert_eq!(
            diagnosis.detail,
            "The policies chart is too old for logs, process access in a copy, quotas and disruption budgets. No session can start with the \
             toolbox image jvm@sha256:3."
        );
        assert!(diagnosis.fix.unwrap().ends_with("Add jvm@sha256:3 to the chart's debugImages."));
    }

    #[test]
    fn exemptions_are_listed() {
        assert_eq!(diagnose_exemptions(&intact()).unwrap().level, Level::Ok);
        assert_eq!(diagnose_exemptions(&installed("/policy", Value::Null)), None);
        let exempt = installed("/policy/spec/variables/5/expression", json!(r#"["backup"]"#));
        let diagnosis = diagnose_exemptions(&exempt).unwrap();
        assert_eq!(diagnosis.level, Level::Warning);
        assert!(diagnosis.detail.ends_with("unrecorded: group backup."));
    }
}
