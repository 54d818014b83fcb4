//! What surrounds every page: sign-in, the top bar, the banners and the routes.

mod banners;
mod notifications;
mod screens;
mod sign_in;
mod top_bar;

use leptos::{html, prelude::*, task::spawn_local};
use leptos_router::{
    components::{FlatRoutes, Route, Router},
    hooks::use_location,
    path,
};
pub use notifications::Notifications;
use tower_shared::{
    api::{Me, Queue},
    notice::Inbox,
};

use self::screens::Screen;
use crate::{api, clock, live, pages, preference, remote::Remote, ui, viewer};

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
            <Route path=path!("/apps/:app") view=|| screens::view(Screen::App) />
            <Route path=path!("/env/:cluster/:namespace") view=|| screens::view(Screen::Environment) />
            <Route path=path!("/sessions/:id") view=|| screens::view(Screen::Session) />
            <Route path=path!("/sessions/:id/terminal") view=|| screens::view(Screen::Terminal) />
            <Route path=path!("/cli/:id") view=|| screens::view(Screen::CliLogin) />
            <Route path=path!("/history") view=|| screens::view(Screen::History) />
            <Route path=path!("/audit") view=|| screens::view(Screen::Audit) />
            <Route path=path!("/inbox") view=|| screens::view(Screen::Inbox) />
            <Route path=path!("/access") view=|| screens::view(Screen::Access) />
            <Route path=path!("/access/people") view=|| screens::view(Screen::People) />
            <Route path=path!("/access/tokens") view=|| screens::view(Screen::Tokens) />
            <Route path=path!("/passkeys") view=|| screens::view(Screen::Passkeys) />
            <Route path=path!("/health") view=|| screens::view(Screen::Health) />
            <Route path=path!("/verify") view=|| screens::view(Screen::Verify) />
        </FlatRoutes>
    }
    .into_any()
}
