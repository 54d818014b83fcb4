//! Which objects the backstop removes, and when.

use k8s_openapi::{api::rbac::v1::RoleBinding, apimachinery::pkg::apis::meta::v1::ObjectMeta};

use tower_rules::{names, time::Time};

/// Seconds in a TTL label, in the one form that the policies admit: up to four digits, then `s`, `m` or `h`.
fn parse(label: &str) -> Option<u32> {
    let (digits, unit) = label.split_at_checked(label.len().checked_sub(1)?)?;
    if digits.len() > 4 || digits.starts_with('0') || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let unit = match unit {
        "s" => 1,
        "m" => 60,
        "h" => 3600,
        _ => return None,
    };
    Some(digits.parse::<u32>().ok()? * unit)
}

/// When a grant's time is up. `None` for any other binding, whatever TTL it has.
pub fn grant_expiry(binding: &RoleBinding) -> Option<Time> {
    let role = &binding.role_ref;
    let is_grant = binding.metadata.name.as_deref()?.starts_with(names::GRANT_PREFIX)
        && role.kind == "ClusterRole"
        && [names::COPY_ROLE, names::LIVE_ROLE, names::SIGNED_ROLE].contains(&role.name.as_str());
    is_grant.then(|| expiry(&binding.metadata)).flatten()
}

/// When a copy's time is up. `None` for any other pod, whatever TTL it has.
pub fn copy_expiry(pod: &ObjectMeta) -> Option<Time> {
    (label(pod, names::COPY_LABEL) == Some("true")).then(|| expiry(pod)).flatten()
}

/// A TTL that is missing or malformed got past the policies. It counts as the longest that they allow, so that a
/// running session is not cut short and nothing lives for ever.
fn expiry(object: &ObjectMeta) -> Option<Time> {
    let seconds = label(object, names::TTL_LABEL).and_then(parse).map_or(LONGEST, |seconds| seconds.min(LONGEST));
    Some(Time::from_millis(object.creation_timestamp.as_ref()?.0.as_millisecond()).plus_seconds(seconds))
}

const LONGEST: u32 = 75 * 60;

fn label<'a>(object: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    object.labels.as_ref()?.get(key).map(String::as_str)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, from_value, json};

    use super::*;
    use tower_rules::fixtures::seeded;

    fn metadata(name: &str, labels: Value) -> Value {
        json!({"name": name, "labels": labels, "creationTimestamp": "1970-01-01T00:00:10Z"})
    }

    fn binding_expiry(name: &str, kind: &str, role: &str, ttl: &str) -> Option<i64> {
        let binding = json!({
            "metadata": metadata(name, json!({names::TTL_LABEL: ttl})),
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
        });
        grant_expiry(&from_value(binding).unwrap()).map(|time| time.millis() / 1000)
    }

    #[test]
    fn only_the_admitted_form_parses() {
        assert_eq!(["5s", "75m", "1h"].map(parse), [Some(5), Some(4500), Some(3600)]);
        for label in ["", "m", "0m", "05m", "+5m", "-5m", "5", "1d", "1h15m", "1.5h", "10000s", "5é", "2030-01-31"] {
            assert_eq!(parse(label), None, "{label}");
        }
    }

    #[test]
    fn only_a_grant_expires_among_bindings() {
        let grant = "tower-breakglass-abc";
        assert_eq!(binding_expiry(grant, "ClusterRole", names::LIVE_ROLE, "1m"), Some(70));
        assert_eq!(binding_expiry("deployers", "ClusterRole", names::LIVE_ROLE, "1m"), None);
        assert_eq!(binding_expiry(grant, "ClusterRole", "view", "1m"), None);
        assert_eq!(binding_expiry(grant, "Role", names::LIVE_ROLE, "1m"), None);
    }

    #[test]
    fn a_bad_or_overlong_ttl_counts_as_the_longest() {
        for ttl in ["soon", "9h"] {
            assert_eq!(binding_expiry("tower-breakglass-abc", "ClusterRole", names::COPY_ROLE, ttl), Some(4510));
        }
    }

    #[test]
    fn only_a_copy_expires_among_pods() {
        let expiry = |labels| copy_expiry(&from_value(metadata("api", labels)).unwrap());
        assert_eq!(expiry(json!({names::TTL_LABEL: "5s", names::COPY_LABEL: "true"})), Some(Time::from_millis(15_000)));
        assert_eq!(expiry(json!({names::TTL_LABEL: "5s", names::COPY_LABEL: "false"})), None);
        assert_eq!(expiry(json!({names::TTL_LABEL: "5s"})), None);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_written_ttl_reads_back(count in 1..10_000u32) {
            prop_assert_eq!(parse(&format!("{count}s")), Some(count));
            prop_assert_eq!(parse(&format!("{count}m")), Some(count * 60));
        }

        #[test]
        fn any_text_is_refused_or_positive(label in "[0-9smhé+.-]{0,7}") {
            prop_assert_ne!(parse(&label), Some(0));
        }
    }
}
