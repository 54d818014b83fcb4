//! What Prometheus reads at `/metrics`. No label holds a name or anything else that a user chose.

use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

type Labelled = Family<Vec<(&'static str, String)>, Counter>;

pub struct Metrics {
    registry: Registry,
    pub responses: Labelled,
    pub connections: Gauge,
    pub sessions_held: Gauge,
    pub session_events: Labelled,
    pub sessions_ended: Labelled,
    pub start_seconds: Histogram,
    pub finalise_retries: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("tower"),
            responses: Family::default(),
            connections: Gauge::default(),
            sessions_held: Gauge::default(),
            session_events: Family::default(),
            sessions_ended: Family::default(),
            start_seconds: Histogram::new([0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0, 120.0]),
            finalise_retries: Counter::default(),
        };
        let registry = &mut metrics.registry;
        registry.register("http_responses", "Responses by status", metrics.responses.clone());
        registry.register("connections", "Open connections, WebSockets included", metrics.connections.clone());
        registry.register("sessions_held", "Sessions that this replica runs or settles", metrics.sessions_held.clone());
        registry.register("session_events", "Steps that sessions took, by kind", metrics.session_events.clone());
        registry.register("sessions_ended", "Ended sessions by tier and reason", metrics.sessions_ended.clone());
        registry.register("start_seconds", "From Start to the shell", metrics.start_seconds.clone());
        registry.register("finalise_retries", "Clean-ups and seals tried again", metrics.finalise_retries.clone());
        metrics
    }
}

impl Metrics {
    pub fn render(&self) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text)
    }
}
