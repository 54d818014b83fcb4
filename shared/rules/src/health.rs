//! The doctor's report, and the judgement behind its findings. The gateway only gathers the facts.

pub mod argocd;
pub mod credential;
pub mod sealing;
pub mod sign_in;
pub mod signed;

use std::{cmp::Reverse, collections::HashMap, fmt};

use serde::{Deserialize, Serialize};

use crate::{access, person::Actor, time::Time};

/// `GET /api/v1/health`, and what `tower doctor` prints.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = HealthReport))]
pub struct Report {
    pub checked_at: Time,
    /// False when the reader may see only which checks passed: then no finding has a detail or a fix.
    pub whole: bool,
    /// Those of one area are next to each other. The worst area comes first, and in it the worst finding.
    pub findings: Vec<Finding>,
}

impl Report {
    /// The worst level among the findings.
    pub fn level(&self) -> Level {
        self.findings.iter().map(|finding| finding.level).max().unwrap_or(Level::Ok)
    }

    pub fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }

    /// Sorts the findings so that a reader meets the failures first. Equal ones keep their order.
    #[must_use]
    pub fn worst_first(mut self) -> Self {
        let mut areas: HashMap<String, (Level, usize)> = HashMap::new();
        for (index, finding) in self.findings.iter().enumerate() {
            let (worst, _) = areas.entry(finding.area.clone()).or_insert((finding.level, index));
            *worst = finding.level.max(*worst);
        }
        self.findings.sort_by_key(|finding| {
            let (worst, first_index) = areas[&finding.area];
            (Reverse(worst), first_index, Reverse(finding.level))
        });
        self
    }

    /// The details name identities, exemptions and gaps in the guard, so only admins and auditors get them.
    #[must_use]
    pub fn seen_by(mut self, actor: &Actor) -> Self {
        if !access::sees_everything(actor) {
            self.whole = false;
            for finding in &mut self.findings {
                finding.detail.clear();
                finding.fix = None;
            }
        }
        self
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for area in self.findings.chunk_by(|one, next| one.area == next.area) {
            writeln!(out, "{}", area[0].area)?;
            for finding in area {
                writeln!(out, "  {:<8} {}: {}", finding.level.as_str(), finding.check, finding.detail)?;
                if let Some(fix) = &finding.fix {
                    writeln!(out, "  {:<8} Fix: {fix}", "")?;
                }
            }
            writeln!(out)?;
        }
        let [ok, warnings, failures] = [Level::Ok, Level::Warning, Level::Failure].map(|level| self.count(level));
        write!(out, "ok: {ok}, warnings: {warnings}, failures: {failures}")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Finding {
    /// Sign-in, a cluster, the recordings, the database, the catalog or the notification channels.
    pub area: String,
    pub check: String,
    pub level: Level,
    pub detail: String,
    /// Every warning and every failure has one.
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = HealthLevel))]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Ok,
    /// Sessions work and are guarded, but someone should look.
    Warning,
    /// Sessions cannot start, or a guard is missing.
    Failure,
}

impl Level {
    pub fn as_str(self) -> &'static str {
        match self {
            Level::Ok => "ok",
            Level::Warning => "warning",
            Level::Failure => "failure",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Level::Ok => "OK",
            Level::Warning => "Warning",
            Level::Failure => "Failure",
        }
    }
}

/// How one check came out. The constructors are why nothing is reported without its fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    pub level: Level,
    pub detail: String,
    pub fix: Option<String>,
}

impl Diagnosis {
    pub fn ok(detail: impl Into<String>) -> Self {
        Self { level: Level::Ok, detail: detail.into(), fix: None }
    }

    pub fn warning(detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Warning, detail: detail.into(), fix: Some(fix.into()) }
    }

    pub fn failure(detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Failure, detail: detail.into(), fix: Some(fix.into()) }
    }

    pub fn of(self, area: &str, check: &str) -> Finding {
        Finding { area: area.into(), check: check.into(), level: self.level, detail: self.detail, fix: self.fix }
    }
}

/// The first few items of a list that may be long, for a sentence.
pub fn some_of(items: &[String]) -> String {
    const SHOWN: usize = 8;
    match items.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// Another service's words, as one short line for a sentence.
fn quoted(words: &str) -> String {
    const SHOWN_CHARS: usize = 200;
    let line = words.trim().chars().map(|character| if character.is_control() { ' ' } else { character });
    line.take(SHOWN_CHARS).collect::<String>().trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::person;

    fn report() -> Report {
        let findings = vec![
            Diagnosis::ok("Tower is tower.").of("Cluster dev", "Identity"),
            Diagnosis::warning("velero is exempt.", "Remove it.").of("Cluster dev", "Exec exemptions"),
            Diagnosis::failure("No lock.", "Lock it.").of("Store", "Object lock"),
        ];
        Report { checked_at: Time::default(), whole: true, findings }
    }

    #[test]
    fn only_admins_and_auditors_get_details() {
        let actor = |admin, auditor| Actor {
            person: person("someone"),
            teams: vec!["shop-team".into()],
            admin,
            fallback_reviewer: true,
            auditor,
            rights: Vec::new(),
        };
        assert_eq!(report().seen_by(&actor(true, false)), report());
        assert_eq!(report().seen_by(&actor(false, true)), report());
        let summary = report().seen_by(&actor(false, false));
        assert_eq!((summary.whole, summary.level(), summary.findings.len()), (false, Level::Failure, 3));
        assert!(summary.findings.iter().all(|finding| finding.detail.is_empty() && finding.fix.is_none()));
    }

    #[test]
    fn the_text_groups_findings_by_area() {
        let expected = "\
Cluster dev
  ok       Identity: Tower is tower.
  warning  Exec exemptions: velero is exempt.
           Fix: Remove it.

Store
  failure  Object lock: No lock.
           Fix: Lock it.

ok: 1, warnings: 1, failures: 1";
        assert_eq!(report().to_string(), expected);
    }

    #[test]
    fn what_fails_comes_first_and_each_area_stays_together() {
        let mut report = report();
        report.findings.insert(0, Diagnosis::ok("").of("Sign-in", "Identity provider"));
        report.findings.insert(1, Diagnosis::ok("").of("Store", "Bucket"));
        let checks: Vec<_> = report.worst_first().findings.into_iter().map(|finding| finding.check).collect();
        assert_eq!(checks, ["Object lock", "Bucket", "Exec exemptions", "Identity", "Identity provider"]);
    }

    #[test]
    fn a_long_list_is_cut_and_counted() {
        let numbers = |count| (1..=count).map(|number: u8| number.to_string()).collect::<Vec<_>>();
        assert_eq!(some_of(&numbers(8)), "1, 2, 3, 4, 5, 6, 7, 8");
        assert_eq!(some_of(&numbers(10)), "1, 2, 3, 4, 5, 6, 7, 8 and 2 more");
    }
}
