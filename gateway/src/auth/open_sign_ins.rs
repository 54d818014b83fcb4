//! Tells long connections that the sign-in which opened them has ended, on whichever replica that happened.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::db::{Db, SignInId};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The sign-ins that have a terminal, a log or a download open on this replica. One query asks about all of them.
pub struct OpenSignIns {
    db: Db,
    /// Dropping a sender wakes those who wait for its sign-in's end.
    open: Mutex<HashMap<SignInId, watch::Sender<()>>>,
}

impl OpenSignIns {
    pub fn new(db: Db) -> Self {
        Self { db, open: Mutex::default() }
    }

    fn open(&self) -> MutexGuard<'_, HashMap<SignInId, watch::Sender<()>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Resolves once the person has signed out or been revoked; never for `None`.
    ///
    /// A sign-in that only lapses closes nothing, so that nobody loses a terminal in the middle of an incident.
    pub fn ended(&self, id: Option<SignInId>) -> impl Future<Output = ()> + Send + use<> {
        let receiver = id.map(|id| self.open().entry(id).or_default().subscribe());
        async move {
            match receiver {
                Some(mut receiver) => while receiver.changed().await.is_ok() {},
                None => std::future::pending().await,
            }
        }
    }

    /// Nothing is closed while the database is unreachable: nobody can sign out or be revoked then either.
    pub async fn close_ended(&self) {
        self.open().retain(|_, sender| sender.receiver_count() > 0);
        let ids: Vec<SignInId> = self.open().keys().cloned().collect();
        match self.db.ended_sign_ins(ids).await {
            Ok(ended) => self.open().retain(|id, _| !ended.contains(id)),
            Err(error) => tracing::debug!(%error, "could not check the open sign-ins"),
        }
    }

    pub async fn close_ended_until(self: Arc<Self>, shutdown: CancellationToken) {
        let closing = async {
            loop {
                tokio::time::sleep(POLL_INTERVAL).await;
                self.close_ended().await;
            }
        };
        shutdown.run_until_cancelled(closing).await;
    }
}
