//! The row of buttons under the timeline.

use leptos::{html, prelude::*};
use tower_shared::playback::{Clock, message::Place};
use wasm_bindgen::JsValue;
use web_sys::UrlSearchParams;

use super::model::Player;
use super::timeline::clock;
use crate::ui::{self, Button, Choice, Icon};
use crate::xterm::Fit;

const SPEED_NAMES: [&str; Clock::SPEEDS.len()] = ["0.5×", "1×", "2×", "4×", "8×"];

pub fn view(player: Player, whole: NodeRef<html::Div>, fit: Fit, linkable: bool) -> AnyView {
    let (playing, duration) = (player.playing, move || player.progress.with(|progress| progress.duration));
    view! {
        <div class="player-controls">
            <button type="button" class="button primary icon-only player-toggle" on:click=move |_| player.toggle()>
                {move || if playing.get() { Icon::Pause } else { Icon::Play }.view()}
                <span>{move || if playing.get() { "Pause" } else { "Play" }}</span>
            </button>
            <span class="player-clock">{move || format!("{} / {}", clock(player.time.get()), clock(duration().into()))}</span>
            {speed(player)}
            {Choice::new("Skip pauses", "").checkbox(player.skip_pauses)}
            {fit.checkbox()}
            <span class="push"></span>
            {linkable.then(|| link_button(player))}
            {Button::new("Full screen").style("quiet icon-only").icon(Icon::Expand).on_click(move || toggle_full_screen(whole))}
        </div>
    }
    .into_any()
}

fn speed(player: Player) -> AnyView {
    let choose = move |event| {
        let chosen = SPEED_NAMES.iter().position(|name| *name == event_target_value(&event));
        player.speed.set(chosen.map_or(1.0, |chosen| Clock::SPEEDS[chosen]));
    };
    let option = move |(name, speed): (&'static str, f64)| {
        view! { <option prop:selected=move || player.speed.get() == speed>{name}</option> }
    };
    view! {
        <select class="input" aria-label="Speed" on:change=choose>
            {SPEED_NAMES.into_iter().zip(Clock::SPEEDS).map(option).collect::<Vec<_>>()}
        </select>
    }
    .into_any()
}

fn link_button(player: Player) -> AnyView {
    let name_the_moment = move || {
        let (millis, byte) = player.moment();
        let within = byte.map(|byte| format!("&byte={byte}")).unwrap_or_default();
        let query = format!("?t={}.{:03}{within}", millis / 1000, millis % 1000);
        let _ = window().history().and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(&query)));
    };
    ui::group("player-link", vec![ui::copy_link_button("Link to this moment", "quiet", name_the_moment)])
}

/// The moment that this page's address names.
pub fn linked_moment() -> Option<Place> {
    let query = UrlSearchParams::new_with_str(&location().search().ok()?).ok()?;
    let millis = Some((js_sys::parse_float(&query.get("t")?) * 1000.0).round()).filter(|millis| *millis >= 0.0)?;
    let (time, byte) = (millis as u32, query.get("byte").and_then(|byte| byte.parse().ok()));
    Some(byte.map_or(Place::Time(time), |byte| Place::Within { time, byte }))
}

pub fn toggle_full_screen(whole: NodeRef<html::Div>) {
    if document().fullscreen_element().is_some() {
        document().exit_fullscreen();
    } else if let Some(whole) = whole.get_untracked() {
        // A browser that refuses leaves the player where it is.
        let _ = whole.request_fullscreen();
    }
}
