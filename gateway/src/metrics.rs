//! What Prometheus reads at `/metrics`. No label holds anything but fixed words and names from the config.

use std::sync::{Mutex, MutexGuard, PoisonError};

use prometheus_client::{
    encoding::text::{encode_eof, encode_registry},
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};
use tokio::sync::watch;
use tower_shared::{event::EventKind, session::EndReason, tier::Tier};

type Labels = Vec<(&'static str, String)>;

/// Who reads the metrics. `/metrics` needs no sign-in, and an Ingress passes it on like any path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Gets counts only.
    Public,
    /// Also gets the clusters' names, and which guards are failing.
    Internal,
}

pub struct Metrics {
    public: Registry,
    internal: Registry,
    rendering: Mutex<()>,
    /// Told of each internal scrape.
    pub scraped: watch::Sender<()>,
    pub responses: Family<Labels, Counter>,
    pub connections: Gauge,
    pub sessions_held: Gauge,
    pub session_events: Family<Labels, Counter>,
    pub sessions_ended: Family<Labels, Counter>,
    pub start_seconds: Histogram,
    pub finalise_retries: Counter,
    pub health_level: Family<Labels, Gauge>,
    pub health_checked: Gauge,
    pub cluster_reachable: Family<Labels, Gauge>,
    pub requests_waiting: Gauge,
    pub reviews_due: Gauge,
    pub reviews_overdue: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut metrics = Self {
            public: Registry::with_prefix("tower"),
            internal: Registry::with_prefix("tower"),
            rendering: Mutex::default(),
            scraped: watch::Sender::default(),
            responses: Family::default(),
            connections: Gauge::default(),
            sessions_held: Gauge::default(),
            session_events: Family::default(),
            sessions_ended: Family::default(),
            start_seconds: Histogram::new([0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0, 120.0]),
            finalise_retries: Counter::default(),
            health_level: Family::default(),
            health_checked: Gauge::default(),
            cluster_reachable: Family::default(),
            requests_waiting: Gauge::default(),
            reviews_due: Gauge::default(),
            reviews_overdue: Gauge::default(),
        };
        let registry = &mut metrics.public;
        registry.register("http_responses", "Responses by status", metrics.responses.clone());
        registry.register("connections", "Open connections, WebSockets included", metrics.connections.clone());
        registry.register("sessions_held", "Sessions that this replica runs or settles", metrics.sessions_held.clone());
        registry.register("session_events", "Steps that sessions took, by kind", metrics.session_events.clone());
        registry.register("sessions_ended", "Ended sessions by tier and reason", metrics.sessions_ended.clone());
        registry.register("start_seconds", "From Start to the shell", metrics.start_seconds.clone());
        registry.register("finalise_retries", "Clean-ups and seals tried again", metrics.finalise_retries.clone());
        let registry = &mut metrics.internal;
        registry.register("health_level", "Each finding: 0 ok, 1 warning, 2 failure", metrics.health_level.clone());
        registry.register("health_checked_timestamp_seconds", "The findings' time", metrics.health_checked.clone());
        registry.register("cluster_reachable", "Whether its API server answers", metrics.cluster_reachable.clone());
        registry.register("requests_waiting", "Requests that nobody has answered", metrics.requests_waiting.clone());
        registry.register("reviews_due", "Ended sessions that wait for their review", metrics.reviews_due.clone());
        registry.register("reviews_overdue", "Reviews that are past their reminder", metrics.reviews_overdue.clone());
        metrics.start_at_zero();
        metrics
    }
}

impl Metrics {
    /// Prometheus sees no increase in a series that appears at 1, so those that alerts watch exist from the start.
    fn start_at_zero(&self) {
        self.event(EventKind::GlassBroken);
        for tier in [Tier::Ground, Tier::Flight] {
            self.ended(tier, EndReason::FailedToStart);
            self.ended(tier, EndReason::RecordingFailed);
        }
    }

    pub fn event(&self, kind: EventKind) -> Counter {
        self.session_events.get_or_create_owned(&vec![("kind", format!("{kind:?}"))])
    }

    pub fn ended(&self, tier: Tier, reason: EndReason) -> Counter {
        self.sessions_ended
            .get_or_create_owned(&vec![("tier", tier.as_str().into()), ("reason", format!("{reason:?}"))])
    }

    /// Gives a family exactly these series. Scrapes wait, since one that saw it half replaced would reset its alerts.
    pub fn replace(&self, family: &Family<Labels, Gauge>, series: impl Iterator<Item = (Labels, i64)>) {
        let _alone = self.lock();
        family.clear();
        for (labels, value) in series {
            family.get_or_create(&labels).set(value);
        }
    }

    fn lock(&self) -> MutexGuard<'_, ()> {
        self.rendering.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn render(&self, audience: Audience) -> Result<String, std::fmt::Error> {
        let (mut text, _alone) = (String::new(), self.lock());
        encode_registry(&mut text, &self.public)?;
        if audience == Audience::Internal {
            encode_registry(&mut text, &self.internal)?;
        }
        encode_eof(&mut text).map(|()| text)
    }
}
