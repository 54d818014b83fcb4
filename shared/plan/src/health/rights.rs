//! What the gateway must, and must not, be able to do while no session runs.

use std::fmt;

use k8s_openapi::api::authorization::v1::{ResourceAttributes, ResourceRule};

use super::{Diagnosis, some_of};
use tower_rules::names::{self, RBAC_GROUP as RBAC};

const ADMISSION: &str = "admissionregistration.k8s.io";

/// One verb on one resource, in every namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Right {
    verb: &'static str,
    group: &'static str,
    /// With its subresource after a slash, as RBAC writes it.
    resource: &'static str,
    name: Option<&'static str>,
}

const fn right(verb: &'static str, group: &'static str, resource: &'static str) -> Right {
    Right { verb, group, resource, name: None }
}

const fn bind(role: &'static str) -> Right {
    Right { name: Some(role), ..right("bind", RBAC, "clusterroles") }
}

const ATTACH: Right = right("get", "", "pods/attach");
const READ_LOGS: Right = right("get", "", "pods/log");

pub const NEEDED: &[Right] = &[
    right("list", "", "namespaces"),
    right("watch", "", "namespaces"),
    right("get", "", "namespaces"),
    right("get", "", "pods"),
    right("list", "", "pods"),
    right("watch", "", "pods"),
    right("list", "", "services"),
    right("list", "", "persistentvolumeclaims"),
    right("list", "", "events"),
    right("list", "", "replicationcontrollers"),
    right("list", "apps", "deployments"),
    right("list", "apps", "replicasets"),
    right("list", "apps", "statefulsets"),
    right("list", "apps", "daemonsets"),
    right("list", "batch", "jobs"),
    right("list", "networking.k8s.io", "networkpolicies"),
    right("create", RBAC, "rolebindings"),
    right("get", RBAC, "rolebindings"),
    right("list", RBAC, "rolebindings"),
    right("watch", RBAC, "rolebindings"),
    right("delete", RBAC, "rolebindings"),
    bind(names::COPY_ROLE),
    bind(names::LIVE_ROLE),
];

/// No grant gives these, so they are wrong in any namespace at any time.
pub const NEVER: &[Right] = &[
    right("get", "", "secrets"),
    right("list", "", "secrets"),
    right("watch", "", "secrets"),
    right("get", "", "pods/exec"),
    right("create", "", "pods/exec"),
    right("create", "", "pods/portforward"),
    right("get", "", "nodes/proxy"),
    right("create", "", "serviceaccounts/token"),
    right("impersonate", "", "users"),
    right("impersonate", "", "serviceaccounts"),
    right("patch", "", "namespaces"),
    right("create", "apps", "deployments"),
    right("patch", "apps", "deployments"),
    right("create", "batch", "jobs"),
    right("patch", "batch", "cronjobs"),
    right("create", RBAC, "clusterrolebindings"),
    right("escalate", RBAC, "clusterroles"),
    bind("cluster-admin"),
    right("patch", ADMISSION, "validatingadmissionpolicies"),
    right("delete", ADMISSION, "validatingadmissionpolicybindings"),
];

/// A grant gives these in one namespace for a while. Held everywhere, they would not expire.
pub const ONLY_BY_GRANT: &[Right] = &[
    right("create", "", "pods"),
    right("patch", "", "pods"),
    right("delete", "", "pods"),
    right("patch", "", "pods/ephemeralcontainers"),
    ATTACH,
    right("create", "", "pods/attach"),
    READ_LOGS,
];

pub const OF_THE_REAPER: &[Right] = &[
    right("list", "", "pods"),
    right("delete", "", "pods"),
    right("list", RBAC, "rolebindings"),
    right("delete", RBAC, "rolebindings"),
];

pub const OF_KYVERNO: &[Right] = &[
    right("list", "", "pods"),
    right("watch", "", "pods"),
    right("delete", "", "pods"),
    right("list", RBAC, "rolebindings"),
    right("watch", RBAC, "rolebindings"),
    right("delete", RBAC, "rolebindings"),
];

impl Right {
    /// The question for an access review.
    pub fn attributes(&self) -> ResourceAttributes {
        let mut path = self.resource.split('/').map(String::from);
        ResourceAttributes {
            verb: Some(self.verb.into()),
            group: Some(self.group.into()),
            resource: path.next(),
            subresource: path.next(),
            name: self.name.map(String::from),
            ..ResourceAttributes::default()
        }
    }

    /// A rule that lists names gives an unnamed right too: one readable Secret is one too many.
    fn is_given_by(&self, rule: &ResourceRule) -> bool {
        let covers = |listed: &[String], wanted: &str| listed.iter().any(|item| item == "*" || item == wanted);
        let resources = rule.resources.as_deref().unwrap_or_default();
        let on_any_resource = self.resource.split_once('/').map(|(_, subresource)| format!("*/{subresource}"));
        let names = rule.resource_names.as_deref().unwrap_or_default();
        covers(&rule.verbs, self.verb)
            && covers(rule.api_groups.as_deref().unwrap_or_default(), self.group)
            && (covers(resources, self.resource) || on_any_resource.is_some_and(|wanted| resources.contains(&wanted)))
            && self.name.is_none_or(|name| names.is_empty() || names.iter().any(|listed| listed == name))
    }
}

impl fmt::Display for Right {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.verb, self.name.unwrap_or(self.resource))
    }
}

pub(super) fn listed(rights: &[Right]) -> String {
    some_of(&rights.iter().map(Right::to_string).collect::<Vec<_>>())
}

pub fn diagnose_missing(missing: &[Right]) -> Diagnosis {
    if missing.is_empty() {
        return Diagnosis::ok("Tower has the standing rights that sessions need.");
    }
    Diagnosis::failure(
        format!("Tower cannot {}.", listed(missing)),
        "Install the policies chart with this gateway's identity as gateway.user or gateway.serviceAccount.",
    )
}

/// `everywhere` are the forbidden rights held across the cluster; `by_namespace`, the rules that apply in some.
pub fn diagnose_excess(everywhere: &[Right], by_namespace: &[(String, Vec<ResourceRule>)]) -> Diagnosis {
    let local = by_namespace.iter().flat_map(|(namespace, rules)| {
        let held = |right: &&Right| !everywhere.contains(right) && rules.iter().any(|rule| right.is_given_by(rule));
        // Every grant gives attach, so logs without it come from some other binding.
        let standing_logs = Some(&READ_LOGS).filter(|_| !rules.iter().any(|rule| ATTACH.is_given_by(rule)));
        NEVER.iter().chain(standing_logs).filter(held).map(move |right| format!("{right} in {namespace}"))
    });
    let excess: Vec<String> = everywhere.iter().map(Right::to_string).chain(local).collect();
    if excess.is_empty() {
        return Diagnosis::ok(format!(
            "Tower cannot read Secrets or exec (app namespaces checked: {}), and has no standing right to read logs \
             or change pods.",
            by_namespace.len()
        ));
    }
    Diagnosis::failure(
        format!("Tower can {}, which it must not.", some_of(&excess)),
        "Give the gateway an identity of its own, and remove every binding of it or its groups but the chart's.",
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;
    use tower_rules::health::Level;

    fn excess_in_shop(everywhere: &[Right], rule: Value) -> Diagnosis {
        diagnose_excess(everywhere, &[("shop".into(), vec![from_value(rule).unwrap()])])
    }

    #[test]
    fn a_live_grant_and_the_standing_bind_are_no_excess() {
        for rule in [
            json!({"verbs": ["patch", "delete", "get"], "apiGroups": [""], "resources": ["pods", "pods/attach"]}),
            json!({"verbs": ["get"], "apiGroups": [""], "resources": ["pods/attach", "pods/log"]}),
            json!({"verbs": ["bind"], "apiGroups": [RBAC], "resources": ["clusterroles"], "resourceNames": ["x"]}),
            json!({"verbs": ["get"], "apiGroups": ["vault.example"], "resources": ["secrets"]}),
        ] {
            assert_eq!(excess_in_shop(&[], rule).level, Level::Ok);
        }
    }

    #[test]
    fn a_right_in_one_namespace_is_found_behind_wildcards_and_names() {
        for (rule, held) in [
            (
                json!({"verbs": ["get"], "apiGroups": [""], "resources": ["secrets"], "resourceNames": ["db"]}),
                "get secrets",
            ),
            (json!({"verbs": ["*"], "apiGroups": ["*"], "resources": ["*/log"]}), "get pods/log"),
            (json!({"verbs": ["bind"], "apiGroups": [RBAC], "resources": ["*"]}), "bind cluster-admin"),
        ] {
            assert_eq!(excess_in_shop(&[], rule).detail, format!("Tower can {held} in shop, which it must not."));
        }
    }

    #[test]
    fn a_right_held_everywhere_is_named_once() {
        let rule = json!({"verbs": ["get"], "apiGroups": [""], "resources": ["secrets"]});
        assert_eq!(excess_in_shop(&NEVER[..1], rule).detail, "Tower can get secrets, which it must not.");
    }

    #[test]
    fn a_subresource_is_asked_for_apart() {
        let asked = right("get", "", "pods/log").attributes();
        assert_eq!((asked.resource.as_deref(), asked.subresource.as_deref()), (Some("pods"), Some("log")));
    }
}
