//! Entries of the audit log, as a session's timeline or an app's activity.

use leptos::prelude::*;
use tower_shared::audit::{Activity, Entry, Severity};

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

/// In an app's `activity`, each entry names its session and leads to it.
pub fn view(entries: Memo<Vec<Entry>>, activity: Option<Memo<Activity>>) -> AnyView {
    let items = ui::keyed(entries, |entry| entry.seq.to_string(), move |entry| item(entry, activity));
    view! { <ol class="feed">{items}</ol> }.into_any()
}

fn item(entry: &Entry, activity: Option<Memo<Activity>>) -> AnyView {
    let session = entry.session.as_ref().zip(activity).map(|(id, activity)| {
        let words = activity.with_untracked(|activity| activity.sessions.get(id).cloned().unwrap_or_default());
        ui::group("feed-session hint", vec![ui::link(urls::session(id), &format!("{id} · {words}"))])
    });
    let client = entry.details.get("client").is_some_and(|client| client == "cli").then_some(" · kubectl tower");
    view! {
        <li class=tone(entry.severity).class()>
            <div>{entry.summary.clone()}</div>
            <div class="hint">{if activity.is_some() { time::ago(entry.at) } else { time::moment(entry.at) }} {client}</div>
            {session.into_any()}
            {entry.note.as_deref().map(ui::written)}
        </li>
    }
    .into_any()
}
