//! The sessions that the filters find, each with the commands that match.

use leptos::prelude::*;
use tower_shared::{
    history::{HistoryResults, Hit, Hits, ReviewState},
    session::Session,
};

use crate::{
    pages::{filters::Filters, summary},
    remote::Remote,
    ui::{self, Button, Term, Tone, time},
    urls,
};

pub fn card(filters: Filters) -> AnyView {
    // The filters for which the viewer has asked for the whole count.
    let counted = RwSignal::new(None);
    let path = move || {
        let (query, count_all) = (filters.current(), counted.get() == Some(filters.with("cursor", "")));
        let joiner = if query.is_empty() { "?" } else { "&" };
        format!("/api/v1/sessions{query}{}", if count_all { format!("{joiner}count_all=true") } else { String::new() })
    };
    let results = Remote::<HistoryResults>::following(path);
    let total = move || {
        let (total, capped) = results.with(|results| (results.total, results.total_capped))?;
        let words = format!("{}{} in all", if capped { "More than " } else { "" }, grouped(total));
        let count_all = move || counted.set(Some(untrack(|| filters.with("cursor", ""))));
        Some((ui::text(words), capped.then(|| Button::new("Count them").style("quiet").on_click(count_all))))
    };
    let total = view! { <div class="row hint total" role="status">{total}</div> };
    let list = results.view(move |results| list(filters, results));
    ui::card("Sessions", Some(total.into_any()), vec![ui::terms(Term::OF_SESSIONS), list].into_any())
}

fn list(filters: Filters, results: Memo<HistoryResults>) -> AnyView {
    let items = Memo::new(move |_| {
        let HistoryResults { sessions, mut hits, .. } = results.get();
        sessions.into_iter().map(|session| (hits.remove(&session.id), session)).collect::<Vec<_>>()
    });
    let rows = ui::keyed(items, |(_, session)| session.id.clone(), |(hits, session)| row(session, hits.as_ref()));
    let searches_commands = move || !filters.get("command").trim().is_empty();
    let none = move || ui::empty("No sessions match", "Try fewer filters.");
    let limits = || {
        let words = "Text matches from the start of a word. Only finished recordings that you may play are searched, and \
            only if their debug image reported commands. Each search is audited.";
        ui::group("card-foot", vec![ui::hint(words)])
    };
    let pager = move || filters.pager(results.with(|results| results.next_cursor.clone()));
    (ui::rows(rows), ui::show(move || items.with(Vec::is_empty), none), pager, ui::show(searches_commands, limits))
        .into_any()
}

fn row(session: &Session, hits: Option<&Hits>) -> AnyView {
    let unreviewed = session.review.is_none() && ReviewState::of(session) == ReviewState::Unreviewed;
    let mark = unreviewed.then(|| ui::badge(Tone::Neutral, None, "Not reviewed"));
    let hits = hits.map(|hits| {
        let more = hits.more.then(|| ui::hint("The recording has more."));
        ui::group("hits", hits.lines.iter().map(|hit| hit_link(&session.id, hit)).chain(more).collect())
    });
    summary::row_with(session, None, mark, hits)
}

/// Opens the player at the hit's moment.
fn hit_link(id: &str, hit: &Hit) -> AnyView {
    let Hit { millis, program, before, matched, after } = hit.clone();
    view! {
        <a href=format!("{}?t={}.{:03}", urls::session(id), millis / 1000, millis % 1000)>
            <span class="hint">
                {format!("{} {}", time::minutes_and_seconds((millis / 1000).into()), if program { "ran" } else { "typed" })}
            </span>
            <code>{before} <mark>{matched}</mark> {after}</code>
        </a>
    }
    .into_any()
}

/// Such as 12,345.
fn grouped(number: u32) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
