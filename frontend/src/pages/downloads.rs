//! The files that have left a session, as the terminal page and the record list them.

use leptos::prelude::*;
use tower_shared::{
    exposure,
    session::{Download, Session},
};

use crate::ui::{self, Icon, Tone, time};

/// Newest first.
pub fn list(session: Memo<Session>) -> AnyView {
    let downloads = Memo::new(move |_| session.with(|session| session.downloads.clone()));
    let rows = move || downloads.with(|downloads| downloads.iter().rev().map(row).collect::<Vec<_>>());
    ui::rows(rows.into_any())
}

fn row(download: &Download) -> AnyView {
    let badge = match download {
        Download { complete: true, .. } => ui::badge(Tone::Ok, Some(Icon::Check), "Complete"),
        Download { ended_at: None, .. } => ui::badge(Tone::Info, Some(Icon::Clock), "Under way"),
        Download { .. } => ui::badge(Tone::Warn, Some(Icon::Warning), "Broke off"),
    };
    let mut facts = vec![("Started", time::moment(download.started_at))];
    if download.ended_at.is_some() {
        let exact = if download.bytes < 1024 { String::new() } else { format!(" ({} bytes)", download.bytes) };
        let part = if download.complete { "" } else { " had left the pod" };
        facts.push(("Size", ui::text(format!("{}{exact}{part}", exposure::size(download.bytes)))));
        facts.push(("SHA-256", ui::code(&download.sha256)));
    }
    facts.extend(download.problem.as_deref().map(|problem| ("Problem", ui::written(problem))));
    ui::item("download", vec![ui::row(vec![ui::code(&download.path), badge]), ui::facts(facts)])
}
