//! What a search of the history asks for, and what a person may find.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{
    Condition, Phrase, ReviewState,
    condition::{playable, within},
};
use crate::{
    access::Scope,
    person::Actor,
    refusal::Refusal,
    session::{Session, State},
    tier::Tier,
    time::Time,
};

pub const MAX_PAGE_SESSIONS: u32 = 200;
const DEFAULT_PAGE_SESSIONS: u32 = 50;
/// Counting costs as much as there is to count, so it stops here unless the caller asks for more.
const COUNTED_SESSIONS: u32 = 1000;
/// In a search of commands each alternative repeats who may play what, so more than this many are made one.
const FEW_ALTERNATIVES: usize = 16;
const MAX_TERM_CHARS: usize = 320;
const DAY_MILLIS: i64 = 24 * 60 * 60 * 1000;

/// The query of `GET /api/v1/sessions`. A session has to match all of it. An empty text is no filter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct Filter {
    pub app: Option<String>,
    pub cluster: Option<String>,
    /// Part of the requester's name or e-mail address, in any letter case.
    pub person: Option<String>,
    /// Part of the approver's name or e-mail address, in any letter case.
    pub approver: Option<String>,
    /// Text in a command or a program, from the start of a word. Only recordings that the caller may play are searched.
    pub command: Option<String>,
    #[cfg_attr(feature = "openapi", param(inline))]
    pub review: Option<ReviewFilter>,
    pub tier: Option<Tier>,
    pub state: Option<State>,
    /// Requested on or after this day in UTC (2030-01-31), or this RFC 3339 time.
    pub from: Option<String>,
    /// Requested on or before this day in UTC, or this RFC 3339 time.
    pub to: Option<String>,
    pub glass_broken: Option<bool>,
    /// Whether the review is still open after its reminder.
    pub overdue: Option<bool>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
    /// Sessions on a page: 1 to 200, and 50 by default.
    pub limit: Option<u32>,
    /// Counts past 1,000 for the total.
    pub count_all: Option<bool>,
    /// For the export only.
    #[cfg_attr(feature = "openapi", param(inline))]
    pub format: Option<super::Format>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ReviewFilter {
    /// Ended without a review so far, whether one is due or not.
    Unreviewed,
    Due,
    Reviewed,
    Justified,
    Unjustified,
}

impl ReviewFilter {
    /// A session passes if it meets one of these.
    fn conditions(self) -> Vec<Condition> {
        let [justified, unjustified] = [ReviewState::Justified, ReviewState::Unjustified].map(Condition::Review);
        match self {
            Self::Unreviewed => vec![Condition::Review(ReviewState::Unreviewed)],
            Self::Due => vec![Condition::ReviewDue],
            Self::Reviewed => vec![justified, unjustified],
            Self::Justified => vec![justified],
            Self::Unjustified => vec![unjustified],
        }
    }
}

/// A checked filter, narrowed to what one person may see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Search {
    /// A session is found if it meets every condition of one of these. Each can be read in order from an index, which
    /// a single expression with OR in it cannot.
    pub alternatives: Vec<Vec<Condition>>,
    pub from: Time,
    /// Only sessions that sort before this are found.
    pub before: Cursor,
    /// What `before` is on the first page.
    pub end: Cursor,
    pub limit: u32,
    /// Where the count for the total stops.
    pub count_limit: u32,
}

/// A place in the order of the history. Sessions that arrive meanwhile don't move it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    pub requested_at: Time,
    pub id: String,
}

impl Filter {
    pub fn search(&self, actor: &Actor) -> Result<Search, Refusal> {
        let limit = self.limit.unwrap_or(DEFAULT_PAGE_SESSIONS);
        if !(1..=MAX_PAGE_SESSIONS).contains(&limit) {
            return Err(Refusal::invalid("limit", format!("must be 1 to {MAX_PAGE_SESSIONS}")));
        }
        let from = period("from", &self.from)?.map_or(0, |(start, _)| start);
        let end = period("to", &self.to)?.map_or(i64::MAX, |(_, end)| end);
        if from > 0 && from >= end {
            return Err(Refusal::invalid("to", "must not be before from"));
        }
        let end = Cursor { requested_at: Time::from_millis(end), id: String::new() };
        let cursor: Option<Cursor> = term("cursor", &self.cursor)?.map(str::parse).transpose()?;
        let before = cursor.filter(|cursor| *cursor < end).unwrap_or_else(|| end.clone());
        let count_limit = if self.count_all == Some(true) { u32::MAX } else { COUNTED_SESSIONS };
        let (alternatives, from) = (self.alternatives(actor)?, Time::from_millis(from));
        Ok(Search { alternatives, from, before, end, limit, count_limit })
    }

    /// The text to look for in commands and programs.
    pub fn phrase(&self) -> Result<Option<Phrase>, Refusal> {
        let checked =
            |text| Phrase::new(text).ok_or_else(|| Refusal::invalid("command", "must have a letter or a digit"));
        term("command", &self.command)?.map(checked).transpose()
    }

    /// The filters that are set, as `name=value`, for the audit log. A command's text is left out: it may be a secret.
    pub fn describe(&self) -> String {
        let command = self.command.as_ref().map(|_| "(not logged)".into());
        let fields =
            serde_json::to_value(Self { cursor: None, limit: None, command, ..self.clone() }).unwrap_or_default();
        let set = fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    }

    fn alternatives(&self, actor: &Actor) -> Result<Vec<Vec<Condition>>, Refusal> {
        let (scope, phrase) = (Scope::of(actor), self.phrase()?);
        if phrase.is_some() && !scope.plays {
            return Err(Refusal::forbidden("Only people who can play recordings can search their commands."));
        }
        let mut visible = within(&scope.see);
        if phrase.is_some() && visible.len() > FEW_ALTERNATIVES {
            visible = vec![vec![Condition::AnyOf(visible)]];
        }
        let always = [
            term("app", &self.app)?.map(|app| Condition::App(app.into())),
            term("cluster", &self.cluster)?.map(|cluster| Condition::Cluster(cluster.into())),
            term("person", &self.person)?.map(|part| Condition::RequesterPart(part.to_lowercase())),
            term("approver", &self.approver)?.map(|part| Condition::ApproverPart(part.to_lowercase())),
            self.tier.map(Condition::Tier),
            self.state.map(Condition::State),
            self.glass_broken.map(Condition::GlassBroken),
            self.overdue.map(Condition::Overdue),
            phrase.is_some().then(|| playable(&scope)),
            phrase.map(Condition::Ran),
        ];
        let reviews = self.review.map_or(vec![None], |review| review.conditions().into_iter().map(Some).collect());
        let mut alternatives = Vec::new();
        for visible in visible {
            for review in &reviews {
                alternatives.push(visible.iter().chain(review).chain(always.iter().flatten()).cloned().collect());
            }
        }
        Ok(alternatives)
    }
}

pub(crate) fn term<'a>(field: &'static str, text: &'a Option<String>) -> Result<Option<&'a str>, Refusal> {
    let text = text.as_deref().map(str::trim).filter(|text| !text.is_empty());
    if text.is_some_and(|text| text.chars().count() > MAX_TERM_CHARS || text.contains(char::is_control)) {
        return Err(Refusal::invalid(field, format!("must be one line of at most {MAX_TERM_CHARS} characters")));
    }
    Ok(text)
}

/// The first millisecond of a day or a moment, and the first one after it.
pub(crate) fn period(field: &'static str, text: &Option<String>) -> Result<Option<(i64, i64)>, Refusal> {
    let Some(text) = term(field, text)? else { return Ok(None) };
    let starting = |text: &str, length| text.parse::<Time>().map(|start| (start.millis(), start.millis() + length));
    let period = starting(text, 1).or_else(|_| starting(&format!("{text}T00:00:00Z"), DAY_MILLIS));
    let problem = "must be a day such as 2030-01-31, or a time such as 2030-01-31T12:00:00Z";
    period.map(Some).map_err(|_| Refusal::invalid(field, problem))
}

impl Cursor {
    pub fn of(session: &Session) -> Self {
        Self { requested_at: session.requested_at, id: session.id.clone() }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.requested_at.millis(), self.id)
    }
}

impl FromStr for Cursor {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let cursor = text.split_once('.').and_then(|(millis, id)| {
            Some(Self { requested_at: Time::from_millis(millis.parse().ok()?), id: id.into() })
        });
        cursor.ok_or_else(|| Refusal::invalid("cursor", "must be the next_cursor of an earlier page"))
    }
}
