//! The state of one running session, and one turn of its loop over the attach, the browsers, the recorder and the clock.

use std::time::Duration;

use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{Instant, Interval, MissedTickBehavior},
};
use tower_shared::{
    cast::writer,
    download,
    ending::{Ending, Signals, StreamFacts},
    scratch,
    session::{EndReason, Session, State},
    terminal::{Checkpoint, FromGateway, LinkState, ReplayBuffer, SessionLimits, Status, Viewers},
    wire::{Driver, EventKind, Exit, Health, Report, Resume},
};

use super::{
    Context, LeaseLost, ViewerEvent,
    attach::{Attach, AttachEvent},
    download::CurrentDownload,
    recorder::Recorder,
};
use crate::{db, kube::AttachError, retry::retry_forever};

/// A container takes an attach well before its pod's status says so. Trying often is what makes a start quick.
const FAST_RETRY: Duration = Duration::from_millis(20);
const FAST_RETRIES_FOR: Duration = Duration::from_secs(5);
const SLOW_RETRY: Duration = Duration::from_millis(250);
/// The screen is not worth a long wait for a bucket that is unreachable.
const SCREEN_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// The session is not active on its record yet, so the supervisor holds the shell back.
    Starting,
    Running,
    /// The session has ended. The shell is being stopped, and the rest of its output stored.
    Stopping {
        shell_started: bool,
    },
}

pub struct SessionTask {
    pub(super) context: Context,
    pub(super) session: Session,
    pub(super) phase: Phase,
    pub(super) driver: Driver,
    pub(super) recorder: Recorder,
    pub(super) viewers: Viewers,
    pub(super) limits: SessionLimits,
    pub(super) viewer_events: mpsc::Receiver<ViewerEvent>,
    pub(super) health: Health,
    /// Why no attach is open.
    pub(super) attach_error: Option<AttachError>,
    pub(super) exit: Option<Exit>,
    /// Writes the audit entry for putting off the idle limit, and gives the command that it is for.
    pub(super) idle_audit: JoinSet<db::Result<u64>>,
    download: CurrentDownload,
    /// The socket that was last told how much input the shell has taken, and that count.
    input_told: Option<(u64, u64)>,
    waiting_for: Option<String>,
    has_gap: bool,
    was_complete: bool,
    attach: Attach,
    unlinked_since: Instant,
    ticks: Interval,
}

impl SessionTask {
    /// Reads where the session's recording stands, and begins to attach. It waits for the database if it has to.
    pub async fn prepare(context: Context, session: Session, viewer_events: mpsc::Receiver<ViewerEvent>) -> Self {
        let id = &session.id;
        let keys = retry_forever("read the session's keys", || context.db.stream_keys(id)).await;
        let reached = retry_forever("find the recording's end", || context.recordings.position(id)).await;
        let (phase, viewers) = match session.active_at {
            Some(_) => (Phase::Running, Viewers::resuming(&earlier_output(&context, id).await)),
            None => (Phase::Starting, Viewers::default()),
        };
        let resume = Resume { epoch: context.lease.epoch.cast_unsigned(), last_event: reached.last_event };
        let mut driver = Driver::new(keys.private, resume);
        driver.wishes.start = session.state == State::Active;
        if scratch::has_user_to_itself(&session) {
            driver.claim_user();
        }
        let log_limit = download::log_cap(&session);
        let mut ticks = tokio::time::interval(Driver::TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            phase,
            driver,
            recorder: Recorder::new(context.clone(), reached),
            viewers,
            limits: SessionLimits::new(context.times, context.max_recording_bytes, log_limit, context.db.now()),
            viewer_events,
            health: Health::Fine,
            attach_error: Some(AttachError::Unanswered),
            exit: None,
            idle_audit: JoinSet::new(),
            download: CurrentDownload::default(),
            input_told: None,
            waiting_for: None,
            has_gap: false,
            was_complete: keys.complete,
            attach: Attach::after(Duration::ZERO, &context, &session),
            unlinked_since: Instant::now(),
            ticks,
            session,
            context,
        }
    }

    pub fn is_starting(&self) -> bool {
        self.phase == Phase::Starting
    }

    /// Tells the browsers what holds the debug container up.
    pub fn set_waiting_for(&mut self, words: Option<String>) {
        self.waiting_for = words;
    }

    /// Whether the supervisor has answered, and waits for [`Self::start_shell`].
    pub fn is_ready_to_start(&self) -> bool {
        self.is_starting() && self.driver.is_linked()
    }

    /// Call it only once the session is active on its record.
    pub fn start_shell(&mut self) {
        (self.phase, self.driver.wishes.start) = (Phase::Running, true);
        // The last tick may still count the wait for a node as time out of reach.
        (self.health, self.waiting_for) = (Health::Fine, None);
    }

    /// Adds to `signals` what the task itself has seen of an ending.
    pub fn report_signals(&self, signals: &mut Signals) {
        signals.exit = self.exit;
        if self.has_gap {
            signals.limit = Some(Ending::new(EndReason::RecordingFailed, "Part of the recording is missing."));
        }
        let lost = |detail: String| Some(Ending::new(EndReason::SupervisorLost, detail));
        match self.health {
            _ if self.phase != Phase::Running => {}
            Health::Silent => signals.link = lost("The debug container fell silent.".into()),
            Health::Abandoned => {
                let cause = self.attach_error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
                signals.link = lost(format!("The debug container was out of reach for 2 minutes{cause}"));
            }
            Health::Fine | Health::Stalled => {
                signals.limit = signals.limit.take().or_else(|| self.limits.ending(self.context.db.now()));
            }
        }
    }

    pub(super) fn stream_facts(&self) -> StreamFacts {
        StreamFacts {
            shell_started: matches!(self.phase, Phase::Running | Phase::Stopping { shell_started: true }),
            exit_reported: self.exit.is_some(),
            has_gap: self.has_gap,
            was_complete: self.was_complete,
        }
    }

    /// Sends what is due to the supervisor, then handles one thing that happens. If that is `wake`, gives its output.
    pub async fn turn<T>(&mut self, wake: impl Future<Output = T>) -> Result<Option<T>, LeaseLost> {
        self.recorder.start_checkpoint_if_due();
        self.driver.wishes.stored = self.recorder.stored;
        self.limits.recorded_bytes = self.recorder.reached.bytes;
        self.download.sync(&mut self.driver);
        match self.driver.take_outgoing(self.viewers.room().min(self.limits.room())) {
            Ok(lines) => self.attach.write(lines),
            Err(error) => self.lose_attach(AttachError::Ended(error.to_string())),
        }
        tokio::select! {
            Some(event) = self.viewer_events.recv() => self.handle_viewer_event(event),
            event = self.attach.next() => self.handle_attach_event(event)?,
            written = self.recorder.checkpoint_finished() => written?,
            // A file that is leaving is the requester at work, however long it takes.
            () = self.download.reader_moved() => self.limits.last_input = self.context.db.now(),
            Some(Ok(audited)) = self.idle_audit.join_next() => self.finish_idle_postponement(audited),
            _ = self.ticks.tick() => self.tick(),
            output = wake => return Ok(Some(output)),
        }
        Ok(None)
    }

    pub(super) fn handle_viewer_event(&mut self, event: ViewerEvent) {
        let requester = self.viewers.requester_id();
        match event {
            ViewerEvent::Join(viewer) => {
                self.publish_status();
                self.viewers.join(viewer);
                self.publish_input_counts();
            }
            ViewerEvent::Input(id, bytes) if Some(id) == requester => match self.driver.type_in(&bytes) {
                Ok(()) => self.limits.hear(&bytes, self.context.db.now()),
                Err(error) => self.viewers.dismiss(id, FromGateway::Refused { message: error.to_string() }),
            },
            ViewerEvent::Resize(id, size) if Some(id) == requester => self.driver.wishes.size = Some(size),
            ViewerEvent::PostponeIdle(id, client) if Some(id) == requester => self.request_idle_postponement(client),
            ViewerEvent::Input(..) | ViewerEvent::Resize(..) | ViewerEvent::PostponeIdle(..) => {}
            ViewerEvent::Download(request) => self.download.start(&mut self.driver, request),
            ViewerEvent::Ack(id, bytes) => self.viewers.acknowledge(id, bytes),
            ViewerEvent::Leave(id) => self.viewers.leave(id),
        }
    }

    fn handle_attach_event(&mut self, event: AttachEvent) -> Result<(), LeaseLost> {
        match event {
            AttachEvent::Opened => {
                self.attach_error = None;
                self.driver.attached();
            }
            AttachEvent::Output(bytes) => match self.driver.receive(&bytes) {
                Ok(reports) => reports.into_iter().for_each(|report| self.handle_report(report)),
                Err(error) => self.lose_attach(AttachError::Ended(error.to_string())),
            },
            AttachEvent::Closed(error) => self.lose_attach(error),
            AttachEvent::LeaseLost => return Err(LeaseLost),
        }
        Ok(())
    }

    fn handle_report(&mut self, report: Report) {
        self.unlinked_since = Instant::now();
        self.has_gap |= report.after != self.recorder.reached.last_event;
        for (event, number) in report.events.iter().zip(report.after + 1..) {
            self.recorder.record(number, event);
            match &event.kind {
                EventKind::Output(bytes) => self.viewers.show(bytes),
                EventKind::Resize(size) => self.viewers.resize(*size),
                EventKind::Input(_) | EventKind::Trace(_) | EventKind::Unknown => {}
            }
        }
        if self.recorder.reached.last_event >= report.latest {
            self.viewers.caught_up(report.size);
        }
        if self.input_told.is_none() {
            self.publish_input_counts();
        }
        self.limits.logged_bytes = report.logged;
        self.exit = self.exit.or(report.exit);
    }

    fn lose_attach(&mut self, error: AttachError) {
        if self.driver.is_linked() {
            self.unlinked_since = Instant::now();
            if self.exit.is_none() {
                tracing::warn!(session = self.session.id, %error, "lost the attach");
            }
        }
        self.driver.detached();
        self.reattach(error);
    }

    fn reattach(&mut self, error: AttachError) {
        let fast = self.unlinked_since.elapsed() < FAST_RETRIES_FOR && !matches!(error, AttachError::Unreachable(_));
        self.attach_error = Some(error);
        self.attach = Attach::after(if fast { FAST_RETRY } else { SLOW_RETRY }, &self.context, &self.session);
    }

    fn tick(&mut self) {
        self.health = self.driver.tick();
        if self.health == Health::Stalled {
            self.reattach(AttachError::Unanswered);
        }
        // Neither limit runs before there is a shell to type in.
        let (now, starting) = (self.context.db.now(), self.phase == Phase::Starting);
        if starting {
            self.limits.last_input = now;
        }
        if starting || self.viewers.requester_id().is_some() {
            self.limits.last_present = now;
        }
        self.limits.follow_command(self.driver.foreground(), now);
        self.limits.store_failure.clone_from(&self.recorder.failure);
        self.publish_status();
        self.publish_input_counts();
    }

    fn publish_input_counts(&mut self) {
        if let Some((socket, (accepted, typed))) = self.viewers.requester_id().zip(self.driver.input_counts())
            && self.input_told.replace((socket, typed)) != Some((socket, typed))
        {
            self.viewers.tell_requester(FromGateway::Input { accepted, typed });
        }
    }

    fn publish_status(&mut self) {
        let link = match self.phase {
            Phase::Starting => LinkState::Starting,
            Phase::Running if self.driver.is_linked() => LinkState::Connected,
            Phase::Running => LinkState::Reconnecting,
            Phase::Stopping { .. } => LinkState::Ending,
        };
        let checkpoint = Checkpoint {
            stored_at: self.recorder.stored_at,
            pending: self.recorder.is_pending(),
            failing_until: self.limits.store_ends_at(),
        };
        self.viewers.set_status(Status {
            link,
            waiting_for: self.waiting_for.clone(),
            watchers: self.viewers.watcher_names(),
            checkpoint,
            idle_ends_at: self.limits.idle_ends_at(self.context.db.now()),
            size_percent: self.limits.size_percent(),
            command_running: self.driver.foreground().is_some(),
            counts_input: true,
            idle_postponed: self.limits.is_idle_postponed(),
        });
    }
}

/// The end of what the shell printed under an earlier gateway, from which browsers redraw their screens.
async fn earlier_output(context: &Context, id: &str) -> Vec<u8> {
    let lines = context.recordings.last_lines(id, 4 * ReplayBuffer::CAPACITY);
    let lines = tokio::time::timeout(SCREEN_TIMEOUT, lines).await;
    lines.ok().and_then(Result::ok).map(|lines| writer::output_of(&lines)).unwrap_or_default()
}
