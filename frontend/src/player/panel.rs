//! Beside the screen: the commands, or the hits of a search, or the raw keystrokes once they are asked for.

use gloo_timers::callback::Timeout;
use leptos::{ev::KeyboardEvent, html, prelude::*};
use tower_shared::playback::message::{Hit, Item, MAX_LISTED, Request};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use super::keys;
use super::model::Player;
use super::timeline::clock;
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

#[derive(Clone, PartialEq)]
struct Row {
    time: u32,
    position: u32,
    /// The middle one is highlighted.
    text: [String; 3],
    tag: Option<&'static str>,
}

impl From<&Item> for Row {
    fn from(item: &Item) -> Self {
        let text = [item.text.clone(), String::new(), String::new()];
        Self { time: item.time, position: item.position, text, tag: item.marker.then_some("marker") }
    }
}

impl From<&Hit> for Row {
    fn from(hit: &Hit) -> Self {
        let text = [hit.before.clone(), hit.matched.clone(), hit.after.clone()];
        Self { time: hit.time, position: hit.position, text, tag: hit.overwritten.then_some("overwritten") }
    }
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
            return self.player.hits.with(|hits| hits.iter().flatten().map(Row::from).collect());
        }
        let items = if self.show_keystrokes.get() { self.player.keystrokes } else { self.player.outline };
        items.with(|items| items.iter().map(Row::from).collect())
    }

    fn summary(self, count: usize) -> String {
        let (one, many) = match (self.is_searching(), self.show_keystrokes.get()) {
            (true, _) if self.player.hits.with(Option::is_none) => return "Searching…".into(),
            (true, _) => ("hit", "hits"),
            (false, true) => ("line of keystrokes", "lines of keystrokes"),
            (false, false) => ("command", "commands"),
        };
        let so_far = if self.player.progress.with(|progress| progress.indexed) { "" } else { " so far" };
        match count {
            0 => format!("No {many}{so_far}"),
            1 => format!("1 {one}{so_far}"),
            MAX_LISTED => format!("The first {count} {many}"),
            _ => format!("{count} {many}{so_far}"),
        }
    }

    /// A command plays on, to show what it printed. A hit stays still, since its text may be gone in an instant.
    fn go_to(self, position: u32) {
        self.player.seek_position(position);
        if untrack(|| self.is_searching()) { self.player.playing.set(false) } else { self.player.play() }
    }

    pub fn view(self) -> AnyView {
        let player = self.player;
        let rows = Memo::new(move |_| self.rows());
        let current = Memo::new(move |_| {
            rows.with(|rows| rows.partition_point(|row| row.position <= player.position.get()).checked_sub(1))
        });
        let list = NodeRef::<html::Ol>::new();
        Effect::new(move || {
            if let Some((number, list)) = current.get().zip(list.get()) {
                keep_in_view(&list, number);
            }
        });
        let typed = move |event| {
            player.hits.set(None);
            self.query.set(event_target_value(&event));
        };
        let next_hit = move |event: KeyboardEvent| {
            if event.key() == "Enter" {
                let forward = !event.shift_key();
                let positions: Vec<_> = rows.with_untracked(|rows| rows.iter().map(|row| row.position).collect());
                let round_again = if forward { positions.first() } else { positions.last() }.copied();
                player.playing.set(false);
                if !go_to_neighbour(player, positions, forward) {
                    round_again.into_iter().for_each(|position| player.seek_position(position));
                }
            }
        };
        let row = move |(number, row)| self.row(row, number, current);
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
                    {move || self.summary(rows.with(Vec::len))}
                </p>
                <ol class="player-list" node_ref=list on:keydown=move_focus>
                    {move || rows.get().into_iter().enumerate().map(row).collect::<Vec<_>>()}
                </ol>
                <div class="player-panel-foot">
                    {Choice::new("Raw keystrokes", "May hold passwords").checkbox(self.show_keystrokes)}
                    {shortcuts()}
                </div>
            </div>
        }
        .into_any()
    }

    /// The list is one stop for the Tab key, however long it is.
    fn row(self, row: Row, number: usize, current: Memo<Option<usize>>) -> AnyView {
        let Row { time, position, text: [before, matched, after], tag } = row;
        view! {
            <li>
                <button
                    type="button"
                    aria-current=move || (current.get() == Some(number)).then_some("true")
                    tabindex=move || if current.get().unwrap_or_default() == number { "0" } else { "-1" }
                    on:click=move |_| self.go_to(position)
                >
                    <span class="player-when">{clock(time.into())}</span>
                    <code>{before} <mark>{matched}</mark> {after} <small>{tag}</small></code>
                </button>
            </li>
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

fn move_focus(event: KeyboardEvent) {
    let selector = match event.key().as_str() {
        "ArrowDown" => "li:has(:focus) + li > button",
        "ArrowUp" => "li:has(+ li > :focus) > button",
        _ => return,
    };
    event.prevent_default();
    let list = event.current_target().map(JsCast::unchecked_into::<HtmlElement>);
    if let Some(Ok(Some(neighbour))) = list.map(|list| list.query_selector(selector)) {
        let _ = neighbour.unchecked_ref::<HtmlElement>().focus();
    }
}

/// Scrolls the list and never the page, and leaves it alone while someone is pointing at it.
fn keep_in_view(list: &HtmlElement, number: usize) {
    let row = list.query_selector(&format!("li:nth-child({})", number + 1)).ok().flatten();
    let Some(row) = row.filter(|_| list.matches(":hover") == Ok(false)) else { return };
    let (top, height) = (row.unchecked_ref::<HtmlElement>().offset_top(), row.client_height());
    list.set_scroll_top(list.scroll_top().max(top + height - list.client_height()).min(top));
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
