//! The audit log, newest first, for admins and auditors.

use leptos::prelude::*;
use tower_shared::audit::{AuditResults, Entry, Severity};

use super::{feed, filters::Filters, summary};
use crate::{
    remote::Remote,
    ui::{self, Head, Term, time},
    urls,
};

const FILTERS: [&str; 6] = ["person", "action", "severity", "app", "session", "to"];

pub fn page() -> AnyView {
    let filters = Filters::new("/audit", &FILTERS);
    let head = Head::titled("Audit log", "Every step, refusal and look at a recording, newest first.");
    let actions = [
        ("session.", "Steps of sessions"),
        ("access.", "Plays, searches and exports"),
        ("download.", "Files taken out"),
        ("programs.", "Programs that ran"),
        ("refused.", "Refusals"),
        ("evidence.", "Evidence"),
        ("person.", "Sign-ins and revocations"),
        ("token.", "Service tokens"),
        ("app.", "Changes of owner"),
    ];
    let fields = vec![
        filters.field("Person", "person").placeholder("Name or e-mail").line("text"),
        filters.one_of("Action", "action", &actions),
        filters.one_of("Severity", "severity", &[("warning", "Warning or critical"), ("critical", "Critical")]),
        filters.field("App", "app").placeholder("Whole name").line("text"),
        filters.field("Session", "session").placeholder("Its id").line("text"),
        filters.field("To (UTC)", "to").line("date"),
    ];
    let results = Remote::<AuditResults>::following(move || format!("/api/v1/audit/search{}", filters.current()));
    let list = results.view(move |results| {
        let entries = Memo::new(move |_| results.get().entries);
        let next_cursor = move || results.with(|results| results.next_cursor);
        let none = move || match next_cursor() {
            Some(seq) => {
                ui::empty("Nothing matches so far", &format!("Choose Older to search the entries before number {seq}."))
            }
            None => ui::empty("No entries match", "Try fewer filters."),
        };
        let rows = ui::rows(ui::keyed(entries, |entry| entry.seq.to_string(), row));
        let pager = move || filters.pager(next_cursor().map(|seq| seq.to_string()));
        (rows, ui::show(move || entries.with(Vec::is_empty), move || ui::dynamic(none)), pager).into_any()
    });
    let list = vec![ui::terms(Term::OF_OPERATION), list].into_any();
    ui::stack(vec![head.view(), filters.view(fields, Vec::new()), ui::card("Entries", None, list)])
}

fn row(entry: &Entry) -> AnyView {
    let tone = feed::tone(entry.severity);
    let severity = match entry.severity {
        Severity::Info => None,
        Severity::Warning => Some(ui::badge(tone, Some(tone.icon()), "Warning")),
        Severity::Critical => Some(ui::badge(tone, Some(tone.icon()), "Critical")),
    };
    let details: Vec<_> = entry.details.iter().map(|(key, value)| format!("{key}: {value}")).collect();
    let facts = [
        Some(("Entry", ui::text(format!("{}, at {}", entry.seq, entry.at)))),
        Some(("By", ui::text(entry.by.as_ref().map_or("Tower".into(), summary::name_and_email)))),
        entry.session.as_deref().map(|id| ("Session", ui::link(urls::session(id), id))),
        entry.note.as_deref().map(|note| ("Note", ui::written(note))),
        (!details.is_empty()).then(|| ("Details", ui::code(&details.join("\n")))),
        Some(("Hash", ui::code(&entry.hash))),
    ];
    view! {
        <li class="audit-row">
            <details>
                <summary>
                    {ui::Icon::Chevron.view()}
                    <span class="hint">{time::moment(entry.at)}</span>
                    <span><bdi>{entry.summary.clone()}</bdi> " " {severity}</span>
                    <span class="hint">
                        {entry.app.as_ref().map(|app| format!("{app} · "))}
                        {ui::code(&entry.action)}
                    </span>
                </summary>
                {ui::facts(facts.into_iter().flatten().collect())}
            </details>
        </li>
    }
    .into_any()
}
