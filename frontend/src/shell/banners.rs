//! What everyone has to know, whichever page they are on.

use leptos::prelude::*;
use tower_shared::api::{Banner, Queue};

use crate::{
    live::{self, Link},
    remote::Remote,
    ui::{self, Icon, time},
    urls,
};

pub fn view(queue: Remote<Queue>) -> AnyView {
    let banners = Memo::new(move |_| queue.with(|queue| queue.banners.clone()).unwrap_or_default());
    view! {
        {ui::keyed(banners, |banner| banner.id.clone(), glass_broken)}
        <div role="status">{|| connection_banner(live::link())}</div>
    }
    .into_any()
}

fn glass_broken(banner: &Banner) -> AnyView {
    // The age is outside the alert, or a screen reader would interrupt every minute.
    view! {
        <div class="banner glass-broken">
            {Icon::Glass.view()}
            <span role="alert">
                <strong>"Glass broken. "</strong>
                {format!("{} is in {} / {} without approval.", banner.requester, banner.app, banner.env)}
            </span>
            {time::ago(banner.since)}
            {banner.visible.then(|| ui::link(urls::session(&banner.id), "View the session"))}
        </div>
    }
    .into_any()
}

fn connection_banner(link: Link) -> Option<AnyView> {
    let parts = match link {
        Link::Up => return None,
        Link::Down => ui::text("Live updates have stopped, so this page may be out of date. Reconnecting…"),
        // A new tab, so that an open terminal and a half-typed note stay as they are.
        Link::SignedOut => view! {
            "Your sign-in has expired."
            <a href=urls::sign_in() target="_blank" rel="noopener">
                "Sign in again in a new tab"
            </a>
        }
        .into_any(),
    };
    Some(ui::group("banner warn", vec![Icon::Warning.view(), parts]))
}
