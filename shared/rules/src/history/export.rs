//! A session as a row of a spreadsheet.

use serde::{Deserialize, Serialize};

use crate::{audit::wire_name, session::Session};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = ExportFormat))]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Csv,
    Json,
}

type Cell = fn(&Session) -> String;

/// Each column's heading and its value. New ones go at the end, so that a reader's positions hold.
pub const CSV_COLUMNS: [(&str, Cell); 33] = [
    ("id", |s| s.id.clone()),
    ("requested_at", |s| s.requested_at.to_string()),
    ("app", |s| s.app.clone()),
    ("env", |s| s.env.clone()),
    ("team", |s| s.teams().join(", ")),
    ("tier", |s| s.tier.as_str().into()),
    ("cluster", |s| s.cluster.clone()),
    ("namespace", |s| s.namespace.clone()),
    ("pod", |s| s.target.name.clone()),
    ("container", |s| s.container.clone()),
    ("version", |s| optional(s.target.version.as_ref())),
    ("digest", |s| optional(s.target.container(&s.container).and_then(|container| container.digest.as_ref()))),
    ("mode", |s| s.options.mode.as_str().into()),
    ("hold", |s| s.options.hold.to_string()),
    ("process_access", |s| s.options.process_access.to_string()),
    ("volume_access", |s| s.options.volume_access.to_string()),
    ("minutes", |s| s.minutes.to_string()),
    ("requester", |s| s.requester.name.clone()),
    ("requester_email", |s| optional(s.requester.email.as_ref())),
    ("reason", |s| s.reason.clone()),
    ("ticket", |s| optional(s.ticket.as_ref())),
    ("glass_broken", |s| s.glass_broken.to_string()),
    ("approver", |s| optional(s.approver().map(|approver| &approver.name))),
    ("approver_email", |s| optional(s.approver().and_then(|approver| approver.email.as_ref()))),
    ("state", |s| s.state.as_str().into()),
    ("started_at", |s| optional(s.started_at)),
    ("ended_at", |s| optional(s.ended_at)),
    ("end_reason", |s| wire_name(s.end_reason)),
    ("review", review),
    ("reviewer", |s| optional(s.review.as_ref().and_then(|review| Some(&review.outcome.as_ref()?.by.name)))),
    ("review_note", |s| optional(s.review.as_ref().and_then(|review| Some(&review.outcome.as_ref()?.note)))),
    ("recording_sha256", |s| optional(s.recording.sha256.as_ref())),
    ("recording_complete", |s| optional(s.recording.complete)),
];

/// The cells of a session's row, none of which a spreadsheet takes for a formula.
pub fn csv_cells(session: &Session) -> impl Iterator<Item = String> {
    CSV_COLUMNS.iter().map(|(_, value)| as_text(&value(session)))
}

fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn review(session: &Session) -> String {
    optional(session.review.as_ref().map(|review| match &review.outcome {
        Some(outcome) => wire_name(outcome.verdict),
        None if review.reminded_at.is_some() => "overdue".into(),
        None => "due".into(),
    }))
}

/// Puts an apostrophe before each sign that could open a formula.
///
/// That is not only at the start. Where the list separator is `;`, Excel ignores the file's commas and its quoting, and
/// starts a new cell at each `;` or line break inside a text.
pub(super) fn as_text(value: &str) -> String {
    let mut text = String::with_capacity(value.len());
    let mut may_start_cell = true;
    for character in value.chars() {
        if may_start_cell && matches!(character, '=' | '+' | '-' | '@' | '＝' | '＋' | '－' | '＠') {
            text.push('\'');
        }
        text.push(character);
        let skipped = character.is_whitespace() || character.is_control() || matches!(character, '"' | '\u{feff}');
        may_start_cell = matches!(character, ';' | '\t' | '\r' | '\n') || (may_start_cell && skipped);
    }
    text
}
