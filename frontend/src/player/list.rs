//! The list in the panel: commands with their programs, hits of a search, or lines of keystrokes.

use leptos::{
    ev::{KeyboardEvent, MouseEvent},
    html,
    prelude::*,
};
use tower_shared::playback::message::{Counts, Hit, Item, PROGRAMS_PER_PAGE, Request, Run, Source};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

use super::model::Player;
use super::timeline::clock;

#[derive(Clone, PartialEq)]
pub struct Row {
    pub item: Item,
    /// For a hit, whose item has the text before the match: the match, and the text after it.
    found: Option<[String; 2]>,
    tag: String,
}

impl Row {
    /// Where all commands are guesses the panel says so once, and `tag_guesses` is false.
    pub fn of_item(item: &Item, tag_guesses: bool) -> Self {
        let tag = match (item.source, item.status) {
            (_, Some(status)) => format!("exit {status}"),
            (Source::Shell, None) => "no exit status".into(),
            (Source::Screen, _) if tag_guesses => "guessed".into(),
            (Source::Input, _) => "input".into(),
            _ if item.marker => "marker".into(),
            _ => String::new(),
        };
        Self { item: item.clone(), found: None, tag }
    }

    pub fn of_hit(hit: &Hit) -> Self {
        let item = Item { time: hit.time, position: hit.position, text: hit.before.clone(), ..Item::default() };
        let tag = if hit.program {
            "program"
        } else if hit.overwritten {
            "overwritten"
        } else {
            ""
        };
        Self { item, found: Some([hit.matched.clone(), hit.after.clone()]), tag: tag.into() }
    }
}

#[derive(Clone, Copy)]
struct List {
    player: Player,
    /// The last row that the playing has passed.
    current: Memo<Option<usize>>,
    /// The time, while it stands still.
    paused_at: Memo<Option<u32>>,
}

pub fn view(player: Player, rows: Memo<Vec<Row>>) -> AnyView {
    let current = Memo::new(move |_| {
        rows.with(|rows| rows.partition_point(|row| row.item.position <= player.position.get()).checked_sub(1))
    });
    let paused_at = Memo::new(move |_| (!player.playing.get()).then(|| player.time.get() as u32));
    let (list, element) = (List { player, current, paused_at }, NodeRef::<html::Ol>::new());
    Effect::new(move || {
        current.track();
        player.linked_program.track();
        if let Some(element) = element.get() {
            request_animation_frame(move || keep_in_view(&element));
        }
    });
    view! {
        <ol class="player-list" node_ref=element on:keydown=move_focus>
            {move || rows.get().into_iter().enumerate().map(|(number, row)| list.row(number, row)).collect::<Vec<_>>()}
        </ol>
    }
    .into_any()
}

impl List {
    /// The list is one stop for the Tab key, however long it is.
    fn row(self, number: usize, Row { item, found, tag }: Row) -> AnyView {
        let Item { time, position, text, source, status, programs, counts, .. } = item;
        let (Self { player, current, .. }, is_hit) = (self, found.is_some());
        let [matched, after] = found.unwrap_or_default();
        // A command plays on, to show what it printed. A hit stays still, since its text may be gone in an instant.
        let go = move |_| {
            player.seek_position(position);
            if is_hit { player.playing.set(false) } else { player.play() }
        };
        view! {
            <li class=(source == Source::NoCommand).then_some("no-command")>
                <button
                    type="button"
                    aria-current=move || (current.get() == Some(number)).then_some("true")
                    tabindex=move || if current.get().unwrap_or_default() == number { "0" } else { "-1" }
                    on:click=go
                >
                    <span class="player-when">{clock(time.into())}</span>
                    <code>{text} <mark>{matched}</mark> {after}</code>
                    <small class=status.is_some_and(|status| status > 0).then_some("failed")>{tag}</small>
                </button>
                {(counts.rows > 0).then(|| self.programs(number as u32, programs, counts))}
            </li>
        }
        .into_any()
    }

    /// The preview, or one page of all of them once the entry is unfolded.
    fn programs(self, entry: u32, preview: Vec<Run>, counts: Counts) -> AnyView {
        let player = self.player;
        let open =
            Memo::new(move |_| player.programs.with(|open| open.as_ref().filter(|open| open.entry == entry).cloned()));
        let is_open = move || open.with(Option::is_some);
        let toggle = move |_| match untrack(is_open) {
            true => player.programs.set(None),
            false => player.send(&Request::Programs { entry, page: 0 }),
        };
        let has_more = counts.rows as usize > preview.len();
        let head = has_more.then(|| {
            view! {
                <li class="player-more">
                    <button type="button" tabindex="-1" aria-expanded=move || is_open().to_string() on:click=toggle>
                        {summary(counts)}
                    </button>
                </li>
            }
        });
        let rows = move || {
            let Some(open) = open.get() else { return preview.iter().cloned().map(|run| self.run(run)).collect() };
            let earlier = open.page.checked_sub(1);
            let later = Some(open.page + 1).filter(|page| page * PROGRAMS_PER_PAGE < counts.rows);
            let [earlier, later] = [earlier, later].map(|page| page.map(|page| self.turn(entry, page, counts.rows)));
            earlier
                .into_iter()
                .chain(open.programs.into_iter().map(|run| self.run(run)))
                .chain(later)
                .collect::<Vec<_>>()
        };
        view! { <ol class="player-programs" aria-label="Programs">{head} {rows}</ol> }.into_any()
    }

    fn run(self, Run { time, position, line, unnamed, cut, omitted }: Run) -> AnyView {
        let Self { player, paused_at, .. } = self;
        let notes = [
            (omitted > 0, &*format!("{omitted} more, only counted")),
            (cut, "cut short"),
            (unnamed, "not in the command"),
        ]
        .into_iter()
        .filter_map(|(applies, note)| applies.then_some(note))
        .collect::<Vec<_>>()
        .join(" · ");
        // A link's time is rounded up.
        let is_current = move || paused_at.get().is_some_and(|now| now.wrapping_sub(time) <= 1);
        let go = move |_| {
            player.playing.set(false);
            player.seek_position(position);
        };
        view! {
            <li data-unnamed=unnamed.then_some("")>
                <button type="button" tabindex="-1" aria-current=move || is_current().then_some("time") on:click=go>
                    <code>{line}</code>
                    <small>{notes}</small>
                </button>
            </li>
        }
        .into_any()
    }

    fn turn(self, entry: u32, page: u32, rows: u32) -> AnyView {
        let go = move |event: MouseEvent| {
            // This button is about to go, so the focus moves to the one that stays.
            if let Ok(Some(programs)) = event_target::<Element>(&event).closest("ol") {
                focus_first(&programs, &["button"]);
            }
            self.player.send(&Request::Programs { entry, page });
        };
        let label = format!("Show {} to {}", page * PROGRAMS_PER_PAGE + 1, rows.min((page + 1) * PROGRAMS_PER_PAGE));
        view! { <li class="player-more"><button type="button" tabindex="-1" on:click=go>{label}</button></li> }
            .into_any()
    }
}

fn summary(Counts { ran, unnamed, omitted, .. }: Counts) -> String {
    let mut summary = format!("{ran} {}", if ran == 1 { "program" } else { "programs" });
    for (count, what) in [(unnamed, "not in the command"), (omitted, "only counted")] {
        if count > 0 {
            summary += &format!(", {count} {what}");
        }
    }
    summary
}

/// Down goes into an entry's programs and out of them again, and up the same way back.
fn move_focus(event: KeyboardEvent) {
    let selectors = match event.key().as_str() {
        "ArrowDown" => [":focus + ol button", "li:has(> :focus) + li > button", "li:has(:focus) + li > button"],
        "ArrowUp" => [
            "li:has(+ li > :focus) > ol > :last-child > button",
            "li:has(+ li > :focus) > button",
            "button:has(+ ol :focus)",
        ],
        _ => return,
    };
    event.prevent_default();
    if let Some(list) = event.current_target() {
        focus_first(list.unchecked_ref(), &selectors);
    }
}

fn first(within: &Element, selectors: &[&str]) -> Option<HtmlElement> {
    selectors.iter().find_map(|selector| within.query_selector(selector).ok()?).map(JsCast::unchecked_into)
}

fn focus_first(within: &Element, selectors: &[&str]) {
    let _ = first(within, selectors).map(|element| element.focus());
}

/// Scrolls the list and never the page, and leaves it alone while someone is pointing at it.
fn keep_in_view(list: &HtmlElement) {
    let row = first(list, &["[aria-current=time]", "li:has(> [aria-current])"]);
    let Some(row) = row.filter(|_| list.matches(":hover") == Ok(false)) else { return };
    let (top, height) = (row.offset_top(), row.client_height());
    list.set_scroll_top(list.scroll_top().max(top + height - list.client_height()).min(top));
}
