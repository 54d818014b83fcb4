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

use super::Fenced;
use crate::{
    app::{App, now},
    lease::Lease,
    recording::{self, Error, MAX_SEGMENT_BYTES, Position},
};

/// With this much waiting a checkpoint goes early, so that the supervisor's journal does not fill.
const EARLY_WEIGHT: usize = JOURNAL_CAPACITY / 4;
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// How long the end of a session waits for the store, before the database takes the rest.
const SPOOL_AFTER: Duration = Duration::from_secs(3);

pub struct Recorder {
    app: App,
    lease: Lease,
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
    pub fn new(app: App, lease: Lease, reached: Position) -> Self {
        Self {
            app,
            lease,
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
            EventKind::Unknown => {}
        }
        let bytes = self.reached.bytes + (self.lines.len() - length) as u64;
        self.reached = Position { last_event: number, bytes, micros };
        self.weight += event.weight();
        let interval = Duration::from_secs(self.app.config.times.checkpoint.into());
        self.due.get_or_insert_with(|| Instant::now() + interval);
        if self.lines.len() > MAX_SEGMENT_BYTES / 2 {
            self.cut();
        }
    }

    pub fn is_pending(&self) -> bool {
        self.stored < self.reached.last_event
    }

    /// Begins a checkpoint, if one is due and none is under way.
    pub fn poke(&mut self) {
        if self.writing.is_some() {
            return;
        }
        if self.checkpoints.is_empty()
            && (self.weight >= EARLY_WEIGHT || self.due.is_some_and(|at| at <= Instant::now()))
        {
            self.cut();
        }
        let Some((reached, lines)) = self.checkpoints.front().cloned() else { return };
        let (app, lease, is_retry) = (self.app.clone(), self.lease.clone(), self.failure.is_some());
        self.writing = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            if is_retry {
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            // A store or a database that neither answers nor refuses counts as away too.
            let patience = Duration::from_secs((app.config.times.store_outage / 3).max(5).into());
            let (began, append) = (now(), recording::append(&app, &lease, reached, lines));
            let result = tokio::time::timeout(patience, append).await;
            (began, result.unwrap_or(Err(recording::StoreError::TimedOut.into())))
        })));
    }

    /// Resolves when the checkpoint under way has succeeded or failed. Safe to cancel.
    pub async fn written(&mut self) -> Result<(), Fenced> {
        let Some(writing) = &mut self.writing else { return std::future::pending().await };
        let finished = writing.await;
        self.writing = None;
        let (began, result) = finished.unwrap_or_else(|error| (now(), Err(Error::Inconsistent(error.to_string()))));
        self.note(began, result)
    }

    /// Makes everything durable, in the store or else in the database, however long that takes.
    pub async fn flush(&mut self) -> Result<(), Fenced> {
        if self.writing.is_some() && self.failure.is_none() {
            tokio::time::timeout(SPOOL_AFTER, self.written()).await.unwrap_or(Ok(()))?;
        }
        self.writing = None;
        self.cut();
        let mut store_works = self.failure.is_none();
        while let Some((reached, lines)) = self.checkpoints.front().cloned() {
            if store_works {
                let append = recording::append(&self.app, &self.lease, reached, lines.clone());
                store_works = matches!(tokio::time::timeout(SPOOL_AFTER, append).await, Ok(Ok(())));
            }
            let result =
                if store_works { Ok(()) } else { recording::spool(&self.app, &self.lease, reached, lines).await };
            self.note(now(), result)?;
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

    fn note(&mut self, began: Time, result: Result<(), Error>) -> Result<(), Fenced> {
        match result {
            Ok(()) => {
                self.stored = self.checkpoints.pop_front().map_or(self.stored, |(reached, _)| reached.last_event);
                (self.stored_at, self.failure) = (Some(now()), None);
            }
            Err(error) if error.is_fenced() => return Err(Fenced),
            Err(error) => {
                if self.failure.is_none() {
                    tracing::warn!(session = self.lease.session_id, %error, "checkpoints are failing");
                }
                self.failure = Some((self.failure.take().map_or(began, |(since, _)| since), error.to_string()));
            }
        }
        Ok(())
    }
}
