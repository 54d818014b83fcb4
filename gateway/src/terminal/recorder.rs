//! Turns events into cast lines, and stores them a checkpoint at a time while more arrive.

use std::{collections::VecDeque, time::Duration};

use bytes::Bytes;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use tower_shared::{
    cast::writer,
    time::Time,
    wire::{Event, EventKind, JOURNAL_CAPACITY},
};

use super::{Context, LeaseLost};
use crate::{
    db::Position,
    recording::{BucketError, Error, MAX_SEGMENT_BYTES},
};

/// With this much waiting a checkpoint goes early, so that the supervisor's journal does not fill.
const EARLY_WEIGHT: usize = JOURNAL_CAPACITY / 4;
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// How long the end of a session waits for the bucket, before the database takes the rest.
const SPOOL_AFTER: Duration = Duration::from_secs(3);

pub struct Recorder {
    context: Context,
    /// With the lines that are not stored yet.
    pub reached: Position,
    /// The last event that is durable.
    pub stored: u64,
    pub stored_at: Option<Time>,
    /// Since when checkpoints have failed, and the latest cause.
    pub failure: Option<(Time, String)>,
    lines: Vec<u8>,
    weight: usize,
    due: Option<Instant>,
    checkpoints: VecDeque<(Position, Bytes)>,
    /// Writes the first of them, and says when it began.
    writing: Option<AbortOnDropHandle<(Time, Result<(), Error>)>>,
}

impl Recorder {
    pub fn new(context: Context, reached: Position) -> Self {
        Self {
            context,
            reached,
            stored: reached.last_event,
            stored_at: None,
            failure: None,
            lines: Vec::new(),
            weight: 0,
            due: None,
            checkpoints: VecDeque::new(),
            writing: None,
        }
    }

    pub fn record(&mut self, number: u64, event: &Event) {
        let (length, micros) = (self.lines.len(), event.micros.max(self.reached.micros));
        match &event.kind {
            EventKind::Output(bytes) => writer::output(&mut self.lines, micros, bytes),
            EventKind::Input(bytes) => writer::input(&mut self.lines, micros, bytes),
            EventKind::Resize(size) => writer::resize(&mut self.lines, micros, *size),
            EventKind::Trace(trace) => writer::trace(&mut self.lines, micros, trace),
            EventKind::Unknown => {}
        }
        let bytes = self.reached.bytes + (self.lines.len() - length) as u64;
        self.reached = Position { last_event: number, bytes, micros };
        self.weight += event.weight();
        let interval = Duration::from_secs(self.context.times.checkpoint.into());
        self.due.get_or_insert_with(|| Instant::now() + interval);
        if self.lines.len() > MAX_SEGMENT_BYTES / 2 {
            self.cut();
        }
    }

    pub fn is_pending(&self) -> bool {
        self.stored < self.reached.last_event
    }

    /// Begins a checkpoint, if one is due and none is under way.
    pub fn start_checkpoint_if_due(&mut self) {
        if self.writing.is_some() {
            return;
        }
        if self.checkpoints.is_empty()
            && (self.weight >= EARLY_WEIGHT || self.due.is_some_and(|at| at <= Instant::now()))
        {
            self.cut();
        }
        let Some((reached, lines)) = self.checkpoints.front().cloned() else { return };
        let (context, is_retry) = (self.context.clone(), self.failure.is_some());
        self.writing = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            if is_retry {
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            // A bucket or a database that neither answers nor refuses has failed too.
            let timeout = Duration::from_secs((context.times.store_outage / 3).max(5).into());
            let (began, append) = (context.db.now(), context.recordings.append(&context.lease, reached, lines));
            let result = tokio::time::timeout(timeout, append).await;
            (began, result.unwrap_or(Err(BucketError::TimedOut.into())))
        })));
    }

    /// Resolves when the checkpoint under way has succeeded or failed. Safe to cancel.
    pub async fn checkpoint_finished(&mut self) -> Result<(), LeaseLost> {
        let Some(writing) = &mut self.writing else { return std::future::pending().await };
        let finished = writing.await;
        self.writing = None;
        let (began, result) =
            finished.unwrap_or_else(|error| (self.context.db.now(), Err(Error::Inconsistent(error.to_string()))));
        self.handle_result(began, result)
    }

    /// Makes everything durable, in the bucket or else in the database, however long that takes.
    pub async fn flush(&mut self) -> Result<(), LeaseLost> {
        if self.writing.is_some() && self.failure.is_none() {
            tokio::time::timeout(SPOOL_AFTER, self.checkpoint_finished()).await.unwrap_or(Ok(()))?;
        }
        self.writing = None;
        self.cut();
        let mut bucket_works = self.failure.is_none();
        while let Some((reached, lines)) = self.checkpoints.front().cloned() {
            if bucket_works {
                let append = self.context.recordings.append(&self.context.lease, reached, lines.clone());
                bucket_works = matches!(tokio::time::timeout(SPOOL_AFTER, append).await, Ok(Ok(())));
            }
            let result = if bucket_works {
                Ok(())
            } else {
                self.context.recordings.spool(&self.context.lease, reached, lines).await
            };
            self.handle_result(self.context.db.now(), result)?;
            if self.failure.is_some() {
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        }
        Ok(())
    }

    fn cut(&mut self) {
        if !self.lines.is_empty() {
            self.checkpoints.push_back((self.reached, std::mem::take(&mut self.lines).into()));
        }
        (self.weight, self.due) = (0, None);
    }

    fn handle_result(&mut self, began: Time, result: Result<(), Error>) -> Result<(), LeaseLost> {
        match result {
            Ok(()) => {
                self.stored = self.checkpoints.pop_front().map_or(self.stored, |(reached, _)| reached.last_event);
                (self.stored_at, self.failure) = (Some(self.context.db.now()), None);
            }
            Err(error) if error.is_lease_lost() => return Err(LeaseLost),
            Err(error) => {
                if self.failure.is_none() {
                    tracing::warn!(session = self.context.lease.session_id, %error, "checkpoints are failing");
                }
                self.failure = Some((self.failure.take().map_or(began, |(since, _)| since), error.to_string()));
            }
        }
        Ok(())
    }
}
