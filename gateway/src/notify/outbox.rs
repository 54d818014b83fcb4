//! Gets each notice to each channel.
//!
//! The queue is a table, so it outlives a restart. A replica claims a row before it sends, so only one does. A notice
//! is sent twice only if the channel took it and its answer, or the replica, was lost.

use std::time::Duration;

use futures::future::join_all;
use tower_connectors::delivery::Undelivered;
use tower_shared::{
    audit::{Draft, Severity},
    notice::{Notice, NoticeKind, retry},
    time::Time,
};

use super::{
    Stored,
    channels::{Channel, SEND_SECONDS},
};
use crate::{
    app::{App, now},
    audit,
    db::{Tx, from_json},
};

const LOOK_EVERY: Duration = Duration::from_millis(500);
const ANNOUNCE_PATIENCE: Duration = Duration::from_secs(2);
/// How long broken glass is left to [`attempt_now`], which can only wait for a try that it makes itself.
const ANNOUNCE_HEAD_START_SECONDS: u32 = 5;
/// Outlasts a try, so a claim lapses only when its replica has died.
const CLAIM_SECONDS: u32 = SEND_SECONDS + 10;

pub(super) async fn add(app: &App, tx: &mut Tx<'_>, id: i64, notice: &Notice) -> sqlx::Result<()> {
    let wait = if notice.kind == NoticeKind::GlassBroken { ANNOUNCE_HEAD_START_SECONDS } else { 0 };
    for channel in &app.channels.0 {
        sqlx::query(
            "INSERT INTO outbox (channel, notice_id, session_id, critical, tries, due_at) VALUES ($1, $2, $3, $4, 0, $5)",
        )
        .bind(channel.name())
        .bind(id)
        .bind(&notice.session)
        .bind(i64::from(notice.severity == Severity::Critical))
        .bind(now().plus_seconds(wait).millis())
        .execute(tx.conn())
        .await?;
    }
    Ok(())
}

/// Announces broken glass on every channel at once, even a paused one, and returns within 2 s whatever they do.
pub async fn attempt_now(app: &App, session_id: &str) {
    let (app, session_id) = (app.clone(), session_id.to_owned());
    // A slow channel's try goes on after the wait. Cutting it off would send the notice a second time.
    let tries = tokio::spawn(async move {
        for outcome in join_all(app.channels.0.iter().map(|channel| announce(&app, channel, &session_id))).await {
            if let Err(error) = outcome {
                tracing::warn!(%error, session = session_id, "could not announce broken glass");
            }
        }
    });
    if tokio::time::timeout(ANNOUNCE_PATIENCE, tries).await.is_err() {
        tracing::warn!("a channel is slow to take the announcement of broken glass; going on without it");
    }
}

async fn announce(app: &App, channel: &Channel, session_id: &str) -> sqlx::Result<()> {
    let query = "SELECT notice_id FROM outbox WHERE channel = $1 AND session_id = $2 AND critical = 1 AND tries = 0";
    match sqlx::query_scalar(query).bind(channel.name()).bind(session_id).fetch_optional(app.db.pool()).await? {
        Some(notice_id) => Try { app, channel, notice_id, number: 1 }.run().await,
        None => Ok(()),
    }
}

/// Each channel has its own loop, so a dead one holds up no other.
pub async fn run_forever(app: &App) {
    join_all(app.channels.0.iter().map(|channel| serve(app, channel))).await;
}

async fn serve(app: &App, channel: &Channel) {
    let mut changes = app.db.changes();
    while !app.shutdown.is_cancelled() {
        match send_next(app, channel).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => tracing::warn!(%error, channel = channel.name(), "could not work through the outbox"),
        }
        app.shutdown.run_until_cancelled(tokio::time::timeout(LOOK_EVERY, changes.changed())).await;
    }
}

/// Whether anything was due.
async fn send_next(app: &App, channel: &Channel) -> sqlx::Result<bool> {
    let query = sqlx::query_as(
        "SELECT notice_id, tries FROM outbox WHERE channel = $1 AND due_at <= $2 \
         AND NOT EXISTS (SELECT 1 FROM channels WHERE name = $1 AND paused_until > $2) \
         ORDER BY critical DESC, notice_id LIMIT 1",
    );
    let due: Option<(i64, i64)> = query.bind(channel.name()).bind(now().millis()).fetch_optional(app.db.pool()).await?;
    let Some((notice_id, tries)) = due else { return Ok(false) };
    Try { app, channel, notice_id, number: tries + 1 }.run().await.map(|()| true)
}

/// Its number fences every write, against a replica that took the notice over after the claim lapsed.
struct Try<'a> {
    app: &'a App,
    channel: &'a Channel,
    notice_id: i64,
    number: i64,
}

impl Try<'_> {
    async fn run(&self) -> sqlx::Result<()> {
        let Some(stored) = self.claim().await? else { return Ok(()) };
        let outcome = if retry::is_stale(stored.notice.at, now()) {
            Err(Undelivered::ForGood("it was not taken within a day".into()))
        } else {
            self.channel.send(self.app, self.notice_id, &stored).await
        };
        if let Err(error) = &outcome {
            tracing::warn!(%error, channel = self.channel.name(), session = stored.notice.session, "not delivered");
        }
        self.settle(&stored.notice, outcome).await
    }

    async fn claim(&self) -> sqlx::Result<Option<Stored>> {
        let mut tx = self.app.db.write().await?;
        if !self.reschedule(&mut tx, self.number - 1, now().plus_seconds(CLAIM_SECONDS)).await? {
            return Ok(None);
        }
        let query = sqlx::query_scalar("SELECT body FROM notices WHERE id = $1").bind(self.notice_id);
        let body: String = query.fetch_one(tx.conn()).await?;
        tx.commit_quietly().await?;
        from_json(&body).map(Some)
    }

    async fn settle(&self, notice: &Notice, outcome: Result<(), Undelivered>) -> sqlx::Result<()> {
        let mut tx = self.app.db.write().await?;
        let mut paused_until = Time::default();
        match &outcome {
            Ok(()) => self.remove(&mut tx).await?,
            Err(Undelivered::ForNow { retry_after, .. }) => {
                paused_until = retry_after.map_or(paused_until, |wait| retry::pause_until(wait, now()));
                let failures = u32::try_from(self.number).unwrap_or(u32::MAX);
                self.reschedule(&mut tx, self.number, retry::next_try(failures, now())).await?;
            }
            Err(Undelivered::ForGood(cause)) => {
                self.remove(&mut tx).await?;
                audit::append(&mut tx, Draft::undelivered(notice, self.channel.name(), cause)).await?;
            }
        }
        sqlx::query(
            "INSERT INTO channels (name, tried_at, problem, paused_until) VALUES ($1, $2, $3, $4) \
             ON CONFLICT (name) DO UPDATE SET tried_at = $2, problem = $3, \
             paused_until = CASE WHEN channels.paused_until > $4 THEN channels.paused_until ELSE $4 END",
        )
        .bind(self.channel.name())
        .bind(now().millis())
        .bind(outcome.err().map(|error| error.to_string()))
        .bind(paused_until.millis())
        .execute(tx.conn())
        .await?;
        tx.commit_quietly().await
    }

    /// False when the row no longer has `tries_so_far`, because another replica has been at it.
    async fn reschedule(&self, tx: &mut Tx<'_>, tries_so_far: i64, due_at: Time) -> sqlx::Result<bool> {
        sqlx::query("UPDATE outbox SET tries = $1, due_at = $2 WHERE channel = $3 AND notice_id = $4 AND tries = $5")
            .bind(self.number)
            .bind(due_at.millis())
            .bind(self.channel.name())
            .bind(self.notice_id)
            .bind(tries_so_far)
            .execute(tx.conn())
            .await
            .map(|done| done.rows_affected() == 1)
    }

    async fn remove(&self, tx: &mut Tx<'_>) -> sqlx::Result<()> {
        let query = sqlx::query("DELETE FROM outbox WHERE channel = $1 AND notice_id = $2");
        query.bind(self.channel.name()).bind(self.notice_id).execute(tx.conn()).await.map(drop)
    }
}
