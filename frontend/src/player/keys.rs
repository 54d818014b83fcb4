//! The keyboard, while the focus is anywhere in the player.

use leptos::{ev::KeyboardEvent, html, prelude::*};
use tower_shared::playback::Clock;
use web_sys::Element;

use super::controls;
use super::model::Player;
use super::panel::{self, Panel};
use crate::ui::shortcut_key;

const SKIP_MILLIS: f64 = 5000.0;
const LONG_SKIP_MILLIS: f64 = 30_000.0;

pub const HELP: [(&str, &str); 10] = [
    ("Space", "Play or pause"),
    ("← →", "5 seconds; with Shift, 30"),
    ("← → ↑ ↓", "Pan, after a click on a screen that does not fit"),
    (", .", "One frame"),
    ("[ ]", "One command"),
    ("0 … 9", "From 0% to 90% of the way"),
    ("Home End", "The start or the end"),
    ("− +", "Slower or faster"),
    ("/", "Search; Enter for the next hit"),
    ("F", "Full screen"),
];

pub fn handle(player: Player, panel: Panel, whole: NodeRef<html::Div>, event: &KeyboardEvent) {
    let focus_is = |selector| event_target::<Element>(event).matches(selector).unwrap_or_default();
    if event.ctrl_key() || event.meta_key() || event.alt_key() || focus_is("select, [type=search]") {
        return;
    }
    let skip = if event.shift_key() { LONG_SKIP_MILLIS } else { SKIP_MILLIS };
    let duration = f64::from(player.progress.with_untracked(|progress| progress.duration));
    match shortcut_key(event).as_str() {
        " " if focus_is("button, summary, [type=checkbox]") => return,
        " " | "k" | "K" => player.toggle(),
        "ArrowLeft" => player.skip(-skip),
        "ArrowRight" => player.skip(skip),
        "ArrowDown" if focus_is("[type=range]") => player.skip(-skip),
        "ArrowUp" if focus_is("[type=range]") => player.skip(skip),
        key @ ("," | ".") => player.step(key == "."),
        key @ ("[" | "]") => {
            let positions = player.outline.with_untracked(|items| items.iter().map(|item| item.position).collect());
            panel::go_to_neighbour(player, positions, key == "]");
        }
        "Home" => player.seek_time(0.0),
        "End" => player.seek_time(f64::MAX),
        "-" => change_speed(player, 0.5),
        "+" | "=" => change_speed(player, 2.0),
        "/" => panel.focus_search(),
        "f" | "F" => controls::toggle_full_screen(whole),
        key => match key.parse::<u32>() {
            Ok(tenths) => player.seek_time(duration * f64::from(tenths) / 10.0),
            Err(_) => return,
        },
    }
    event.prevent_default();
}

fn change_speed(player: Player, factor: f64) {
    let wanted = player.speed.get_untracked() * factor;
    if Clock::SPEEDS.contains(&wanted) {
        player.speed.set(wanted);
    }
}
