//! What each recording ran, and the text index over it: FTS5 on SQLite, and GIN on PostgreSQL.
//!
//! The index only proposes batches that have a phrase's words. Comparing the folded texts decides.

use std::collections::BTreeMap;

use tower_shared::{
    history::{Batch, CommandsPage, Hits, Phrase},
    permit::{Permit, Play},
};

use super::{Db, Result, from_json, sql::Sql, to_json};

const PAGE_BATCHES: u32 = 16;
/// A phrase is rare if at most this many batches have its words.
const RARE_BATCHES: usize = 500;

impl Db {
    /// The two databases share their migrations, so the one table that differs is made here.
    pub(super) async fn create_text_index(&self) -> Result<()> {
        let statements = if self.postgres {
            // With `fastupdate`, every search would read through the list of recent inserts.
            "CREATE TABLE IF NOT EXISTS command_words (rowid BIGINT PRIMARY KEY, words TSVECTOR NOT NULL); \
             CREATE INDEX IF NOT EXISTS command_words_gin ON command_words USING GIN (words) WITH (fastupdate = off)"
        } else {
            "CREATE VIRTUAL TABLE IF NOT EXISTS command_words \
             USING fts5 (words, tokenize = ascii, detail = none, content = '', contentless_delete = 1)"
        };
        let mut tx = self.write().await?;
        sqlx::raw_sql(statements).execute(tx.conn()).await?;
        tx.commit_quietly().await
    }

    /// Replaces the session's batch of this number, if it has one.
    pub async fn save_command_batch(&self, id: &str, ordinal: u32, batch: &Batch) -> Result<()> {
        let ((folded, words), body) = (batch.folded_and_words(), to_json(batch)?);
        let mut tx = self.write().await?;
        let insert = sqlx::query_scalar(
            "INSERT INTO command_batches (id, session_id, ordinal, folded, body) \
             VALUES ((SELECT COALESCE(MAX(id), 0) + 1 FROM command_batches), $1, $2, $3, $4) \
             ON CONFLICT (session_id, ordinal) DO UPDATE SET folded = excluded.folded, body = excluded.body RETURNING id",
        );
        let row: i64 = insert.bind(id).bind(i64::from(ordinal)).bind(folded).bind(body).fetch_one(tx.conn()).await?;
        let index = if self.postgres {
            "INSERT INTO command_words (rowid, words) VALUES ($1, array_to_tsvector(string_to_array($2, ' '))) \
             ON CONFLICT (rowid) DO UPDATE SET words = excluded.words"
        } else {
            "INSERT OR REPLACE INTO command_words (rowid, words) VALUES ($1, $2)"
        };
        sqlx::query(index).bind(row).bind(words).execute(tx.conn()).await?;
        tx.commit_quietly().await
    }

    /// The events of the batches from number `cursor` on.
    pub async fn commands(&self, permit: &Permit<Play>, cursor: u32) -> Result<CommandsPage> {
        let query =
            "SELECT body FROM command_batches WHERE session_id = $1 AND ordinal >= $2 ORDER BY ordinal LIMIT $3";
        let query = sqlx::query_scalar(query).bind(&permit.session().id).bind(i64::from(cursor));
        let bodies: Vec<String> = query.bind(i64::from(PAGE_BATCHES) + 1).fetch_all(&self.pool).await?;
        let next_cursor = (bodies.len() > PAGE_BATCHES as usize).then(|| cursor + PAGE_BATCHES);
        let batches = bodies.iter().take(PAGE_BATCHES as usize).map(|body| from_json(body));
        let batches: Vec<Batch> = batches.collect::<Result<_>>()?;
        Ok(CommandsPage { events: batches.into_iter().flat_map(Batch::into_events).collect(), next_cursor })
    }

    /// The first lines that match in each of these sessions, by session id.
    pub async fn command_hits(&self, permits: &[Permit<Play>], phrase: &Phrase) -> Result<BTreeMap<String, Hits>> {
        if permits.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut sql = Sql::new(self);
        let ids = sql.texts(permits.iter().map(|permit| &permit.session().id)).join(", ");
        let matches = sql.contains("folded", phrase.folded());
        let query = format!(
            "SELECT session_id, batches, body FROM ( \
               SELECT session_id, MIN(ordinal) AS ordinal, COUNT(*) AS batches FROM command_batches \
               WHERE session_id IN ({ids}) AND {matches} GROUP BY session_id \
             ) AS earliest JOIN command_batches USING (session_id, ordinal)"
        );
        let hits = sql.fetch(query).await?.into_iter().map(|(id, batches, body): (String, i64, String)| {
            let hits = from_json::<Batch>(&body)?.hits(phrase);
            Ok((id, Hits { more: hits.more || batches > 1, ..hits }))
        });
        hits.collect()
    }

    /// The ids of all sessions that ran the phrase, whoever may play them. `None` unless it is rare.
    pub(super) async fn sessions_that_ran(&self, phrase: &Phrase) -> Result<Option<Vec<String>>> {
        let mut sql = Sql::new(self);
        let (proposed, position) = (proposed_batches(&mut sql, phrase), sql.position("folded", phrase.folded()));
        let limit = RARE_BATCHES + 1;
        let among_first = if self.postgres {
            // Otherwise PostgreSQL may expect many matches, and read either table in place of its index.
            format!("= ANY (ARRAY (WITH proposed AS MATERIALIZED ({proposed}) SELECT * FROM proposed LIMIT {limit}))")
        } else {
            format!("IN ({proposed} LIMIT {limit})")
        };
        let query =
            format!("SELECT session_id, CAST({position} AS BIGINT) FROM command_batches WHERE id {among_first}");
        let rows: Vec<(String, i64)> = sql.fetch(query).await?;
        let is_rare = rows.len() <= RARE_BATCHES;
        Ok(is_rare.then(|| rows.into_iter().filter(|(_, position)| *position > 0).map(|(id, _)| id).collect()))
    }
}

/// The condition that a row of `sessions` ran the phrase, for a query that reads the sessions in order.
pub(super) fn ran(sql: &mut Sql, phrase: &Phrase) -> String {
    let (words, matches) = (word_query(sql, phrase), sql.contains("folded", phrase.folded()));
    let check = if sql.is_postgres() {
        // OFFSET keeps it a check of each session. As a join, it would read every match before it had a page.
        format!(
            "CASE WHEN (SELECT words FROM command_words WHERE rowid = batch.id) @@ {words} THEN {matches} END OFFSET 0"
        )
    } else {
        // The plus keeps SQLite from going through all proposed batches for each session.
        format!("+batch.id IN ({}) AND {matches}", proposed_batches(sql, phrase))
    };
    format!("EXISTS (SELECT 1 FROM command_batches AS batch WHERE batch.session_id = sessions.id AND {check})")
}

/// The query for the ids of the batches that have the phrase's words.
fn proposed_batches(sql: &mut Sql, phrase: &Phrase) -> String {
    let has = if sql.is_postgres() { "words @@" } else { "command_words MATCH" };
    format!("SELECT rowid FROM command_words WHERE {has} {}", word_query(sql, phrase))
}

/// The phrase's words in the text index's own query language. A word has only letters and digits.
fn word_query(sql: &mut Sql, phrase: &Phrase) -> String {
    let (whole, prefix) = phrase.words();
    let terms = |quote: char, any_ending: &str, and: &str| {
        let terms = whole.iter().map(|word| format!("{quote}{word}{quote}"));
        terms.chain(prefix.map(|start| format!("{quote}{start}{quote}{any_ending}"))).collect::<Vec<_>>().join(and)
    };
    if sql.is_postgres() {
        format!("CAST({} AS TSQUERY)", sql.text(&terms('\'', ":*", " & ")))
    } else {
        sql.text(&terms('"', "*", " AND "))
    }
}
