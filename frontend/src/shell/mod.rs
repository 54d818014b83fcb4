//! What surrounds every page: sign-in, the top bar, the banners and the routes.

mod banners;
mod notifications;
mod sign_in;
mod top_bar;

use leptos::{html, prelude::*, task::spawn_local};
use leptos_router::{
    components::{FlatRoutes, Route, Router},
    hooks::{use_location, use_params_map},
    path,
};
pub use notifications::Notifications;
use tower_shared::{
    api::{Me, Queue},
    notice::Inbox,
};

use crate::{api, clock, live, pages, player, preference, remote::Remote, ui, viewer};

pub fn app() -> AnyView {
    let theme = preference::remembered("theme");
    Effect::new(move || {
        let _ = document().document_element().map(|root| root.set_attribute("data-theme", &theme.get()));
    });
    if let Some(refusal) = sign_in::refusal() {
        return refusal;
    }
    let outcome = RwSignal::new(None);
    spawn_local(async move {
        let me = api::get::<Me>("/api/v1/me").await;
        outcome.set(Some(me.map(|me| {
            clock::start(me.now);
            viewer::set(me);
            live::start();
        })));
    });
    (move || {
        outcome.get().map(|outcome| match outcome {
            Ok(()) => untrack(|| view! { <Router>{signed_in(theme)}</Router> }.into_any()),
            Err(failure) => sign_in::page(failure),
        })
    })
    .into_any()
}

fn signed_in(theme: RwSignal<String>) -> AnyView {
    let queue = Remote::<Queue>::new("/api/v1/queue");
    let inbox = Remote::<Inbox>::new("/api/v1/inbox").also_when_hidden();
    let notifications = Notifications::start(inbox);
    provide_context(queue);
    provide_context(inbox);
    provide_context(notifications);

    // Moving the focus is what tells a screen reader that the page has changed.
    let main = NodeRef::<html::Main>::new();
    let focus_main = move || {
        let _ = main.get_untracked().map(|main| main.focus());
    };
    let path = use_location().pathname;
    Effect::watch(move || path.get(), move |_, _, _| focus_main(), false);
    // Preloads the player, except on the home page, which has to stay small, and while a terminal loads.
    Effect::new(move || {
        if path.with(|path| path != "/" && !path.ends_with("/terminal")) {
            player::warm_up();
        }
    });

    view! {
        <header>
            {ui::Button::new("Skip to content").style("skip").on_click(focus_main)}
            {top_bar::view(queue, inbox, theme)}
            {banners::view(queue)}
            {notifications.announcer()}
        </header>
        <main tabindex="-1" node_ref=main>
            {routes()}
        </main>
    }
    .into_any()
}

fn routes() -> AnyView {
    view! {
        <FlatRoutes fallback=pages::not_found>
            <Route path=path!("/") view=pages::home />
            <Route path=path!("/apps/:app") view=|| with_param("app", pages::app) />
            <Route path=path!("/env/:cluster/:namespace") view=environment />
            <Route path=path!("/sessions/:id") view=|| with_param("id", pages::session) />
            <Route path=path!("/sessions/:id/terminal") view=|| with_param("id", pages::terminal) />
            <Route path=path!("/history") view=pages::history />
            <Route path=path!("/audit") view=pages::audit />
            <Route path=path!("/inbox") view=pages::inbox />
            <Route path=path!("/access") view=pages::access::page />
            <Route path=path!("/access/people") view=pages::access::people />
            <Route path=path!("/access/tokens") view=pages::access::tokens />
            <Route path=path!("/health") view=pages::health />
            <Route path=path!("/verify") view=pages::verify />
        </FlatRoutes>
    }
    .into_any()
}

/// A page starts afresh for each value, so that nothing typed about one session is ever sent to another.
fn with_param(name: &'static str, page: fn(String) -> AnyView) -> AnyView {
    let params = use_params_map();
    ui::remount(move || params.read().get(name), page)
}

fn environment() -> AnyView {
    with_param("cluster", |_| {
        with_param("namespace", |namespace| {
            pages::environment(&use_params_map().read().get("cluster").unwrap_or_default(), &namespace)
        })
    })
}
