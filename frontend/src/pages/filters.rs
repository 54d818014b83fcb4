//! A page's filters, kept in its URL so that a search can be sent to someone.

use leptos::prelude::*;
use leptos_router::{
    NavigateOptions,
    hooks::{use_location, use_navigate},
};
use web_sys::UrlSearchParams;

use crate::{
    ui::{self, Choice, Field},
    urls,
};

#[derive(Clone, Copy)]
pub struct Filters {
    page: &'static str,
    /// As the API names them.
    names: &'static [&'static str],
    /// As it is in the URL. The router's own map decodes twice, which turns a typed `%41` into `A`.
    query: Memo<String>,
    go: Callback<String>,
}

impl Filters {
    pub fn new(page: &'static str, names: &'static [&'static str]) -> Self {
        let navigate = use_navigate();
        let in_place = || NavigateOptions { replace: true, scroll: false, ..NavigateOptions::default() };
        Self {
            page,
            names,
            query: use_location().search,
            go: Callback::new(move |url: String| navigate(&url, in_place())),
        }
    }

    pub fn get(self, name: &str) -> String {
        UrlSearchParams::new_with_str(&self.query.read()).ok().and_then(|query| query.get(name)).unwrap_or_default()
    }

    /// The query string of the filters that are set, with `name` set to `value`.
    pub fn with(self, name: &str, value: &str) -> String {
        let others = self.names.iter().filter(|filter| **filter != name).map(|filter| (*filter, self.get(filter)));
        let pairs = others.chain([(name, value.to_owned())]).filter(|(_, value)| !value.is_empty());
        let pairs: Vec<_> = pairs.map(|(name, value)| format!("{name}={}", urls::encode(&value))).collect();
        if pairs.is_empty() { String::new() } else { format!("?{}", pairs.join("&")) }
    }

    /// The query string of the page of results that is on show.
    pub fn current(self) -> String {
        self.with("cursor", &self.get("cursor"))
    }

    /// Goes back to the first page of results.
    pub fn set(self, name: &str, value: &str) {
        self.go.run(format!("{}{}", self.page, untrack(|| self.with(name, value))));
    }

    pub fn field(self, label: &str, name: &'static str) -> Field {
        let change = Callback::new(move |value: String| self.set(name, &value));
        Field::bound(label, Signal::derive(move || self.get(name)), change)
    }

    /// Each option is a value and its title. A value in the URL that is not among them is offered too.
    pub fn select(self, label: &'static str, name: &'static str, options: Vec<(String, String)>) -> AnyView {
        let known: Vec<_> = options.iter().map(|(value, _)| value.clone()).collect();
        let other = Memo::new(move |last: Option<&Option<String>>| {
            // It stays once it is there, since a new list would take the focus.
            Some(self.get(name)).filter(|value| !value.is_empty() && !known.contains(value)).or(last.cloned().flatten())
        });
        ui::dynamic(move || {
            let any = [(String::new(), "Any".to_owned())].into_iter();
            let other = other.get().map(|value| (value.clone(), value));
            self.field(label, name).select(any.chain(options.clone()).chain(other).collect())
        })
    }

    pub fn one_of(self, label: &'static str, name: &'static str, options: &[(&str, &str)]) -> AnyView {
        self.select(label, name, options.iter().map(|&(value, title)| (value.into(), title.into())).collect())
    }

    pub fn flag(self, title: &str, name: &'static str) -> AnyView {
        let change = Callback::new(move |on| self.set(name, if on { "true" } else { "" }));
        Choice::new(title, "").bound_checkbox(Signal::derive(move || self.get(name) == "true"), change)
    }

    /// The fields, then a row of `flags` and the link that clears them all.
    pub fn view(self, fields: Vec<AnyView>, mut flags: Vec<AnyView>) -> AnyView {
        let clear = move || ui::link(self.page.into(), "Clear filters");
        flags.push(ui::show(move || !self.with("cursor", "").is_empty(), clear));
        view! {
            <div class="filters" role="search">
                {fields}
                {ui::group("row flags", flags)}
            </div>
        }
        .into_any()
    }

    pub fn pager(self, next_cursor: Option<String>) -> Option<AnyView> {
        let link = |cursor: &str, label| {
            ui::link_button("", format!("{}{}", self.page, self.with("cursor", cursor)), None, label)
        };
        let newest = (!self.get("cursor").is_empty()).then(|| link("", "Newest"));
        let links: Vec<_> = [newest, next_cursor.map(|cursor| link(&cursor, "Older"))].into_iter().flatten().collect();
        (!links.is_empty()).then(|| ui::group("row card-foot", links))
    }
}
