//! Every session that the viewer may see, and a search of what those that they may play have run.

mod results;

use leptos::prelude::*;
use tower_shared::history::HistoryChoices;

use super::filters::Filters;
use crate::{
    live,
    remote::Remote,
    save,
    ui::{self, Button, Field, Head},
};

const FILTERS: [&str; 12] = [
    "command",
    "app",
    "cluster",
    "person",
    "approver",
    "tier",
    "state",
    "review",
    "from",
    "to",
    "glass_broken",
    "overdue",
];

pub fn page() -> AnyView {
    let filters = Filters::new("/history", &FILTERS);
    let head = Head {
        actions: vec![export(filters, "csv", "Export CSV"), export(filters, "json", "Export JSON")],
        ..Head::titled("History", "Every session that you may see, newest first.")
    };
    ui::stack(vec![head.view(), fields(filters), results::card(filters)])
}

fn export(filters: Filters, format: &'static str, label: &'static str) -> AnyView {
    let href = Signal::derive(move || format!("/api/v1/history/export{}", filters.with("format", format)));
    save::link("button", label, href, format!("tower-history.{format}"))
}

/// Each search is audited, so it waits for Enter where the other fields follow each key.
fn command_form(filters: Filters) -> AnyView {
    let (text, searched) = (RwSignal::new(String::new()), Memo::new(move |_| filters.get("command")));
    Effect::new(move || text.set(searched.get()));
    let send = Callback::new(move |()| match text.get_untracked().trim() {
        same if same == searched.get_untracked() => live::refresh(),
        new => filters.set("command", new),
    });
    let field = Field::new("Command or program", text).placeholder("Such as psql, or rm -rf").line("search");
    ui::form("command-search", send, vec![field, Button::new("Search").style("primary").submit()])
}

fn fields(filters: Filters) -> AnyView {
    let choices = Remote::<HistoryChoices>::following(|| "/api/v1/history/choices".into());
    let named = move |label, name, pick: fn(&HistoryChoices) -> &Vec<String>| {
        let names = Memo::new(move |_| choices.with(|choices| pick(choices).clone()).unwrap_or_default());
        ui::dynamic(move || {
            let options = names.get().into_iter().map(|name| (name.clone(), name)).collect();
            untrack(|| filters.select(label, name, options))
        })
    };
    let states = [
        ("requested", "Needs approval"),
        ("approved", "Ready to start"),
        ("starting", "Starting"),
        ("active", "Running"),
        ("ended", "Ended"),
    ];
    let reviews = [
        ("unreviewed", "Not reviewed"),
        ("due", "Due"),
        ("reviewed", "Reviewed"),
        ("justified", "Justified"),
        ("unjustified", "Unjustified"),
    ];
    let fields = vec![
        command_form(filters),
        filters.field("Person", "person").placeholder("Name or e-mail").line("text"),
        filters.field("Approver", "approver").placeholder("Name or e-mail").line("text"),
        named("App", "app", |choices| &choices.apps),
        named("Cluster", "cluster", |choices| &choices.clusters),
        filters.one_of("Tier", "tier", &[("ground", "Ground"), ("flight", "Flight")]),
        filters.one_of("State", "state", &states),
        filters.field("From (UTC)", "from").line("date"),
        filters.field("To (UTC)", "to").line("date"),
        filters.one_of("Review", "review", &reviews),
    ];
    filters.view(fields, vec![filters.flag("Glass broken", "glass_broken"), filters.flag("Review overdue", "overdue")])
}
