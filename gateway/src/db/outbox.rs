//! The notices that each channel has yet to take, and how its latest try went.

use tower_shared::{audit::Severity, notice::Notice, time::Time};

use super::{Db, Result, Tx};

/// One try at giving one notice to one channel.
#[derive(Clone, Copy)]
pub struct Delivery<'a> {
    pub channel: &'a str,
    pub notice_id: i64,
    /// Counts from 1. It fences the try's writes against a replica that took the notice over.
    pub number: i64,
}

pub struct ChannelState {
    pub tried_at: Time,
    pub problem: Option<String>,
    pub waiting: i64,
}

impl Db {
    /// The channels that have a notice that is due, paused or not.
    pub async fn channels_with_due_deliveries(&self) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT DISTINCT channel FROM outbox WHERE due_at <= $1");
        Ok(query.bind(self.now().millis()).fetch_all(&self.pool).await?)
    }

    /// The channel's most urgent notice that is due, unless the channel is paused.
    pub async fn next_delivery<'a>(&self, channel: &'a str) -> Result<Option<Delivery<'a>>> {
        let query = sqlx::query_as(
            "SELECT notice_id, tries FROM outbox WHERE channel = $1 AND due_at <= $2 \
             AND NOT EXISTS (SELECT 1 FROM channels WHERE name = $1 AND paused_until > $2) \
             ORDER BY critical DESC, notice_id LIMIT 1",
        );
        let due: Option<(i64, i64)> = query.bind(channel).bind(self.now().millis()).fetch_optional(&self.pool).await?;
        Ok(due.map(|(notice_id, tries)| Delivery { channel, notice_id, number: tries + 1 }))
    }

    /// A session's critical notice that has not been tried yet, due or not.
    pub async fn first_critical_delivery<'a>(
        &self,
        channel: &'a str,
        session_id: &str,
    ) -> Result<Option<Delivery<'a>>> {
        let query =
            "SELECT notice_id FROM outbox WHERE channel = $1 AND session_id = $2 AND critical = 1 AND tries = 0";
        let found = sqlx::query_scalar(query).bind(channel).bind(session_id).fetch_optional(&self.pool).await?;
        Ok(found.map(|notice_id| Delivery { channel, notice_id, number: 1 }))
    }

    /// `None` before the channel's first try.
    pub async fn channel_state(&self, channel: &str) -> Result<Option<ChannelState>> {
        let query = sqlx::query_as(
            "SELECT tried_at, problem, (SELECT COUNT(*) FROM outbox WHERE channel = $1) FROM channels WHERE name = $1",
        );
        let row = query.bind(channel).fetch_optional(&self.pool).await?;
        Ok(row.map(|(at, problem, waiting)| ChannelState { tried_at: Time::from_millis(at), problem, waiting }))
    }
}

impl Tx<'_> {
    pub async fn queue_delivery(&mut self, channel: &str, notice_id: i64, notice: &Notice, due: Time) -> Result<()> {
        sqlx::query(
            "INSERT INTO outbox (channel, notice_id, session_id, critical, tries, due_at) VALUES ($1, $2, $3, $4, 0, $5)",
        )
        .bind(channel)
        .bind(notice_id)
        .bind(&notice.session)
        .bind(i64::from(notice.severity == Severity::Critical))
        .bind(due.millis())
        .execute(self.conn())
        .await?;
        Ok(())
    }

    /// Keeps other replicas from the notice until then. False when one of them was quicker.
    pub async fn claim_delivery(&mut self, delivery: Delivery<'_>, until: Time) -> Result<bool> {
        self.reschedule(delivery, delivery.number - 1, until).await
    }

    pub async fn postpone_delivery(&mut self, delivery: Delivery<'_>, due: Time) -> Result<()> {
        self.reschedule(delivery, delivery.number, due).await.map(drop)
    }

    async fn reschedule(&mut self, delivery: Delivery<'_>, tries_so_far: i64, due: Time) -> Result<bool> {
        let query = "UPDATE outbox SET tries = $1, due_at = $2 WHERE channel = $3 AND notice_id = $4 AND tries = $5";
        let query = sqlx::query(query).bind(delivery.number).bind(due.millis());
        let query = query.bind(delivery.channel).bind(delivery.notice_id).bind(tries_so_far);
        Ok(query.execute(self.conn()).await?.rows_affected() == 1)
    }

    pub async fn remove_delivery(&mut self, delivery: Delivery<'_>) -> Result<()> {
        let query = sqlx::query("DELETE FROM outbox WHERE channel = $1 AND notice_id = $2");
        query.bind(delivery.channel).bind(delivery.notice_id).execute(self.conn()).await?;
        Ok(())
    }

    /// A pause is only ever lengthened.
    pub async fn set_channel_state(&mut self, channel: &str, problem: Option<String>, pause_until: Time) -> Result<()> {
        sqlx::query(
            "INSERT INTO channels (name, tried_at, problem, paused_until) VALUES ($1, $2, $3, $4) \
             ON CONFLICT (name) DO UPDATE SET tried_at = $2, problem = $3, \
             paused_until = CASE WHEN channels.paused_until > $4 THEN channels.paused_until ELSE $4 END",
        )
        .bind(channel)
        .bind(self.db.now().millis())
        .bind(problem)
        .bind(pause_until.millis())
        .execute(self.conn())
        .await?;
        Ok(())
    }
}
