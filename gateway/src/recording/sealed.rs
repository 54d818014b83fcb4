//! A signed record, as the database keeps it.

use bytes::Bytes;
use tower_shared::evidence::{CAST_FILE, Record};

use super::store::Version;
use super::{Error, path_of};
use crate::app::App;

pub(super) struct Sealed {
    pub record: Record,
    /// The bytes that were signed.
    pub record_text: String,
    pub bundle_text: String,
}

impl Sealed {
    pub async fn find(app: &App, id: &str) -> Result<Option<Self>, Error> {
        let query = sqlx::query_as("SELECT record, bundle FROM evidence WHERE session_id = $1").bind(id);
        let row: Option<(String, String)> = query.fetch_optional(app.db.pool()).await?;
        let Some((record_text, bundle_text)) = row else { return Ok(None) };
        Ok(Some(Self { record: Record::parse(record_text.as_bytes())?, record_text, bundle_text }))
    }

    pub async fn load(app: &App, id: &str) -> Result<Self, Error> {
        Self::find(app, id).await?.ok_or_else(|| Error::Inconsistent("its record is missing".into()))
    }

    pub fn cast(&self) -> Version {
        Version { path: path_of(&self.record.session, CAST_FILE), id: self.record.recording.version_id.clone() }
    }

    /// Stores one of its documents, and gives the version's id.
    pub async fn put(&self, app: &App, file: &str, text: &str) -> Result<String, Error> {
        let content = Bytes::copy_from_slice(text.as_bytes());
        Ok(app.store.put(&path_of(&self.record.session, file), content).await?.id)
    }
}
