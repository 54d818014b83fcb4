//! The list of each recording's segments. While the bucket is unreachable, a row also holds its segment's text.

use sqlx::{AnyConnection, Row, any::AnyRow};
use tower_shared::evidence::Digest;

use super::{Db, Result, Tx, unreadable};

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

pub struct Segment {
    pub session: String,
    /// The segment with index 0 holds the cast's header.
    pub index: u64,
    pub sha256: Digest,
    /// In the bucket. `None` while only the database has the segment.
    pub version_id: Option<String>,
    pub reached: Position,
}

impl Db {
    pub async fn last_segment(&self, id: &str) -> Result<Option<Segment>> {
        last(&mut *self.pool.acquire().await?, id).await
    }

    pub async fn segments(&self, id: &str) -> Result<Vec<Segment>> {
        let query = sqlx::query(
            "SELECT session_id, ordinal, sha256, version_id, last_event, cast_bytes, micros
             FROM segments WHERE session_id = $1 ORDER BY ordinal",
        );
        query.bind(id).fetch_all(&self.pool).await?.iter().map(from_row).collect()
    }

    pub async fn spooled_text(&self, segment: &Segment) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT spooled FROM segments WHERE session_id = $1 AND ordinal = $2");
        Ok(query.bind(&segment.session).bind(segment.index.cast_signed()).fetch_one(&self.pool).await?)
    }

    /// Drops the text of a spooled segment that has reached the bucket.
    pub async fn set_segment_uploaded(&self, segment: &Segment, version_id: &str) -> Result<()> {
        let mut tx = self.write().await?;
        let query =
            sqlx::query("UPDATE segments SET version_id = $1, spooled = NULL WHERE session_id = $2 AND ordinal = $3");
        query.bind(version_id).bind(&segment.session).bind(segment.index.cast_signed()).execute(tx.conn()).await?;
        tx.commit_quietly().await
    }
}

impl Tx<'_> {
    pub async fn last_segment(&mut self, id: &str) -> Result<Option<Segment>> {
        last(self.conn(), id).await
    }

    /// Makes `header` the recording's first segment. Commit this only with the step that starts the session.
    pub async fn set_header_segment(&mut self, header: &Segment) -> Result<()> {
        let query = sqlx::query("DELETE FROM segments WHERE session_id = $1 AND ordinal = 0");
        query.bind(&header.session).execute(self.conn()).await?;
        self.add_segment(header, None).await.map(drop)
    }

    /// False when its place is taken.
    pub async fn add_segment(&mut self, segment: &Segment, spooled: Option<&str>) -> Result<bool> {
        let query = sqlx::query(
            "INSERT INTO segments (session_id, ordinal, sha256, version_id, spooled, last_event, cast_bytes, micros)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING",
        );
        let query = query.bind(&segment.session).bind(segment.index.cast_signed()).bind(segment.sha256.to_string());
        let query = query.bind(segment.version_id.as_deref()).bind(spooled);
        let Position { last_event, bytes, micros } = segment.reached;
        let query = query.bind(last_event.cast_signed()).bind(bytes.cast_signed()).bind(micros.cast_signed());
        Ok(query.execute(self.conn()).await?.rows_affected() == 1)
    }
}

async fn last(conn: &mut AnyConnection, id: &str) -> Result<Option<Segment>> {
    let query = sqlx::query(
        "SELECT session_id, ordinal, sha256, version_id, last_event, cast_bytes, micros
         FROM segments WHERE session_id = $1 ORDER BY ordinal DESC LIMIT 1",
    );
    query.bind(id).fetch_optional(conn).await?.as_ref().map(from_row).transpose()
}

fn from_row(row: &AnyRow) -> Result<Segment> {
    let number = |column| row.try_get::<i64, _>(column).map(i64::cast_unsigned);
    Ok(Segment {
        session: row.try_get("session_id")?,
        index: number("ordinal")?,
        sha256: row.try_get::<String, _>("sha256")?.parse().map_err(unreadable)?,
        version_id: row.try_get("version_id")?,
        reached: Position {
            last_event: number("last_event")?,
            bytes: number("cast_bytes")?,
            micros: number("micros")?,
        },
    })
}
