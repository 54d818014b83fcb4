//! Single rights that the config gives to a group, over some apps or all, by tier. They only ever add to what a
//! person's teams and roles allow.

mod explanation;
#[cfg(test)]
mod tests;

pub use explanation::{Explanation, Memberships, Source};
use serde::{Deserialize, Serialize};

use crate::{person::Actor, refusal::Refusal, tier::Tier};

/// Stands for every app in the config.
const ALL_APPS: &str = "*";
const MAX_RULE_APPS: usize = 1000;
/// An app's name is a label's value.
const MAX_APP_CHARS: usize = 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Right {
    Request,
    Approve,
    BreakGlass,
    Review,
    PlaySensitive,
}

impl Right {
    pub const ALL: [Self; 5] = [Self::Request, Self::Approve, Self::BreakGlass, Self::Review, Self::PlaySensitive];

    /// Completes "You may".
    pub fn verb(self) -> &'static str {
        match self {
            Self::Request => "request access",
            Self::Approve => "approve requests",
            Self::BreakGlass => "break the glass",
            Self::Review => "review sessions",
            Self::PlaySensitive => "play sensitive recordings",
        }
    }

    /// Whether it is a right over other people's sessions, so that its holder has to see their records.
    pub fn shows_sessions(self) -> bool {
        matches!(self, Self::Approve | Self::Review | Self::PlaySensitive)
    }

    /// Whether its holder has to see an app's pods, to choose one or to judge the choice.
    pub fn shows_pods(self) -> bool {
        matches!(self, Self::Request | Self::Approve | Self::BreakGlass)
    }
}

/// One `[[rights]]` table of the config.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub groups: Vec<String>,
    pub may: Vec<Right>,
    /// Has no default, so that leaving it out never gives a right over everything.
    pub apps: Vec<String>,
    #[serde(default = "both_tiers")]
    pub tiers: Vec<Tier>,
}

fn both_tiers() -> Vec<Tier> {
    vec![Tier::Ground, Tier::Flight]
}

impl Rule {
    /// Refuses a rule that would give nothing, since that is always a mistake.
    pub fn validate(&self) -> Result<(), Refusal> {
        let lengths = [
            ("groups", self.groups.len()),
            ("may", self.may.len()),
            ("apps", self.apps.len()),
            ("tiers", self.tiers.len()),
        ];
        if let Some((field, _)) = lengths.into_iter().find(|(_, length)| *length == 0) {
            return Err(Refusal::invalid(field, "list at least one"));
        }
        if self.groups.iter().any(|group| group.trim().is_empty()) {
            return Err(Refusal::invalid("groups", "a group's name is empty"));
        }
        if self.apps.len() > MAX_RULE_APPS {
            return Err(Refusal::invalid("apps", format!("list at most {MAX_RULE_APPS}")));
        }
        if let Some(app) = self.apps.iter().find(|app| !is_app_name(app)).filter(|_| self.apps != [ALL_APPS]) {
            let problem =
                format!("`{app}` is not an app's name; list whole names, or \"{ALL_APPS}\" alone for every app");
            return Err(Refusal::invalid("apps", problem));
        }
        if self.may.contains(&Right::BreakGlass) && !self.tiers.contains(&Tier::Flight) {
            return Err(Refusal::invalid("tiers", "the glass is broken on Flight only"));
        }
        Ok(())
    }

    /// What it gives to someone in these groups.
    pub fn held_by(&self, groups: &[String]) -> Vec<GroupRight> {
        let Some(group) = self.groups.iter().find(|group| groups.contains(group)) else { return Vec::new() };
        let apps = (self.apps != [ALL_APPS]).then(|| self.apps.clone());
        let tier = self.tiers.first().copied().filter(|first| self.tiers.iter().all(|tier| tier == first));
        self.may.iter().map(|&right| GroupRight { group: group.clone(), right, apps: apps.clone(), tier }).collect()
    }
}

fn is_app_name(name: &str) -> bool {
    (1..=MAX_APP_CHARS).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// A right that a person has through one of their groups.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GroupRight {
    pub group: String,
    pub right: Right,
    /// Absent for every app.
    pub apps: Option<Vec<String>>,
    /// Absent for both tiers.
    pub tier: Option<Tier>,
}

impl GroupRight {
    pub fn covers(&self, app: &str, tier: Tier) -> bool {
        self.apps.as_ref().is_none_or(|apps| apps.iter().any(|listed| listed == app))
            && self.tier.is_none_or(|own| own == tier)
    }

    /// Each app that it names, or one `None` for every app.
    pub fn each_app(&self) -> Vec<Option<&str>> {
        self.apps.as_ref().map_or_else(|| vec![None], |apps| apps.iter().map(|app| Some(app.as_str())).collect())
    }
}

/// Those whose groups have a right over one app on one tier.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holders {
    pub right: Right,
    pub app: String,
    pub tier: Tier,
}

impl Holders {
    pub fn include(&self, actor: &Actor) -> bool {
        actor.rights.iter().any(|held| held.right == self.right && held.covers(&self.app, self.tier))
    }
}
