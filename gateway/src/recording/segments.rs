//! Writes a recording as it grows, one segment at a time, and reads segments back.

use bytes::Bytes;
use tower_shared::evidence::Digest;
use tower_shared::evidence::segment::{self, Link};
use tower_shared::session::Session;

use super::bucket::Version;
use super::{BucketError, Error, Recordings, path_of};
use crate::db::{Lease, Position, Segment};

/// The most cast lines that one call may bring.
pub const MAX_SEGMENT_BYTES: usize = 16 << 20;
const MAX_HEADING_BYTES: usize = 1024;

impl Recordings {
    /// Uploads the cast's header, which proves that the session can be recorded before any cluster is touched.
    ///
    /// `session` has the pod that the shell will run on. The header counts once the caller has saved it with the start.
    pub async fn upload_header(&self, session: &Session) -> Result<Segment, BucketError> {
        let header = segment::cast_header(session, self.db.now());
        let reached = Position { bytes: header.len() as u64, ..Position::default() };
        let (mut segment, content) = new_segment(&Link::first(&session.id), header.as_bytes(), reached);
        segment.version_id = Some(self.bucket.put_once(&path(&segment), content).await?.id);
        Ok(segment)
    }

    /// How far the recording is durable, in the bucket or in the database.
    pub async fn position(&self, id: &str) -> Result<Position, Error> {
        Ok(self.last_segment(id).await?.reached)
    }

    /// Adds whole cast lines that bring the recording to `reached`. `Ok` means that they are in the bucket.
    ///
    /// It may be dropped at any point, and called again with the same lines or with more.
    pub async fn append(&self, lease: &Lease, reached: Position, lines: Bytes) -> Result<(), Error> {
        let Some((mut segment, content)) = self.next_segment(lease, reached, &lines).await? else { return Ok(()) };
        segment.version_id = Some(self.bucket.put_once(&path(&segment), content).await?.id);
        self.commit(lease, &segment, None).await
    }

    /// Like [`Self::append`], for when the bucket is unreachable: the database keeps the segment until the seal.
    pub async fn spool(&self, lease: &Lease, reached: Position, lines: Bytes) -> Result<(), Error> {
        let Some((segment, content)) = self.next_segment(lease, reached, &lines).await? else { return Ok(()) };
        let text = str::from_utf8(&content).map_err(|_| inconsistent("the lines to spool are not UTF-8"))?;
        self.commit(lease, &segment, Some(text)).await
    }

    /// The last whole event lines of the recording, `max_bytes` at most.
    pub async fn last_lines(&self, id: &str, max_bytes: usize) -> Result<Vec<u8>, Error> {
        let mut pieces = Vec::new();
        let mut room = max_bytes;
        for segment in self.db.segments(id).await?.iter().skip(1).rev() {
            let content = self.read(segment).await?;
            let lines = segment::lines_of(&content);
            let kept = segment::last_lines(lines, room);
            room -= kept.len();
            pieces.push(kept.to_vec());
            if kept.len() < lines.len() {
                break;
            }
        }
        Ok(pieces.into_iter().rev().flatten().collect())
    }

    /// The segment's version in the bucket. One that only the database has is uploaded first.
    pub(super) async fn uploaded(&self, segment: &Segment) -> Result<Version, Error> {
        if let Some(version) = version(segment) {
            return Ok(version);
        }
        let version = self.bucket.put_once(&path(segment), self.read(segment).await?).await?;
        self.db.set_segment_uploaded(segment, &version.id).await?;
        Ok(version)
    }

    async fn last_segment(&self, id: &str) -> Result<Segment, Error> {
        self.db.last_segment(id).await?.ok_or_else(|| inconsistent("it has no header"))
    }

    /// The segment for the part of `lines` that the recording lacks, if any.
    async fn next_segment(
        &self,
        lease: &Lease,
        reached: Position,
        lines: &[u8],
    ) -> Result<Option<(Segment, Bytes)>, Error> {
        if lines.len() > MAX_SEGMENT_BYTES {
            return Err(inconsistent(format!("a segment may hold {MAX_SEGMENT_BYTES} bytes at most")));
        }
        let last = self.last_segment(&lease.session_id).await?;
        let fresh = reached.bytes.checked_sub(last.reached.bytes).ok_or(Error::Superseded)?;
        let known = (lines.len() as u64).checked_sub(fresh).ok_or_else(|| inconsistent("lines are missing"))?;
        let link = Link { session: last.session, index: last.index + 1, previous: Some(last.sha256) };
        Ok((fresh > 0).then(|| new_segment(&link, &lines[known as usize..], reached)))
    }

    async fn commit(&self, lease: &Lease, segment: &Segment, spooled: Option<&str>) -> Result<(), Error> {
        let mut tx = self.db.write().await?;
        tx.check_lease(lease).await?;
        if tx.has_signed_record(&segment.session).await? {
            return Err(Error::Superseded);
        }
        if !tx.add_segment(segment, spooled).await? {
            return Err(inconsistent("an earlier call wrote this segment meanwhile"));
        }
        Ok(tx.commit_quietly().await?)
    }

    /// The segment's bytes, checked against its hash.
    async fn read(&self, segment: &Segment) -> Result<Bytes, Error> {
        if let Some(version) = version(segment) {
            return Ok(self.bucket.read(&version, segment.sha256, MAX_SEGMENT_BYTES + MAX_HEADING_BYTES).await?);
        }
        let intact = self.db.spooled_text(segment).await?.filter(|text| Digest::of(text.as_bytes()) == segment.sha256);
        intact.map(Bytes::from).ok_or_else(|| fault(segment, "the spool no longer holds it"))
    }
}

fn new_segment(link: &Link, lines: &[u8], reached: Position) -> (Segment, Bytes) {
    let content = link.wrap(lines);
    let (session, sha256) = (link.session.clone(), Digest::of(&content));
    (Segment { session, index: link.index, sha256, version_id: None, reached }, content.into())
}

/// The hash in the name keeps the segment of a replica that lost its lease from landing on top of the real one.
fn path(segment: &Segment) -> String {
    path_of(&segment.session, &format!("segments/{:06}-{}", segment.index, segment.sha256))
}

fn version(segment: &Segment) -> Option<Version> {
    Some(Version { path: path(segment), id: segment.version_id.clone()? })
}

fn inconsistent(what: impl Into<String>) -> Error {
    Error::Inconsistent(what.into())
}

pub(super) fn fault(segment: &Segment, what: &str) -> Error {
    inconsistent(format!("segment {}: {what}", segment.index))
}
