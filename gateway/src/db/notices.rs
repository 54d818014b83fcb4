//! Notices, and each person's inbox. They are filed by team and role, so an inbox follows its reader's rights of today.

use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;
use tower_shared::{
    notice::{Audience, FORMAT, INBOX_DAYS, INBOX_ITEMS, InboxItem, Notice},
    person::{Actor, Person},
};

use super::{Change, Db, Result, Tx, from_json, sessions::decode_all, sql::Sql, to_json};

#[derive(Serialize, Deserialize)]
pub struct StoredNotice {
    format: u32,
    pub notice: Notice,
    pub audience: Audience,
}

impl Tx<'_> {
    /// Puts the notice into its audience's inboxes, and gives its id.
    pub async fn add_notice(&mut self, notice: &Notice, audience: Audience) -> Result<i64> {
        let addresses = audience.addresses();
        let id: i64 = sqlx::query_scalar(
            "INSERT INTO notices (id, body) SELECT COALESCE(MAX(id), 0) + 1, $1 FROM notices RETURNING id",
        )
        .bind(to_json(&StoredNotice { format: FORMAT, notice: notice.clone(), audience })?)
        .fetch_one(self.conn())
        .await?;
        for address in addresses {
            sqlx::query("INSERT INTO notice_addresses (address, noticed_at, notice_id) VALUES ($1, $2, $3)")
                .bind(address)
                .bind(notice.at.millis())
                .bind(id)
                .execute(self.conn())
                .await?;
        }
        self.note(Change::Notice(id));
        Ok(id)
    }

    pub async fn notice(&mut self, id: i64) -> Result<StoredNotice> {
        let query = sqlx::query_scalar::<_, String>("SELECT body FROM notices WHERE id = $1");
        from_json(&query.bind(id).fetch_one(self.conn()).await?)
    }

    pub async fn mark_notice_read(&mut self, person: &Person, id: i64) -> Result<()> {
        let query = "INSERT INTO notices_read (person_key, notice_id) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        sqlx::query(query).bind(person.key()).bind(id).execute(self.conn()).await?;
        self.note(Change::Inbox(person.key()));
        Ok(())
    }
}

impl Db {
    pub async fn notice_audience(&self, id: i64) -> Result<Audience> {
        let query = sqlx::query_scalar::<_, String>("SELECT body FROM notices WHERE id = $1");
        Ok(from_json::<StoredNotice>(&query.bind(id).fetch_one(&self.pool).await?)?.audience)
    }

    /// A person's latest notices, newest first, as their sessions stand now.
    pub async fn inbox(&self, actor: &Actor) -> Result<Vec<InboxItem>> {
        let mut items = self.inbox_as_sent(actor).await?;
        if items.is_empty() {
            return Ok(items);
        }
        let mut sql = Sql::new(self);
        let ids = sql.texts(items.iter().map(|item| &item.notice.session)).join(", ");
        for session in decode_all(sql.fetch_texts(format!("SELECT body FROM sessions WHERE id IN ({ids})")).await?)? {
            let own = items.iter_mut().filter(|item| item.notice.session == session.id);
            own.for_each(|item| item.follow(&session, actor));
        }
        Ok(items)
    }

    /// The same notices, in the words that they were sent with.
    pub async fn inbox_as_sent(&self, actor: &Actor) -> Result<Vec<InboxItem>> {
        let mut items = Vec::new();
        let mut before = i64::MAX;
        // A notice to the caller's team may leave the caller out, so one batch does not always fill the inbox.
        loop {
            let batch = self.notices_addressed_to(actor, before).await?;
            let last_batch = batch.len() < INBOX_ITEMS;
            for (id, body, read) in batch {
                let StoredNotice { notice, audience, .. } = from_json(&body)?;
                items.extend(audience.includes(actor).then_some(InboxItem::new(id, read > 0, notice)));
                before = id;
            }
            if last_batch || items.len() >= INBOX_ITEMS {
                items.truncate(INBOX_ITEMS);
                return Ok(items);
            }
        }
    }

    /// No inbox shows a notice from this time or before, in milliseconds.
    pub(super) fn inbox_start(&self) -> i64 {
        self.now().millis() - i64::from(INBOX_DAYS) * 24 * 3600 * 1000
    }

    async fn notices_addressed_to(&self, actor: &Actor, before: i64) -> Result<Vec<(i64, String, i64)>> {
        let addresses = Audience::addresses_of(actor);
        let rows: Vec<String> = (4..).take(addresses.len()).map(|number| format!("(${number})")).collect();
        // `oldest` stops each address at one inbox's worth. `+ 0` keeps SQLite from reading all 30 days by the primary key.
        let sql = format!(
            "WITH own (address) AS (VALUES {}), \
             bounds AS MATERIALIZED (SELECT address, COALESCE((SELECT notice_id FROM notice_addresses \
                 WHERE address = own.address AND notice_id < $3 \
                 ORDER BY notice_id DESC LIMIT 1 OFFSET {INBOX_ITEMS}), 0) AS oldest FROM own) \
             SELECT id, body, (SELECT COUNT(*) FROM notices_read WHERE person_key = $1 AND notice_id = id) \
             FROM notices WHERE id IN (SELECT DISTINCT notice_id FROM bounds CROSS JOIN notice_addresses filed \
                 WHERE filed.address = bounds.address AND notice_id > oldest AND notice_id < $3 AND noticed_at + 0 > $2 \
                 ORDER BY notice_id DESC LIMIT {INBOX_ITEMS}) \
             ORDER BY id DESC",
            rows.join(", ")
        );
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(actor.person.key()).bind(self.inbox_start()).bind(before);
        Ok(addresses.into_iter().fold(query, |query, address| query.bind(address)).fetch_all(&self.pool).await?)
    }
}
