//! Finding past sessions, and taking them out of Tower.

mod export;
mod filter;
#[cfg(test)]
mod tests;

pub use export::{CSV_COLUMNS, Format, csv_cells};
pub use filter::{Condition, Cursor, Filter, MAX_PAGE_SESSIONS, Search};
use serde::{Deserialize, Serialize};

use crate::session::Session;

/// `GET /api/v1/sessions`: newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HistoryPage {
    pub sessions: Vec<Session>,
    /// Absent on the last page.
    pub next_cursor: Option<String>,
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
