//! The task that holds a session: one loop over the attach, the browsers, the recorder and the clock.

use std::time::Duration;

use futures::{FutureExt, future::BoxFuture};
use tokio::{
    sync::mpsc,
    time::{Instant, Interval, MissedTickBehavior},
};
use tokio_util::sync::CancellationToken;
use tower_shared::{
    cast::writer,
    exposure,
    lifecycle::Step,
    session::{Session, State},
    terminal::{Audience, Checkpoint, FromGateway, LinkState, Status, Tail, Vigil},
    wire::{Driver, EventKind, Exit, Health, Report, Resume},
};

use super::{
    Fenced, Outcome, Visit,
    attach::{Attach, News, Trouble},
    keys,
    recorder::Recorder,
};
use crate::{
    app::{App, now},
    lease::Lease,
    problem::Problem,
    recording,
    retry::persist,
    sessions,
};

/// A container takes an attach well before its pod's status says so. Trying often is what makes a start quick.
const EAGER_RETRY: Duration = Duration::from_millis(20);
const EAGER_FOR: Duration = Duration::from_secs(5);
const CALM_RETRY: Duration = Duration::from_millis(250);
/// The screen is not worth a long wait for a store that is away.
const SCREEN_PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Holder {
    pub app: App,
    pub session: Session,
    pub lease: Lease,
    pub driver: Driver,
    pub recorder: Recorder,
    pub audience: Audience,
    pub vigil: Vigil,
    pub visits: mpsc::Receiver<Visit>,
    pub health: Health,
    /// Why no attach is open.
    pub trouble: Option<Trouble>,
    pub exit: Option<Exit>,
    /// The supervisor skipped events, which only a database that went back in time can cause.
    pub has_gap: bool,
    /// An earlier holder stored the shell's exit.
    pub was_complete: bool,
    /// The session is active on its record, so the shell may have started.
    pub is_active: bool,
    pub activation: Option<BoxFuture<'static, bool>>,
    attach: Attach,
    unlinked_since: Instant,
    ticks: Interval,
}

impl Holder {
    pub async fn prepare(app: &App, session: Session, lease: Lease, visits: mpsc::Receiver<Visit>) -> Self {
        let id = &session.id;
        let keys = persist("read the session's keys", || keys::of(app, id)).await;
        let reached = persist("find the recording's end", || recording::position(app, id)).await;
        let is_active = session.active_at.is_some();
        let audience = if is_active { Audience::resuming(&earlier_output(app, id).await) } else { Audience::default() };
        let resume = Resume { epoch: lease.epoch.cast_unsigned(), last_event: reached.last_event };
        let mut driver = Driver::new(keys.private, resume);
        driver.wishes.start = session.state == State::Active;
        let log_limit = exposure::output_cap(&session.target, &session.options);
        let mut ticks = tokio::time::interval(Driver::TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            app: app.clone(),
            driver,
            recorder: Recorder::new(app.clone(), lease.clone(), reached),
            audience,
            vigil: Vigil::new(app.config.times, app.config.limits.recording_bytes, log_limit, now()),
            visits,
            health: Health::Fine,
            trouble: Some(Trouble::Unanswered),
            exit: None,
            has_gap: false,
            was_complete: keys.complete,
            is_active,
            activation: (!is_active).then(|| activate(app.clone(), id.clone()).boxed()),
            attach: Attach::after(Duration::ZERO, app, &session, &lease),
            unlinked_since: Instant::now(),
            ticks,
            session,
            lease,
        }
    }

    pub async fn run(&mut self, stop: &CancellationToken) -> Result<Outcome, Fenced> {
        loop {
            if stop.is_cancelled() {
                return self.end(None).await;
            }
            if let Some(ending) = self.own_ending().await {
                return self.end(Some(ending)).await;
            }
            self.turn(stop.cancelled()).await?;
        }
    }

    /// Says what is to be said to the supervisor, then waits for one thing to happen, or for `wake`.
    pub async fn turn(&mut self, wake: impl Future<Output = ()>) -> Result<(), Fenced> {
        self.recorder.poke();
        self.driver.wishes.stored = self.recorder.stored;
        self.vigil.recorded_bytes = self.recorder.reached.bytes;
        match self.driver.take_outgoing(self.audience.room().min(self.vigil.room())) {
            Ok(lines) => self.attach.write(lines),
            Err(error) => self.lose_attach(Trouble::Ended(error.to_string())),
        }
        let activation = self.activation.as_mut().filter(|_| self.driver.is_linked());
        tokio::select! {
            Some(visit) = self.visits.recv() => self.receive(visit),
            news = self.attach.next() => self.hear(news)?,
            written = self.recorder.written() => written?,
            Some(is_active) = futures::future::OptionFuture::from(activation) => {
                (self.activation, self.is_active, self.driver.wishes.start) = (None, is_active, is_active);
            }
            _ = self.ticks.tick() => self.tick(),
            () = wake => {}
        }
        Ok(())
    }

    pub fn receive(&mut self, visit: Visit) {
        let requester = self.audience.requester_id();
        match visit {
            Visit::Join(viewer) => {
                self.publish_status();
                self.audience.join(viewer);
            }
            Visit::Input(id, bytes) if Some(id) == requester => match self.driver.type_in(&bytes) {
                Ok(()) => self.vigil.hear(&bytes, now()),
                Err(error) => self.audience.dismiss(id, FromGateway::Refused { message: error.to_string() }),
            },
            Visit::Resize(id, size) if Some(id) == requester => self.driver.wishes.size = Some(size),
            Visit::Input(..) | Visit::Resize(..) => {}
            Visit::Ack(id, bytes) => self.audience.acknowledge(id, bytes),
            Visit::Leave(id) => self.audience.leave(id),
        }
    }

    fn hear(&mut self, news: News) -> Result<(), Fenced> {
        match news {
            News::Opened => {
                self.trouble = None;
                self.driver.attached();
            }
            News::Output(bytes) => match self.driver.receive(&bytes) {
                Ok(reports) => reports.into_iter().for_each(|report| self.take(report)),
                Err(error) => self.lose_attach(Trouble::Ended(error.to_string())),
            },
            News::Closed(trouble) => self.lose_attach(trouble),
            News::Superseded => return Err(Fenced),
        }
        Ok(())
    }

    fn take(&mut self, report: Report) {
        self.unlinked_since = Instant::now();
        self.has_gap |= report.after != self.recorder.reached.last_event;
        for (event, number) in report.events.iter().zip(report.after + 1..) {
            self.recorder.record(number, event);
            match &event.kind {
                EventKind::Output(bytes) => self.audience.show(bytes),
                EventKind::Resize(size) => self.audience.resize(*size),
                EventKind::Input(_) | EventKind::Unknown => {}
            }
        }
        if self.recorder.reached.last_event >= report.latest {
            self.audience.caught_up(report.size);
        }
        self.vigil.logged_bytes = report.logged;
        self.exit = self.exit.or(report.exit);
    }

    fn lose_attach(&mut self, trouble: Trouble) {
        if self.driver.is_linked() {
            self.unlinked_since = Instant::now();
            if self.exit.is_none() {
                tracing::warn!(session = self.session.id, %trouble, "lost the attach");
            }
        }
        self.driver.detached();
        self.reattach(trouble);
    }

    fn reattach(&mut self, trouble: Trouble) {
        let eager = self.unlinked_since.elapsed() < EAGER_FOR && !matches!(trouble, Trouble::Unreachable(_));
        self.trouble = Some(trouble);
        self.attach =
            Attach::after(if eager { EAGER_RETRY } else { CALM_RETRY }, &self.app, &self.session, &self.lease);
    }

    fn tick(&mut self) {
        self.health = self.driver.tick();
        if self.health == Health::Stalled {
            self.reattach(Trouble::Unanswered);
        }
        // Neither clock runs before there is a shell to type in.
        if !self.is_active {
            self.vigil.last_input = now();
        }
        if !self.is_active || self.audience.requester_id().is_some() {
            self.vigil.last_present = now();
        }
        self.vigil.store_failure.clone_from(&self.recorder.failure);
        self.publish_status();
    }

    fn publish_status(&mut self) {
        let link = match (self.driver.wishes.stop, self.is_active, self.driver.is_linked()) {
            (Some(_), ..) => LinkState::Ending,
            (None, false, _) => LinkState::Starting,
            (None, true, false) => LinkState::Reconnecting,
            (None, true, true) => LinkState::Connected,
        };
        let checkpoint = Checkpoint {
            stored_at: self.recorder.stored_at,
            pending: self.recorder.is_pending(),
            failing_until: self.vigil.store_ends_at(),
        };
        let (idle_ends_at, size_percent) = (self.vigil.idle_ends_at(now()), self.vigil.size_percent());
        let watchers = self.audience.watcher_names();
        self.audience.set_status(Status { link, watchers, checkpoint, idle_ends_at, size_percent });
    }
}

/// Whether the shell may start: it never does before the record says so.
async fn activate(app: App, id: String) -> bool {
    // A task of its own, since a transaction must not be left half done while the link is away.
    let task = tokio::spawn(async move {
        let step = || async {
            let session = match sessions::advance(&app, &id, Step::Activate).await {
                Err(refusal) if refusal.status.is_client_error() => sessions::load(&app, &id).await?,
                advanced => advanced?,
            };
            Ok::<_, Problem>(session.state == State::Active)
        };
        persist("mark the session active", step).await
    });
    tokio_util::task::AbortOnDropHandle::new(task).await.unwrap_or(false)
}

async fn earlier_output(app: &App, id: &str) -> Vec<u8> {
    let lines = tokio::time::timeout(SCREEN_PATIENCE, recording::tail(app, id, 4 * Tail::CAPACITY)).await;
    lines.ok().and_then(Result::ok).map(|lines| writer::output_of(&lines)).unwrap_or_default()
}
