//! Reads a sealed session's evidence. The gateway checks none of it here: that is for the reader to do.

use bytes::Bytes;
use tower_shared::audit::{Access, Draft};
use tower_shared::cast::trace::{Scanner, Summary};
use tower_shared::evidence::{CAST_FILE, Lock, Proof, Record};
use tower_shared::permit::{Permit, Play, See};

use super::bucket::Version;
use super::{Error, ObjectReader, Recordings, path_of};

pub struct SignedRecord {
    pub record: Record,
    /// The bytes that were signed.
    pub record_text: String,
    pub bundle_text: String,
}

impl SignedRecord {
    fn cast(&self) -> Version {
        Version { path: path_of(&self.record.session, CAST_FILE), id: self.record.recording.version_id.clone() }
    }
}

impl Recordings {
    /// Opens the cast. No byte leaves unless the audit entry has been written.
    pub async fn open(&self, permit: &Permit<Play>, access: Access) -> Result<(SignedRecord, ObjectReader), Error> {
        let signed = self.signed_record(&permit.session().id).await?;
        let cast = self.bucket.open(&signed.cast()).await?;
        self.db.audit(Draft::access(&permit.actor().person, permit.session(), access)).await?;
        Ok((signed, cast))
    }

    /// The evidence without the cast, and the cast's lock.
    pub async fn proof(&self, permit: &Permit<See>) -> Result<Proof, Error> {
        let signed = self.signed_record(&permit.session().id).await?;
        let lock = self.bucket.lock(&signed.cast()).await;
        let lock = lock.unwrap_or_else(|error| Lock::Unknown { problem: error.to_string() });
        Ok(Proof { record: signed.record_text, bundle: signed.bundle_text, lock })
    }

    pub(super) async fn signed_record(&self, id: &str) -> Result<SignedRecord, Error> {
        let missing = || Error::Inconsistent("its record is missing".into());
        let (record_text, bundle_text) = self.db.signed_record(id).await?.ok_or_else(missing)?;
        Ok(SignedRecord { record: Record::parse(record_text.as_bytes())?, record_text, bundle_text })
    }

    /// Reads what the session ran from its cast, for a seal that broke off after the signature.
    pub(super) async fn summarize(&self, signed: &SignedRecord) -> Result<Summary, Error> {
        let (mut scanner, mut summary) = (Scanner::default(), Summary::default());
        let mut cast = self.bucket.open(&signed.cast()).await?;
        while let Some(bytes) = cast.next().await? {
            scanner.push(&bytes).iter().for_each(|(_, event)| summary.add(event));
        }
        Ok(summary)
    }

    /// Uploads the record or its bundle, and gives the version's id.
    pub(super) async fn upload_document(&self, id: &str, file: &str, text: &str) -> Result<String, Error> {
        Ok(self.bucket.put_once(&path_of(id, file), Bytes::copy_from_slice(text.as_bytes())).await?.id)
    }
}
