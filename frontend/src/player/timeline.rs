//! The bar under the screen: activity, commands, search hits and the present moment, over a real slider.

use leptos::{ev::PointerEvent, prelude::*};
use tower_shared::playback::message::Item;
use web_sys::Element;

use super::model::Player;

/// The width of the drawing, in its own units. Its height is 100.
const WIDTH: f64 = 1000.0;

pub fn clock(millis: f64) -> String {
    let seconds = (millis / 1000.0) as u32;
    match seconds / 3600 {
        0 => format!("{}:{:02}", seconds / 60, seconds % 60),
        hours => format!("{hours}:{:02}:{:02}", seconds / 60 % 60, seconds % 60),
    }
}

pub fn view(player: Player) -> AnyView {
    let duration = Memo::new(move |_| player.progress.with(|progress| f64::from(progress.duration.max(1))));
    // Whole numbers keep the code that prints fractions out of the download.
    let across = move |time: f64| (time / duration.get() * WIDTH).min(WIDTH) as u32;
    let ticks = move |times: &mut dyn Iterator<Item = u32>| -> String {
        times.map(|time| format!("M{} 0V100", across(time.into()))).collect()
    };
    let activity = move || player.progress.with(|progress| bars(&progress.activity));
    let commands = move || player.outline.with(|items| ticks(&mut items.iter().map(|item| item.time)));
    let hits = move || player.hits.with(|hits| ticks(&mut hits.iter().flatten().map(|hit| hit.time)));

    let pointed = RwSignal::new(0.0);
    let point = move |event: PointerEvent| {
        let width = event_target::<Element>(&event).client_width().max(1);
        pointed.set((f64::from(event.offset_x()) / f64::from(width)).clamp(0.0, 1.0) * duration.get_untracked());
    };
    let tip = move || {
        let before = |items: &Vec<Item>| items.iter().rfind(|item| f64::from(item.time) <= pointed.get()).cloned();
        format!("{}  {}", clock(pointed.get()), player.outline.with(before).map(|item| item.text).unwrap_or_default())
    };
    let shares = move || {
        let indexed =
            player.progress.with(|progress| if progress.indexed { f64::MAX } else { progress.indexed_until.into() });
        let [played, indexed, pointed] = [player.time.get(), indexed, pointed.get()].map(across);
        format!("--played:{played};--indexed:{indexed};--pointed:{pointed}")
    };
    view! {
        <div class="timeline" style=shares>
            {drawing("timeline-activity", Signal::derive(activity))}
            {drawing("timeline-activity played", Signal::derive(activity))}
            {drawing("timeline-hits", Signal::derive(hits))}
            {drawing("timeline-commands", Signal::derive(commands))}
            <input
                type="range"
                aria-label="Position"
                max=move || (duration.get() as u32).to_string()
                aria-valuetext=move || format!("{} of {}", clock(player.time.get()), clock(duration.get()))
                prop:value=move || duration.with(|&end| player.time.get().min(end))
                on:pointermove=point
                on:input=move |event| player.seek_time(event_target_value(&event).parse::<u32>().map_or(0.0, f64::from))
            />
            <span class="timeline-tip" aria-hidden="true">
                {tip}
            </span>
        </div>
    }
    .into_any()
}

fn drawing(class: &'static str, path: Signal<String>) -> AnyView {
    view! {
        <svg class=class viewBox="0 0 1000 100" preserveAspectRatio="none" aria-hidden="true">
            <path d=path />
        </svg>
    }
    .into_any()
}

fn bars(levels: &[u8]) -> String {
    let edge = |number: usize| number * WIDTH as usize / levels.len();
    let bar = |(number, level): (usize, &u8)| format!("M{} 100v-{level}H{}V100z", edge(number), edge(number + 1) - 1);
    levels.iter().enumerate().map(bar).collect()
}
