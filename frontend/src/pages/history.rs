//! Every session that the viewer may see. The filters live in the URL, so a search can be sent to someone.

use leptos::prelude::*;
use leptos_router::{
    NavigateOptions,
    hooks::{use_navigate, use_query_map},
    params::ParamsMap,
};
use tower_shared::{api::AppSummary, history::HistoryPage};

use super::summary;
use crate::{
    remote::Remote,
    ui::{self, Choice, Field, Head, Icon},
    urls,
};

/// Named as the API names them.
const FILTERS: [&str; 8] = ["app", "person", "tier", "state", "from", "to", "glass_broken", "overdue"];

#[derive(Clone, Copy)]
struct Search {
    query: Memo<ParamsMap>,
    go: Callback<String>,
}

impl Search {
    fn get(self, name: &str) -> String {
        self.query.read().get(name).unwrap_or_default()
    }

    /// The query string of the filters that are set, with `name` set to `value`.
    fn with(self, name: &str, value: &str) -> String {
        let others = FILTERS.into_iter().filter(|filter| *filter != name).map(|filter| (filter, self.get(filter)));
        let pairs = others.chain([(name, value.to_owned())]).filter(|(_, value)| !value.is_empty());
        let pairs: Vec<_> = pairs.map(|(name, value)| format!("{name}={}", urls::encode(&value))).collect();
        if pairs.is_empty() { String::new() } else { format!("?{}", pairs.join("&")) }
    }

    fn set(self, name: &str, value: &str) {
        self.go.run(format!("/history{}", untrack(|| self.with(name, value))));
    }

    fn field(self, label: &str, name: &'static str) -> Field {
        let change = Callback::new(move |value: String| self.set(name, &value));
        Field::bound(label, Signal::derive(move || self.get(name)), change)
    }

    fn flag(self, title: &str, name: &'static str) -> AnyView {
        let change = Callback::new(move |on| self.set(name, if on { "true" } else { "" }));
        Choice::new(title, "").bound_checkbox(Signal::derive(move || self.get(name) == "true"), change)
    }
}

pub fn page() -> AnyView {
    let navigate = use_navigate();
    let in_place = || NavigateOptions { replace: true, scroll: false, ..NavigateOptions::default() };
    let search = Search { query: use_query_map(), go: Callback::new(move |url: String| navigate(&url, in_place())) };
    let head = Head {
        actions: vec![export(search, "csv", "Export CSV"), export(search, "json", "Export JSON")],
        ..Head::titled("History", "Every session that you may see, newest first.")
    };
    let path = move || format!("/api/v1/sessions{}", search.with("cursor", &search.get("cursor")));
    let results = Remote::<HistoryPage>::following(path).view(move |page| {
        let none =
            ("No sessions match", "Try fewer filters. Person needs the requester's whole name or e-mail address.");
        let pager = move || pager(search, page.with(|page| page.next_cursor.clone()));
        (summary::list(Memo::new(move |_| page.get().sessions), none), pager).into_any()
    });
    ui::stack(vec![head.view(), filters(search), ui::card("Sessions", None, results)])
}

fn export(search: Search, format: &'static str, label: &'static str) -> AnyView {
    view! {
        <a class="button" download="" href=move || format!("/api/v1/history/export{}", search.with("format", format))>
            {Icon::Download.view()}
            {label}
        </a>
    }
    .into_any()
}

fn filters(search: Search) -> AnyView {
    let options = |options: &[(&str, &str)]| {
        [("", "Any")].iter().chain(options).map(|&(value, title)| (value.to_owned(), title.to_owned())).collect()
    };
    let apps = Remote::<Vec<AppSummary>>::new("/api/v1/apps");
    let app_names = Memo::new(move |_| {
        let mut names: Vec<_> = apps.with(|apps| apps.iter().map(|app| app.name.clone()).collect()).unwrap_or_default();
        // An app that has since been removed still has a history.
        names.extend(Some(search.get("app")).filter(|name| !name.is_empty() && !names.contains(name)));
        names
    });
    let app = move || {
        let names = app_names.get();
        search.field("App", "app").select(options(&names.iter().map(|name| (&**name, &**name)).collect::<Vec<_>>()))
    };
    let states = [
        ("requested", "Needs approval"),
        ("approved", "Ready to start"),
        ("starting", "Starting"),
        ("active", "Running"),
        ("ended", "Ended"),
    ];
    let clear = || ui::link("/history".into(), "Clear filters");
    let flags = vec![
        search.flag("Glass broken", "glass_broken"),
        search.flag("Review overdue", "overdue"),
        ui::show(move || !search.with("cursor", "").is_empty(), clear),
    ];
    let fields = vec![
        app.into_any(),
        search.field("Person", "person").placeholder("Name or e-mail").line("text"),
        search.field("Tier", "tier").select(options(&[("ground", "Ground"), ("flight", "Flight")])),
        search.field("State", "state").select(options(&states)),
        search.field("From (UTC)", "from").line("date"),
        search.field("To (UTC)", "to").line("date"),
        ui::group("row flags", flags),
    ];
    view! {
        <div class="filters" role="search">
            {fields}
        </div>
    }
    .into_any()
}

fn pager(search: Search, next_cursor: Option<String>) -> Option<AnyView> {
    let link =
        |cursor: &str, label| ui::link_button("", format!("/history{}", search.with("cursor", cursor)), None, label);
    let newest = (!search.get("cursor").is_empty()).then(|| link("", "Newest"));
    let links: Vec<_> = [newest, next_cursor.map(|cursor| link(&cursor, "Older"))].into_iter().flatten().collect();
    (!links.is_empty()).then(|| ui::group("row card-foot", links))
}
