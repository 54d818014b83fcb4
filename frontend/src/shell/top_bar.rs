//! The navigation, and the viewer's menu.

use leptos::prelude::*;
use leptos_router::hooks::use_location;
use tower_shared::{access::sees_everything, api::Queue, notice::Inbox, queue::waiting_for};

use crate::{
    pages::access,
    remote::Remote,
    ui::{self, Button, Call, Choice},
    viewer,
};

pub fn mark() -> AnyView {
    view! {
        <svg class="mark" viewBox="6 3 20 25" aria-hidden="true">
            <path class="mark-cab" d="M7 10h18l-3 7H10z" />
            <path d="M13 19h6l1 8h-8zM15 4.5h2V8h-2z" />
        </svg>
    }
    .into_any()
}

pub fn view(queue: Remote<Queue>, inbox: Remote<Inbox>, theme: RwSignal<String>) -> AnyView {
    let waiting = Signal::derive(move || queue.with(|queue| waiting_for(&viewer::me().actor, queue)));
    let unread = Signal::derive(move || inbox.with(Inbox::news));
    let links = vec![
        tab("/", "Home", Some((waiting, " waiting for you"))),
        tab("/inbox", "Inbox", Some((unread, " unread"))),
        tab("/history", "History", None),
        sees_everything(&viewer::me().actor).then(|| tab("/audit", "Audit", None)).into_any(),
        tab("/verify", "Verify", None),
        tab("/health", "Health", None),
    ];
    view! {
        <div class="top-bar">
            <a class="brand" href="/">
                {mark()}
                <span>"Tower"</span>
            </a>
            <nav aria-label="Main">{links}</nav>
            {account(theme)}
        </div>
    }
    .into_any()
}

fn tab(href: &'static str, title: &'static str, count: Option<(Signal<Option<usize>>, &'static str)>) -> AnyView {
    let path = use_location().pathname;
    let count = move || {
        let (count, meaning) = count?;
        let count = count.get().filter(|&count| count > 0)?;
        Some(view! { <span class="count">{count.to_string()} <span class="sr-only">{meaning}</span></span> })
    };
    view! {
        <a href=href aria-current=move || (path.get() == href).then_some("page")>
            {title}
            {count}
        </a>
    }
    .into_any()
}

fn account(theme: RwSignal<String>) -> AnyView {
    let actor = &viewer::me().actor;
    let name = actor.person.name.clone();
    let roles = [(actor.admin, "Admin"), (actor.fallback_reviewer, "Fallback reviewer"), (actor.auditor, "Auditor")];
    let roles: Vec<_> = roles.into_iter().filter_map(|(held, role)| held.then_some(role)).collect();
    let listed = |list: String| ui::text(if list.is_empty() { "None".to_owned() } else { list });
    let themes = [("", "System"), ("light", "Light"), ("dark", "Dark")];
    let pages = if actor.admin { &access::PAGES[..] } else { &access::PAGES[..1] };
    let pages = pages.iter().chain(&[("/passkeys", "Passkeys")]);
    let call = Call::default();
    let sign_out = move || call.post("/auth/logout".into(), &serde_json::json!({}), |_| drop(location().set_href("/")));
    let menu = ui::stack(vec![
        ui::facts(vec![
            ("Account", ui::text(actor.person.email.as_ref().unwrap_or(&name))),
            ("Teams", listed(actor.teams.join(", "))),
            ("Roles", listed(roles.join(", "))),
        ]),
        ui::row(pages.map(|(href, title)| ui::link((*href).into(), title)).collect()),
        Choice::tiles("Theme", theme, themes.map(|(value, title)| (value.to_owned(), Choice::new(title, ""))).into()),
        call.problem(),
        Button::new("Sign out").during(call).on_click(sign_out),
    ]);
    // A link in the menu changes the page under it.
    let (element, path) = (NodeRef::<leptos::html::Div>::new(), use_location().pathname);
    Effect::watch(
        move || path.get(),
        move |_, _, _| drop(element.get_untracked().map(|menu| menu.hide_popover())),
        false,
    );
    view! {
        <button type="button" class="button quiet account" popovertarget="account" aria-label=format!("Account: {name}")>
            <span class="avatar" data-initial=name.chars().next().map(String::from)></span>
            <span class="account-name">{name.clone()}</span>
        </button>
        <div id="account" class="card menu" popover="auto" node_ref=element>
            {menu}
        </div>
    }
    .into_any()
}
