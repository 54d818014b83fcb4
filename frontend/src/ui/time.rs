//! Moments and lengths of time, as people read them.

use js_sys::Date;
use leptos::prelude::*;
use tower_shared::time::Time;

use crate::clock;

/// "3 min ago", kept current. The exact moment is in its tooltip.
pub fn ago(at: Time) -> AnyView {
    let words = move || match at.seconds_until(clock::now()) {
        0..60 => "just now".to_owned(),
        seconds @ 60..3600 => format!("{} min ago", seconds / 60),
        seconds @ 3600..172_800 => format!("{} h ago", seconds / 3600),
        _ => date(at),
    };
    element(at, words.into_any())
}

/// The time in the viewer's zone, after its date unless that is today's.
pub fn moment(at: Time) -> AnyView {
    let (day, time) = (date(at), time_of_day(at));
    let words = move || if day == date(clock::now()) { time.clone() } else { format!("{day} {time}") };
    element(at, words.into_any())
}

/// Counts down to `deadline`.
pub fn countdown(deadline: Time) -> AnyView {
    element(deadline, (move || minutes_and_seconds(clock::now().seconds_until(deadline))).into_any())
}

pub fn minutes_and_seconds(seconds: u64) -> String {
    format!("{}:{:02}", seconds / 60, seconds % 60)
}

pub fn length(seconds: u64) -> String {
    if seconds < 60 { format!("{seconds} s") } else { format!("{} min {} s", seconds / 60, seconds % 60) }
}

fn element(at: Time, words: AnyView) -> AnyView {
    view! {
        <time datetime=at.to_string() title=at.to_string()>
            {words}
        </time>
    }
    .into_any()
}

fn local(at: Time) -> Date {
    Date::new(&(at.millis() as f64).into())
}

fn date(at: Time) -> String {
    let local = local(at);
    format!("{}-{:02}-{:02}", local.get_full_year(), local.get_month() + 1, local.get_date())
}

pub fn time_of_day(at: Time) -> String {
    let local = local(at);
    format!("{:02}:{:02}:{:02}", local.get_hours(), local.get_minutes(), local.get_seconds())
}
