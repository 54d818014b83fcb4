//! Finding past sessions, and taking them out of Tower.

mod commands;
mod condition;
mod export;
mod filter;
mod phrase;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use commands::{Batch, Batcher, CommandEvent, CommandsPage, Hit, Hits};
pub use condition::{Condition, ReviewState};
pub use export::{CSV_COLUMNS, Format, csv_cells};
pub use filter::{Cursor, Filter, MAX_PAGE_SESSIONS, ReviewFilter, Search};
pub(crate) use filter::{period, term};
pub use phrase::Phrase;
use serde::{Deserialize, Serialize};

use crate::session::Session;

/// One page of the history, newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HistoryPage {
    pub sessions: Vec<Session>,
    /// Absent on the last page.
    pub next_cursor: Option<String>,
}

/// A page of the history, with what a search adds to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HistoryResults {
    pub sessions: Vec<Session>,
    /// Absent on the last page.
    pub next_cursor: Option<String>,
    /// The sessions on all pages together.
    pub total: u32,
    /// There are more than `total`, where counting stopped. `count_all` counts them all.
    pub total_capped: bool,
    /// For a search of commands: the lines that match, by session id.
    pub hits: BTreeMap<String, Hits>,
}

/// `GET /api/v1/history/choices`: the names in the sessions that the caller may see, also those that no longer exist.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HistoryChoices {
    pub apps: Vec<String>,
    pub clusters: Vec<String>,
}

/// `GET /api/v1/apps/{app}/releases`: the app's latest sessions by what they looked at.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Releases {
    /// The one with the newest session first.
    pub releases: Vec<Release>,
    /// History has older sessions than these.
    pub more: bool,
}

/// One version label with one image. A tag that was pushed twice makes two releases.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Release {
    pub version: Option<String>,
    /// Absent when Tower never got to read the pod.
    pub image: Option<String>,
    pub digest: Option<String>,
    pub sessions: Vec<Session>,
}

impl From<HistoryPage> for Releases {
    fn from(page: HistoryPage) -> Self {
        let mut releases: Vec<Release> = Vec::new();
        for session in page.sessions {
            let container = session.target.container(&session.container);
            let version = session.target.version.clone();
            let image = container.map(|container| container.image.clone());
            let digest = container.and_then(|container| container.digest.clone());
            let same = |known: &&mut Release| {
                known.version == version && known.digest == digest && (digest.is_some() || known.image == image)
            };
            match releases.iter_mut().find(same) {
                Some(release) => release.sessions.push(session),
                None => releases.push(Release { version, image, digest, sessions: vec![session] }),
            }
        }
        Self { releases, more: page.next_cursor.is_some() }
    }
}
