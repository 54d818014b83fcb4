//! Backstage's entity references: `[kind:][namespace/]name`, in any letter case.

use std::fmt;

pub const DEFAULT_NAMESPACE: &str = "default";

/// A reference in its full, lower-case form.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityRef {
    kind: String,
    namespace: String,
    name: String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an entity reference such as payments, ops/payments or group:ops/payments")]
pub struct BadReference(String);

impl EntityRef {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Result<Self, BadReference> {
        let is_separator = |c: char| c == ':' || c == '/' || c.is_whitespace() || c.is_control();
        if [kind, namespace, name].iter().any(|part| part.is_empty() || part.contains(is_separator)) {
            return Err(BadReference(format!("{kind}:{namespace}/{name}")));
        }
        Ok(Self { kind: kind.to_lowercase(), namespace: namespace.to_lowercase(), name: name.to_lowercase() })
    }

    /// Parts that `text` leaves out come from the field it stands in (`kind`) and from its entity (`namespace`).
    pub fn parse(text: &str, kind: &str, namespace: &str) -> Result<Self, BadReference> {
        let (kind, rest) = text.trim().split_once(':').unwrap_or((kind, text.trim()));
        let (namespace, name) = rest.split_once('/').unwrap_or((namespace, rest));
        Self::new(kind, namespace, name).map_err(|_| BadReference(text.into()))
    }

    /// The entity that a team's name stands for. The inverse of [`Self::team`].
    pub fn of_team(team: &str) -> Result<Self, BadReference> {
        Self::parse(team, "group", DEFAULT_NAMESPACE)
    }

    /// The name of this owner as a team: its shortest reference. `payments` and `ops/payments` are different teams.
    pub fn team(&self) -> String {
        let kind = if self.kind == "group" { String::new() } else { format!("{}:", self.kind) };
        match self.namespace.as_str() {
            DEFAULT_NAMESPACE => format!("{kind}{}", self.name),
            namespace => format!("{kind}{namespace}/{}", self.name),
        }
    }

    pub fn kind(&self) -> &str {
        &self.kind
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for EntityRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}/{}", self.kind, self.namespace, self.name)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn missing_parts_come_from_the_field_and_the_referring_entity() {
        for (text, full) in [
            ("payments", "group:retail/payments"),
            ("group:payments", "group:retail/payments"),
            ("ops/payments", "group:ops/payments"),
            (" Group:Default/Payments ", "group:default/payments"),
            ("user:ana", "user:retail/ana"),
        ] {
            assert_eq!(EntityRef::parse(text, "group", "retail").unwrap().to_string(), full);
        }
    }

    #[test]
    fn malformed_references_are_refused_by_name() {
        for text in ["", ":a", "group:", "/a", "a/", "a/b/c", "a:b:c", "ops/user:a", "two words"] {
            assert_eq!(EntityRef::parse(text, "group", "default"), Err(BadReference(text.into())));
        }
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]

        #[test]
        fn a_team_name_stands_for_exactly_one_entity(
            kind in "group|user|Group",
            namespace in "default|Default|[a-z]{1,4}",
            name in "[A-Za-z0-9._-]{1,8}",
        ) {
            let entity = EntityRef::new(&kind, &namespace, &name).unwrap();
            prop_assert_eq!(EntityRef::of_team(&entity.team()).unwrap(), entity);
        }
    }
}
