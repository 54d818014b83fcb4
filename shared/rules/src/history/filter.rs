//! What a search of the history asks for, and what a person may find.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    access,
    person::Actor,
    refusal::Refusal,
    session::{Session, State},
    tier::Tier,
    time::Time,
};

pub const MAX_PAGE_SESSIONS: u32 = 200;
const DEFAULT_PAGE_SESSIONS: u32 = 50;
const MAX_TERM_CHARS: usize = 320;
const DAY_MILLIS: i64 = 24 * 60 * 60 * 1000;

/// The query of `GET /api/v1/sessions`. A session has to match all of it. An empty text is no filter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct Filter {
    pub app: Option<String>,
    /// The requester's whole name or e-mail address, in any letter case.
    pub person: Option<String>,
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
    /// For the export only.
    #[cfg_attr(feature = "openapi", param(inline))]
    pub format: Option<super::Format>,
}

/// One fact that a session has or lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    App(String),
    Team(String),
    RequesterKey(String),
    /// In lower case.
    RequesterEmail(String),
    /// In lower case.
    RequesterName(String),
    Tier(Tier),
    State(State),
    GlassBroken(bool),
    Overdue(bool),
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
    pub limit: u32,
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
        let before = cursor.filter(|cursor| *cursor < end).unwrap_or(end);
        Ok(Search { alternatives: self.alternatives(actor)?, from: Time::from_millis(from), before, limit })
    }

    /// The filters that are set, as `name=value`, for the audit log.
    pub fn describe(&self) -> String {
        let fields = serde_json::to_value(Self { cursor: None, limit: None, ..self.clone() }).unwrap_or_default();
        let set = fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    }

    fn alternatives(&self, actor: &Actor) -> Result<Vec<Vec<Condition>>, Refusal> {
        let always = [
            term("app", &self.app)?.map(|app| Condition::App(app.into())),
            self.tier.map(Condition::Tier),
            self.state.map(Condition::State),
            self.glass_broken.map(Condition::GlassBroken),
            self.overdue.map(Condition::Overdue),
        ];
        let people = match term("person", &self.person)?.map(str::to_lowercase) {
            Some(text) => vec![Some(Condition::RequesterEmail(text.clone())), Some(Condition::RequesterName(text))],
            None => vec![None],
        };
        let mut alternatives = Vec::new();
        for right in visible_to(actor) {
            for person in &people {
                alternatives.push(always.iter().chain([&right, person]).flatten().cloned().collect());
            }
        }
        Ok(alternatives)
    }
}

/// [`access::Action::See`] in a form that a database can search by: a session is visible if it meets one of these.
/// `None` is met by every session.
pub(super) fn visible_to(actor: &Actor) -> Vec<Option<Condition>> {
    if access::sees_everything(actor) {
        return vec![None];
    }
    let teams = actor.teams.iter().filter(|team| !team.is_empty()).cloned().map(Condition::Team);
    let reviewable = actor.fallback_reviewer.then_some(Condition::GlassBroken(true));
    teams.chain(reviewable).chain([Condition::RequesterKey(actor.person.key())]).map(Some).collect()
}

fn term<'a>(field: &'static str, text: &'a Option<String>) -> Result<Option<&'a str>, Refusal> {
    let text = text.as_deref().map(str::trim).filter(|text| !text.is_empty());
    if text.is_some_and(|text| text.chars().count() > MAX_TERM_CHARS || text.contains(char::is_control)) {
        return Err(Refusal::invalid(field, format!("must be one line of at most {MAX_TERM_CHARS} characters")));
    }
    Ok(text)
}

/// The first millisecond of a day or a moment, and the first one after it.
fn period(field: &'static str, text: &Option<String>) -> Result<Option<(i64, i64)>, Refusal> {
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
