//! Writing a recording as it grows, and reading its pieces back.

use bytes::Bytes;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Row};
use tower_shared::evidence::Digest;
use tower_shared::evidence::segment::{self, Link};
use tower_shared::session::Session;

use super::store::Version;
use super::{Error, path_of};
use crate::app::{App, now};
use crate::lease::{self, Lease};
use crate::problem::Problem;

/// The most cast lines that one call may bring.
pub const MAX_SEGMENT_BYTES: usize = 16 << 20;
const MAX_HEADING_BYTES: usize = 1024;

/// How far a recording reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// The supervisor's number for the last event.
    pub last_event: u64,
    /// The length of the cast, with its header.
    pub bytes: u64,
    /// The time of the last event.
    pub micros: u64,
}

/// Stores the cast's header, which proves that the session can be recorded before any cluster is touched.
pub async fn begin(app: &App, session: &Session) -> Result<(), Problem> {
    let header = segment::cast_header(session, now());
    let (link, reached) = (Link::first(&session.id), Position { bytes: header.len() as u64, ..Position::default() });
    let content = Bytes::from(link.wrap(header.as_bytes()));
    let mut segment = Segment::new(&link, &content, reached);
    let stored = app.store.put(&segment.path(), content).await;
    let refusal = |error| Problem::unavailable(format!("Nothing starts unless it can be recorded, and {error}."));
    segment.version_id = Some(stored.map_err(refusal)?.id);
    let mut tx = app.db.write().await?;
    // The header of an earlier or simultaneous Start stays, since events may follow it already.
    segment.insert(tx.conn(), None).await?;
    Ok(tx.commit_quietly().await?)
}

/// How far the recording is durable, in the store or in the spool.
pub async fn position(app: &App, id: &str) -> Result<Position, Error> {
    Ok(Segment::last(&mut *app.db.pool().acquire().await?, id).await?.reached)
}

/// Adds whole cast lines that bring the recording to `reached`. `Ok` means that they are in the store.
///
/// It may be dropped at any point, and called again with the same lines or with more.
pub async fn append(app: &App, lease: &Lease, reached: Position, lines: Bytes) -> Result<(), Error> {
    let Some((mut segment, content)) = Segment::next(app, &lease.session_id, reached, &lines).await? else {
        return Ok(());
    };
    segment.version_id = Some(app.store.put(&segment.path(), content).await?.id);
    segment.commit(app, lease, None).await
}

/// Like [`append`], for when the store is away: the database keeps the segment until the seal.
pub async fn spool(app: &App, lease: &Lease, reached: Position, lines: Bytes) -> Result<(), Error> {
    let Some((segment, content)) = Segment::next(app, &lease.session_id, reached, &lines).await? else {
        return Ok(());
    };
    let text = str::from_utf8(&content).map_err(|_| inconsistent("the lines to spool are not UTF-8"))?;
    segment.commit(app, lease, Some(text)).await
}

/// The last whole event lines of the recording, `max_bytes` at most.
pub async fn tail(app: &App, id: &str, max_bytes: usize) -> Result<Vec<u8>, Error> {
    let mut pieces = Vec::new();
    let mut room = max_bytes;
    for segment in Segment::all(app, id).await?.iter().skip(1).rev() {
        let content = segment.read(app).await?;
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

fn inconsistent(what: impl Into<String>) -> Error {
    Error::Inconsistent(what.into())
}

/// The database's note of one segment.
pub(super) struct Segment {
    session: String,
    index: u64,
    pub sha256: Digest,
    /// `None` while it is spooled.
    version_id: Option<String>,
    pub reached: Position,
}

impl Segment {
    fn new(link: &Link, content: &[u8], reached: Position) -> Self {
        let (session, sha256) = (link.session.clone(), Digest::of(content));
        Self { session, index: link.index, sha256, version_id: None, reached }
    }

    /// The segment for the part of `lines` that the recording lacks, if any.
    async fn next(app: &App, id: &str, reached: Position, lines: &[u8]) -> Result<Option<(Self, Bytes)>, Error> {
        if lines.len() > MAX_SEGMENT_BYTES {
            return Err(inconsistent(format!("a segment may hold {MAX_SEGMENT_BYTES} bytes at most")));
        }
        let last = Self::last(&mut *app.db.pool().acquire().await?, id).await?;
        let fresh = reached.bytes.checked_sub(last.reached.bytes).ok_or(Error::Fenced)?;
        let known = (lines.len() as u64).checked_sub(fresh).ok_or_else(|| inconsistent("lines are missing"))?;
        if fresh == 0 {
            return Ok(None);
        }
        let link = Link { session: id.into(), index: last.index + 1, previous: Some(last.sha256) };
        let content = link.wrap(&lines[known as usize..]);
        Ok(Some((Self::new(&link, &content, reached), content.into())))
    }

    async fn commit(&self, app: &App, lease: &Lease, spooled: Option<&str>) -> Result<(), Error> {
        let mut tx = app.db.write().await?;
        lease::check(&mut tx, lease).await?;
        let signed = sqlx::query("SELECT session_id FROM evidence WHERE session_id = $1").bind(&self.session);
        if signed.fetch_optional(tx.conn()).await?.is_some() {
            return Err(Error::Fenced);
        }
        if !self.insert(tx.conn(), spooled).await? {
            return Err(inconsistent("an earlier call wrote this segment meanwhile"));
        }
        Ok(tx.commit_quietly().await?)
    }

    /// Whether its place was free.
    async fn insert(&self, db: &mut AnyConnection, spooled: Option<&str>) -> Result<bool, sqlx::Error> {
        let query = sqlx::query(
            "INSERT INTO segments (session_id, ordinal, sha256, version_id, spooled, last_event, cast_bytes, micros)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING",
        );
        let query = query.bind(&self.session).bind(self.index.cast_signed()).bind(self.sha256.to_string());
        let query = query.bind(self.version_id.as_deref()).bind(spooled);
        let Position { last_event, bytes, micros } = self.reached;
        let query = query.bind(last_event.cast_signed()).bind(bytes.cast_signed()).bind(micros.cast_signed());
        Ok(query.execute(db).await?.rows_affected() == 1)
    }

    pub async fn last(db: &mut AnyConnection, id: &str) -> Result<Self, Error> {
        let query = sqlx::query(
            "SELECT session_id, ordinal, sha256, version_id, last_event, cast_bytes, micros
             FROM segments WHERE session_id = $1 ORDER BY ordinal DESC LIMIT 1",
        );
        Self::from_row(&query.bind(id).fetch_optional(db).await?.ok_or_else(|| inconsistent("it has no header"))?)
    }

    pub async fn all(app: &App, id: &str) -> Result<Vec<Self>, Error> {
        let query = sqlx::query(
            "SELECT session_id, ordinal, sha256, version_id, last_event, cast_bytes, micros
             FROM segments WHERE session_id = $1 ORDER BY ordinal",
        );
        query.bind(id).fetch_all(app.db.pool()).await?.iter().map(Self::from_row).collect()
    }

    fn from_row(row: &AnyRow) -> Result<Self, Error> {
        let number = |column| row.try_get::<i64, _>(column).map(i64::cast_unsigned);
        let sha256: String = row.try_get("sha256")?;
        Ok(Self {
            session: row.try_get("session_id")?,
            index: number("ordinal")?,
            sha256: sha256.parse().map_err(|_| inconsistent("a segment's hash is not hex"))?,
            version_id: row.try_get("version_id")?,
            reached: Position {
                last_event: number("last_event")?,
                bytes: number("cast_bytes")?,
                micros: number("micros")?,
            },
        })
    }

    /// The hash in the name keeps a fenced writer's segment from landing on top of the real one.
    fn path(&self) -> String {
        path_of(&self.session, &format!("segments/{:06}-{}", self.index, self.sha256))
    }

    /// Its bytes, checked against its hash.
    async fn read(&self, app: &App) -> Result<Bytes, Error> {
        if let Some(id) = self.version_id.clone() {
            let version = Version { path: self.path(), id };
            return Ok(app.store.read(&version, self.sha256, MAX_SEGMENT_BYTES + MAX_HEADING_BYTES).await?);
        }
        let query = sqlx::query_scalar("SELECT spooled FROM segments WHERE session_id = $1 AND ordinal = $2");
        let query = query.bind(&self.session).bind(self.index.cast_signed());
        let spooled: Option<String> = query.fetch_one(app.db.pool()).await?;
        let intact = spooled.filter(|text| Digest::of(text.as_bytes()) == self.sha256);
        intact.map(Bytes::from).ok_or_else(|| self.fault("the spool no longer holds it"))
    }

    /// Its version in the store, to which it moves now if it is spooled.
    pub async fn stored(&self, app: &App) -> Result<Version, Error> {
        if let Some(id) = self.version_id.clone() {
            return Ok(Version { path: self.path(), id });
        }
        let version = app.store.put(&self.path(), self.read(app).await?).await?;
        let mut tx = app.db.write().await?;
        let query =
            sqlx::query("UPDATE segments SET version_id = $1, spooled = NULL WHERE session_id = $2 AND ordinal = $3");
        query.bind(&version.id).bind(&self.session).bind(self.index.cast_signed()).execute(tx.conn()).await?;
        tx.commit_quietly().await?;
        Ok(version)
    }

    pub fn fault(&self, what: impl std::fmt::Display) -> Error {
        inconsistent(format!("segment {}: {what}", self.index))
    }
}
