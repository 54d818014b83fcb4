//! A pod's recent Kubernetes events.

use std::cmp::Reverse;

use k8s_openapi::api::core::v1::Event;
use tower_rules::{pod::PodEvent, time::Time};

const MAX_EVENTS_PER_POD: usize = 10;
const MAX_MESSAGE_CHARS: usize = 500;

/// The latest of one pod's events, newest first.
pub fn latest(events: &[&Event]) -> Vec<PodEvent> {
    let mut events = events.to_vec();
    // Times are whole seconds. An event's name ends in the time of its first occurrence, in finer steps.
    events.sort_by_key(|event| Reverse((last_seen(event), &event.metadata.name)));
    let read = |event: &Event| PodEvent {
        warning: event.type_.as_deref() == Some("Warning"),
        reason: clip(event.reason.as_deref().unwrap_or_default()),
        message: clip(event.message.as_deref().unwrap_or_default()),
        count: event.series.as_ref().and_then(|series| series.count).or(event.count).map_or(1, i32::unsigned_abs),
        at: last_seen(event),
    };
    events.into_iter().take(MAX_EVENTS_PER_POD).map(read).collect()
}

/// The scheduler writes events in the newer form, with a series or an event time. The kubelet writes timestamps.
fn last_seen(event: &Event) -> Option<Time> {
    let repeated = event.series.as_ref().and_then(|series| series.last_observed_time.as_ref()).map(|time| time.0);
    let at = (repeated.or(event.last_timestamp.as_ref().map(|time| time.0)))
        .or(event.event_time.as_ref().map(|time| time.0))
        .or(event.metadata.creation_timestamp.as_ref().map(|time| time.0))?;
    Some(Time::from_millis(at.as_millisecond()))
}

pub fn clip(text: &str) -> String {
    text.trim().chars().take(MAX_MESSAGE_CHARS).collect()
}
