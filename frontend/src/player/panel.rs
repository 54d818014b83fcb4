//! Beside the screen: the commands, or the hits of a search, or the raw keystrokes once they are asked for.

use gloo_timers::callback::Timeout;
use leptos::{ev::KeyboardEvent, html, prelude::*};
use tower_shared::playback::message::{MAX_LISTED, Request, Source};

use super::keys;
use super::list::{self, Row};
use super::model::Player;
use crate::ui::{self, Choice};

/// A search waits for a pause in the typing.
const TYPING_MILLIS: u32 = 150;

#[derive(Clone, Copy)]
pub struct Panel {
    player: Player,
    query: RwSignal<String>,
    show_keystrokes: RwSignal<bool>,
    search_box: NodeRef<html::Input>,
}

impl Panel {
    pub fn new(player: Player) -> Self {
        let panel = Self {
            player,
            query: RwSignal::default(),
            show_keystrokes: RwSignal::default(),
            search_box: NodeRef::new(),
        };
        // Both are asked for again once they can cover the whole recording.
        let indexed = Memo::new(move |_| player.progress.with(|progress| progress.indexed));
        Effect::new(move |waiting: Option<Option<Timeout>>| {
            let (query, _) = (panel.query.get(), indexed.get());
            // Returning a new timer drops the last one, which cancels it.
            let has_searched = waiting.flatten().is_some();
            (has_searched || !query.is_empty()).then(|| Timeout::new(TYPING_MILLIS, move || player.search(query)))
        });
        Effect::new(move || {
            if let (true, _) = (panel.show_keystrokes.get(), indexed.get()) {
                player.send(&Request::Keystrokes);
            }
        });
        panel
    }

    pub fn focus_search(self) {
        if let Some(search_box) = self.search_box.get_untracked() {
            let _ = search_box.focus();
            search_box.select();
        }
    }

    fn is_searching(self) -> bool {
        self.query.with(|query| !query.is_empty())
    }

    fn rows(self) -> Vec<Row> {
        if self.is_searching() {
            return self.player.hits.with(|hits| hits.iter().flatten().map(Row::of_hit).collect());
        }
        let items = if self.show_keystrokes.get() { self.player.keystrokes } else { self.player.outline };
        items.with(|items| {
            let tag_guesses = items.iter().any(|item| item.source == Source::Shell);
            items.iter().map(|item| Row::of_item(item, tag_guesses)).collect()
        })
    }

    fn summary(self, rows: &[Row]) -> String {
        let count = rows.iter().filter(|row| !matches!(row.item.source, Source::NoCommand | Source::Input)).count();
        let (one, many) = match (self.is_searching(), self.show_keystrokes.get()) {
            (true, _) if self.player.hits.with(Option::is_none) => return "Searching…".into(),
            (true, _) => ("hit", "hits"),
            (false, true) => ("line of keystrokes", "lines of keystrokes"),
            (false, false) => ("command", "commands"),
        };
        let so_far = if self.player.progress.with(|progress| progress.indexed) { "" } else { " so far" };
        let summary = match count {
            0 => format!("No {many}{so_far}"),
            1 => format!("1 {one}{so_far}"),
            _ if rows.len() == MAX_LISTED => format!("The first {count} {many}"),
            _ => format!("{count} {many}{so_far}"),
        };
        match rows.iter().fold(0, |sum, row| row.item.counts.unnamed.saturating_add(sum)) {
            0 => summary,
            1 => format!("{summary}, 1 program that no command names"),
            unnamed => format!("{summary}, {unnamed} programs that no command names"),
        }
    }

    pub fn view(self) -> AnyView {
        let player = self.player;
        let rows = Memo::new(move |_| self.rows());
        let caveats = Memo::new(move |_| match self.is_searching() || self.show_keystrokes.get() {
            true => String::new(),
            false => player.progress.with(|progress| progress.caveats.join(" ")),
        });
        let typed = move |event| {
            player.hits.set(None);
            self.query.set(event_target_value(&event));
        };
        let next_hit = move |event: KeyboardEvent| {
            if event.key() == "Enter" && !event.is_composing() {
                let forward = !event.shift_key();
                let positions: Vec<_> = rows.with_untracked(|rows| rows.iter().map(|row| row.item.position).collect());
                let round_again = if forward { positions.first() } else { positions.last() }.copied();
                player.playing.set(false);
                if !go_to_neighbour(player, positions, forward) {
                    round_again.into_iter().for_each(|position| player.seek_position(position));
                }
            }
        };
        view! {
            <div class="player-panel" role="group" aria-label="Outline and search">
                <input
                    class="input"
                    type="search"
                    aria-label="Search all that was shown"
                    placeholder="Search all that was shown"
                    maxlength="200"
                    spellcheck="false"
                    node_ref=self.search_box
                    on:input=typed
                    on:keydown=next_hit
                />
                <p class="hint" role="status">
                    {move || rows.with(|rows| self.summary(rows))}
                </p>
                <p class="player-caveats" hidden=move || caveats.with(String::is_empty)>
                    {caveats}
                </p>
                {list::view(player, rows)}
                <div class="player-panel-foot">
                    {Choice::new("Raw keystrokes", "May hold passwords").checkbox(self.show_keystrokes)}
                    {shortcuts()}
                </div>
            </div>
        }
        .into_any()
    }
}

/// Goes to the nearest of `positions` in one direction. Gives whether there is one.
pub fn go_to_neighbour(player: Player, positions: Vec<u32>, forward: bool) -> bool {
    let (here, mut positions) = (player.position.get_untracked(), positions.into_iter());
    let neighbour = if forward { positions.find(|&at| at > here) } else { positions.rfind(|&at| at < here) };
    neighbour.map(|position| player.seek_position(position)).is_some()
}

fn shortcuts() -> AnyView {
    let rows = keys::HELP.into_iter().map(|(keys, effect)| (keys, ui::text(effect))).collect();
    view! {
        <details class="player-shortcuts">
            <summary>"Shortcuts"</summary>
            {ui::facts(rows)}
        </details>
    }
    .into_any()
}
