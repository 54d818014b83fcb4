//! How far the policy `no-exec` keeps other people out of Flight pods.

use std::collections::BTreeMap;

use super::{
    Diagnosis,
    policies::{Installed, NO_EXEC},
    some_of,
};

fn find(installed: &[Installed]) -> Option<&Installed> {
    installed.iter().find(|policy| policy.name == NO_EXEC && policy.policy.is_some())
}

/// In which of the cluster's Flight namespaces exec is still let through. `None` where there is none to guard.
pub fn diagnose_modes(installed: &[Installed], flight_namespaces: &[&str]) -> Option<Diagnosis> {
    let policy = find(installed).filter(|_| !flight_namespaces.is_empty())?;
    // The chart of release 0.1.0 has no modes, and denies everywhere.
    let default = policy.value("defaultMode").unwrap_or_else(|| "deny".to_owned());
    let modes: BTreeMap<String, String> = policy.value("modeByNamespace").unwrap_or_default();
    let open: Vec<String> = (flight_namespaces.iter())
        .map(|&namespace| (namespace, modes.get(namespace).unwrap_or(&default)))
        .filter(|(_, mode)| *mode != "deny")
        .map(|(namespace, mode)| format!("{namespace} ({mode})"))
        .collect();
    Some(if open.is_empty() {
        Diagnosis::ok("Exec and attach are refused in every Flight namespace.")
    } else {
        Diagnosis::warning(
            format!("Exec and attach still give an unrecorded shell in {}.", some_of(&open)),
            "Set the chart's noExec to deny for each, once its team has moved to Tower.",
        )
    })
}

/// Whether `kubectl debug` is a way round Tower. `None` where there is no Flight namespace to guard.
pub fn diagnose_ephemeral_containers(installed: &[Installed], flight_namespaces: &[&str]) -> Option<Diagnosis> {
    let policy = find(installed).filter(|_| !flight_namespaces.is_empty())?;
    let open = "Anyone who may add an ephemeral container, as kubectl debug does, can run commands in a Flight pod, \
                unrecorded.";
    Some(match policy.value("denyEphemeralContainers") {
        Some(true) => Diagnosis::ok("Other people's ephemeral containers are refused wherever exec is."),
        Some(false) => Diagnosis::warning(open, "Set denyEphemeralContainers: true in the policies chart."),
        None => Diagnosis::warning(open, "Upgrade the policies chart, with denyEphemeralContainers: true."),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;
    use tower_rules::health::Level;

    fn no_exec(values: Value) -> [Installed; 1] {
        let variable = |(name, value): (&String, &Value)| json!({ "name": name, "expression": value.to_string() });
        let variables: Vec<_> = values.as_object().unwrap().iter().map(variable).collect();
        let policy = from_value(json!({ "spec": { "variables": variables } })).unwrap();
        [Installed { name: NO_EXEC, policy, binding: None }]
    }

    #[test]
    fn each_flight_namespace_that_lets_exec_through_is_named() {
        let rollout = no_exec(json!({ "defaultMode": "off", "modeByNamespace": { "a": "deny", "b": "audit" } }));
        assert_eq!(diagnose_modes(&rollout, &["a"]).unwrap().level, Level::Ok);
        let open = diagnose_modes(&rollout, &["a", "b", "c"]).unwrap();
        assert_eq!(open.level, Level::Warning);
        assert!(open.detail.contains("in b (audit)") && open.detail.ends_with("c (off)."), "{open:?}");
        assert_eq!(diagnose_modes(&rollout, &[]), None);
    }

    #[test]
    fn the_released_chart_denies_exec_and_needs_an_upgrade_for_ephemeral_containers() {
        let released = no_exec(json!({ "exemptUsers": [], "exemptGroups": [] }));
        assert_eq!(diagnose_modes(&released, &["a"]).unwrap().level, Level::Ok);
        assert!(diagnose_ephemeral_containers(&released, &["a"]).unwrap().fix.unwrap().starts_with("Upgrade"));
    }
}
