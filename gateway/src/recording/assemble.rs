//! Joins a recording's segments into `session.cast`, through a file and never in memory.

use aws_sdk_s3::primitives::ByteStream;
use bytes::Buf;
use tokio::fs::File;
use tokio::io::{AsyncSeekExt, AsyncWriteExt};
use tokio::sync::Semaphore;
use tower_shared::cast::trace::{Scanner, Summary};
use tower_shared::evidence::record::Recording;
use tower_shared::evidence::segment::Link;
use tower_shared::evidence::{CAST_FILE, Hasher};
use tower_shared::session::Session;

use super::index::Indexer;
use super::segments::fault;
use super::{Error, Recordings, path_of};
use crate::db::Segment;

const UPLOAD_BUFFER_BYTES: usize = 256 * 1024;

/// Each cast fills a temporary file, so this bounds the disk that they take.
static ASSEMBLING: Semaphore = Semaphore::const_new(2);

/// Joins the segments into `session.cast`, indexes its commands and uploads it. Segments still in the database are uploaded first.
pub(super) async fn upload_cast(recordings: &Recordings, session: &Session) -> Result<(Recording, Summary), Error> {
    let _turn = ASSEMBLING.acquire().await;
    // It has no name, so a crash leaves no recording on the disk.
    let file = File::from_std(tempfile::tempfile()?);
    let (hasher, scanner, indexer, summary) = Default::default();
    let mut cast = Cast { file, hasher, bytes: 0, scanner, indexer, summary };
    let mut link = Link::first(&session.id);
    for segment in recordings.db.segments(&session.id).await? {
        cast.add(recordings, &segment, &link).await?;
        cast.indexer.save_full_batches(&recordings.db, &session.id).await?;
        link = link.next(segment.sha256);
    }
    let last_segment = link.previous.ok_or_else(|| Error::Inconsistent("it has no header".into()))?;

    let Cast { mut file, hasher, bytes, indexer, summary, .. } = cast;
    indexer.finish(&recordings.db, &session.id).await?;
    file.flush().await?;
    file.rewind().await?;
    let sha256 = hasher.finish();
    let content = ByteStream::read_from().file(file).buffer_size(UPLOAD_BUFFER_BYTES).build().await;
    let path = path_of(&session.id, CAST_FILE);
    let version =
        recordings.bucket.put_stream_once(&path, content.map_err(std::io::Error::other)?, sha256, bytes).await?;
    let complete = session.recording.complete.unwrap_or(false);
    Ok((Recording { sha256, bytes, complete, version_id: version.id, segments: link.index, last_segment }, summary))
}

struct Cast {
    file: File,
    hasher: Hasher,
    bytes: u64,
    scanner: Scanner,
    indexer: Indexer,
    summary: Summary,
}

impl Cast {
    /// Hashes the heading that belongs at `link` in place of the stored one, so one comparison proves both the
    /// segment's lines and its place in the chain.
    async fn add(&mut self, recordings: &Recordings, segment: &Segment, link: &Link) -> Result<(), Error> {
        let heading = link.heading();
        let (mut expected, mut heading_left) = (Hasher::default(), heading.len());
        expected.update(&heading);
        let mut download = recordings.bucket.open(&recordings.uploaded(segment).await?).await?;
        while let Some(mut lines) = download.next().await? {
            let skipped = heading_left.min(lines.len());
            lines.advance(skipped);
            heading_left -= skipped;
            self.bytes += lines.len() as u64;
            if self.bytes > segment.reached.bytes {
                return Err(fault(segment, "it is longer than what Tower wrote"));
            }
            expected.update(&lines);
            self.hasher.update(&lines);
            for (millis, event) in self.scanner.push(&lines) {
                self.summary.add(&event);
                self.indexer.add(millis, event);
            }
            self.file.write_all(&lines).await?;
        }
        if expected.finish() == segment.sha256 {
            Ok(())
        } else {
            Err(fault(segment, "it is not what Tower wrote at this place in the chain"))
        }
    }
}
