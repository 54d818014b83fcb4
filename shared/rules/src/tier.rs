//! Which environments need two people.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// No approval.
    Ground,
    /// Two people. The default, so that an omission is never the weaker choice.
    #[default]
    Flight,
}

impl Tier {
    /// A namespace's tier, from its cluster's tier and the values of its preview and tier labels.
    ///
    /// The admission policies repeat this in CEL, so the values are compared exactly.
    pub fn of_namespace(cluster: Tier, preview: Option<&str>, declared: Option<&str>) -> Tier {
        match (cluster, preview, declared) {
            (Tier::Flight, ..) => Tier::Flight,
            (Tier::Ground, Some("true"), _) | (Tier::Ground, _, Some("ground") | None) => Tier::Ground,
            (Tier::Ground, _, Some(_)) => Tier::Flight,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Tier::Ground => "ground",
            Tier::Flight => "flight",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Tier::Ground => "Ground",
            Tier::Flight => "Flight",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Tier::{self, Flight, Ground};

    #[test]
    fn the_first_match_decides() {
        for (cluster, preview, declared, tier) in [
            (Flight, Some("true"), Some("ground"), Flight),
            (Flight, None, None, Flight),
            (Ground, Some("true"), Some("flight"), Ground),
            (Ground, Some("True"), Some("flight"), Flight),
            (Ground, None, Some("ground"), Ground),
            (Ground, None, Some("Ground"), Flight),
            (Ground, None, Some(""), Flight),
            (Ground, None, None, Ground),
        ] {
            assert_eq!(Tier::of_namespace(cluster, preview, declared), tier, "{cluster:?} {preview:?} {declared:?}");
        }
    }
}
