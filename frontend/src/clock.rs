//! The gateway's time, which is the one that deadlines are in.

use std::cell::Cell;

use gloo_timers::callback::Interval;
use leptos::prelude::*;
use tower_shared::time::Time;

thread_local! {
    static OFFSET_MILLIS: Cell<i64> = const { Cell::new(0) };
    static TICK: ArcTrigger = ArcTrigger::new();
}

pub fn start(gateway_now: Time) {
    OFFSET_MILLIS.set(gateway_now.millis() - js_sys::Date::now() as i64);
    Interval::new(1000, || TICK.with(Notify::notify)).forget();
}

/// The time now. An effect that reads it runs again every second.
pub fn now() -> Time {
    TICK.with(Track::track);
    Time::from_millis(js_sys::Date::now() as i64 + OFFSET_MILLIS.get())
}
