//! Looking through the audit log from its newest entry back.

use serde::{Deserialize, Serialize};

use super::{Entry, Severity};
use crate::{
    history::{period, term},
    refusal::Refusal,
    time::Time,
};

/// The query of `GET /api/v1/audit/search`. An entry has to match all of it. An empty text is no filter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct AuditFilter {
    /// The start of the action, such as `refused` or `access.played`.
    pub action: Option<String>,
    /// This severity or a higher one.
    #[cfg_attr(feature = "openapi", param(inline))]
    pub severity: Option<Severity>,
    /// Part of the name or e-mail address of who acted, in any letter case.
    pub person: Option<String>,
    pub app: Option<String>,
    /// A session's id.
    pub session: Option<String>,
    /// On or before this day in UTC (2030-01-31), or this RFC 3339 time.
    pub to: Option<String>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<i64>,
}

/// A checked [`AuditFilter`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditSearch {
    pub action: Option<String>,
    pub severity: Severity,
    pub person: Option<String>,
    pub app: Option<String>,
    pub session: Option<String>,
    /// The first moment that is too late.
    pub until: Option<Time>,
    /// Only entries with a lower number are found.
    pub before: i64,
}

/// `GET /api/v1/audit/search`: newest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuditResults {
    pub entries: Vec<Entry>,
    /// Absent once the log's start is reached. One call looks only so far back, so a short page may have one too.
    pub next_cursor: Option<i64>,
}

impl AuditFilter {
    pub fn search(&self) -> Result<AuditSearch, Refusal> {
        if self.cursor.is_some_and(|cursor| cursor < 1) {
            return Err(Refusal::invalid("cursor", "must be the next_cursor of an earlier page"));
        }
        Ok(AuditSearch {
            action: term("action", &self.action)?.map(str::to_lowercase),
            severity: self.severity.unwrap_or(Severity::Info),
            person: term("person", &self.person)?.map(str::to_lowercase),
            app: term("app", &self.app)?.map(String::from),
            session: term("session", &self.session)?.map(str::to_lowercase),
            until: period("to", &self.to)?.map(|(_, end)| Time::from_millis(end)),
            before: self.cursor.unwrap_or(i64::MAX),
        })
    }
}

impl AuditSearch {
    pub fn matches(&self, entry: &Entry) -> bool {
        let acted = |part: &String| {
            let mut texts = entry.by.iter().flat_map(|by| by.email.iter().chain([&by.name]));
            texts.any(|text| text.to_lowercase().contains(part))
        };
        entry.severity >= self.severity
            && self.action.as_ref().is_none_or(|start| entry.action.starts_with(start))
            && self.person.as_ref().is_none_or(acted)
            && (self.app.is_none() || self.app == entry.app)
            && (self.session.is_none() || self.session == entry.session)
            && self.until.is_none_or(|until| entry.at < until)
    }
}
