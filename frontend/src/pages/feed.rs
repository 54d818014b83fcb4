//! Entries of the audit log, as a session's timeline or an app's activity.

use leptos::prelude::*;
use tower_shared::audit::{Entry, Severity};

use crate::{
    ui::{self, Tone, time},
    urls,
};

pub fn tone(severity: Severity) -> Tone {
    match severity {
        Severity::Info => Tone::Neutral,
        Severity::Warning => Tone::Warn,
        Severity::Critical => Tone::Danger,
    }
}

/// With `linked`, each entry leads to its session.
pub fn view(entries: Memo<Vec<Entry>>, linked: bool) -> AnyView {
    let items = ui::keyed(entries, |entry| entry.seq.to_string(), move |entry| item(entry, linked));
    view! { <ol class="feed">{items}</ol> }.into_any()
}

fn item(entry: &Entry, linked: bool) -> AnyView {
    let summary = match entry.session.as_deref().filter(|_| linked) {
        Some(id) => ui::link(urls::session(id), &entry.summary),
        None => ui::text(&entry.summary),
    };
    view! {
        <li class=tone(entry.severity).class()>
            <div>{summary}</div>
            <div class="hint">{if linked { time::ago(entry.at) } else { time::moment(entry.at) }}</div>
            {entry.note.as_deref().map(ui::written)}
        </li>
    }
    .into_any()
}
