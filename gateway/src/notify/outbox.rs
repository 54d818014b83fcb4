//! Gets each notice to each channel.
//!
//! The queue is a table, so it outlives a restart. A replica claims a row before it sends, so only one does. A notice
//! is sent twice only if the channel took it and its answer, or the replica, was lost.

use std::{collections::HashSet, pin::pin, sync::Arc, time::Duration};

use futures::{
    StreamExt,
    future::join_all,
    stream::{self, FuturesUnordered},
};
use tokio_util::sync::CancellationToken;
use tower_connectors::delivery::Undelivered;
use tower_shared::{
    audit::Draft,
    notice::{Notice, retry},
    time::Time,
};

use super::{
    Notifier,
    channels::{Channel, SEND_SECONDS},
};
use crate::db::{self, Delivery, StoredNotice};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const ANNOUNCE_TIMEOUT: Duration = Duration::from_secs(2);
/// Outlasts a try, so a claim lapses only when its replica has died.
const CLAIM_SECONDS: u32 = SEND_SECONDS + 10;

impl Notifier {
    /// Announces broken glass on every channel at once, even a paused one, and returns within 2 s whatever they do.
    pub async fn announce_now(self: Arc<Self>, session_id: String) {
        // A slow channel's try goes on after the wait. Cutting it off would send the notice a second time.
        let tries = tokio::spawn(async move {
            for outcome in join_all(self.channels.iter().map(|channel| self.announce(channel, &session_id))).await {
                if let Err(error) = outcome {
                    tracing::warn!(%error, session = session_id, "could not announce broken glass");
                }
            }
        });
        if tokio::time::timeout(ANNOUNCE_TIMEOUT, tries).await.is_err() {
            tracing::warn!("a channel is slow to take the announcement of broken glass; going on without it");
        }
    }

    async fn announce(&self, channel: &Channel, session_id: &str) -> db::Result<()> {
        match self.db.first_critical_delivery(&channel.name, session_id).await? {
            Some(delivery) => self.deliver(channel, delivery).await,
            None => Ok(()),
        }
    }

    /// Works through the outbox. Channels are served side by side, so a dead one holds up no other, and one query finds
    /// those with work, so an idle one costs nothing.
    ///
    /// A try that has begun is finished, since one that was cut off would be made twice.
    pub async fn deliver_until(self: Arc<Self>, shutdown: CancellationToken) {
        if self.channels.is_empty() {
            return;
        }
        let (mut busy, mut serving) = (HashSet::new(), FuturesUnordered::new());
        let mut with_work = pin!(stream::unfold(self.db.changes(), |mut changes| async {
            drop(tokio::time::timeout(POLL_INTERVAL, changes.changed()).await);
            Some((self.channels_with_work().await, changes))
        }));
        loop {
            tokio::select! {
                () = shutdown.cancelled() => break,
                Some(done) = serving.next() => { busy.remove(done); }
                Some(channels) = with_work.next() => {
                    let idle = channels.into_iter().filter(|channel: &&Channel| busy.insert(channel.name.as_str()));
                    serving.extend(idle.map(|channel| self.serve(channel, &shutdown)));
                }
            }
        }
        serving.count().await;
    }

    async fn channels_with_work(&self) -> Vec<&Channel> {
        let names = self.db.channels_with_due_deliveries().await.unwrap_or_else(|error| {
            tracing::warn!(%error, "could not read the outbox");
            Vec::new()
        });
        self.channels.iter().filter(|channel| names.contains(&channel.name)).collect()
    }

    /// Sends all that is due, and then gives the channel's name.
    async fn serve<'a>(&self, channel: &'a Channel, shutdown: &CancellationToken) -> &'a str {
        while !shutdown.is_cancelled() {
            match self.deliver_next(channel).await {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) => tracing::warn!(%error, channel = channel.name, "could not work through the outbox"),
            }
            break;
        }
        &channel.name
    }

    /// Says whether anything was due.
    async fn deliver_next(&self, channel: &Channel) -> db::Result<bool> {
        let Some(delivery) = self.db.next_delivery(&channel.name).await? else { return Ok(false) };
        self.deliver(channel, delivery).await.map(|()| true)
    }

    async fn deliver(&self, channel: &Channel, delivery: Delivery<'_>) -> db::Result<()> {
        let Some(stored) = self.claim(delivery).await? else { return Ok(()) };
        let outcome = if retry::is_stale(stored.notice.at, self.db.now()) {
            Err(Undelivered::ForGood("it was not taken within a day".into()))
        } else {
            channel.send(self, delivery.notice_id, &stored).await
        };
        if let Err(error) = &outcome {
            tracing::warn!(%error, channel = channel.name, session = stored.notice.session, "not delivered");
        }
        self.save_outcome(delivery, &stored.notice, outcome).await
    }

    async fn claim(&self, delivery: Delivery<'_>) -> db::Result<Option<StoredNotice>> {
        let mut tx = self.db.write().await?;
        if !tx.claim_delivery(delivery, self.db.now().plus_seconds(CLAIM_SECONDS)).await? {
            return Ok(None);
        }
        let stored = tx.notice(delivery.notice_id).await;
        // Also for a notice that can't be read, which would otherwise hold up all that follow it.
        tx.commit_quietly().await?;
        stored.map(Some)
    }

    async fn save_outcome(
        &self,
        delivery: Delivery<'_>,
        notice: &Notice,
        outcome: Result<(), Undelivered>,
    ) -> db::Result<()> {
        let mut tx = self.db.write().await?;
        let (now, mut pause_until) = (self.db.now(), Time::default());
        match &outcome {
            Ok(()) => tx.remove_delivery(delivery).await?,
            Err(Undelivered::ForNow { retry_after, .. }) => {
                pause_until = retry_after.map_or(pause_until, |wait| retry::pause_until(wait, now));
                let failures = u32::try_from(delivery.number).unwrap_or(u32::MAX);
                tx.postpone_delivery(delivery, retry::next_try(failures, now)).await?;
            }
            Err(Undelivered::ForGood(cause)) => {
                tx.remove_delivery(delivery).await?;
                tx.audit(Draft::undelivered(notice, delivery.channel, cause)).await?;
            }
        }
        tx.set_channel_state(delivery.channel, outcome.err().map(|error| error.to_string()), pause_until).await?;
        tx.commit_quietly().await
    }
}
