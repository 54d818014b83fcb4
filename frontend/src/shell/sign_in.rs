//! The page for someone who is not signed in. It stays at the URL that they asked for, and sign-in returns there.

use leptos::{html, prelude::*};
use tower_shared::revocation::{REVOKED, REVOKED_QUERY};
use web_sys::UrlSearchParams;

use super::top_bar::mark;
use crate::{
    api::Failure,
    ui::{self, Button, Tone},
    urls,
};

pub fn page(failure: Failure) -> AnyView {
    if failure.is_signed_out() {
        let revoked = location().search().is_ok_and(|query| query == REVOKED_QUERY);
        return card(revoked.then(|| REVOKED.into()), sign_in_link(urls::sign_in()));
    }
    card(Some(failure.detail), Button::new("Try again").style("large").on_click(|| drop(location().reload())))
}

/// Says why, if the gateway gave this page in answer to a sign-in that it refused.
pub fn refusal() -> Option<AnyView> {
    let content = document().query_selector("meta[name=tower-refusal]").ok()??.get_attribute("content")?;
    let refusal = UrlSearchParams::new_with_str(&content).ok()?;
    Some(card(refusal.get("detail"), sign_in_link(urls::sign_in_to(&refusal.get("return_to")?))))
}

fn card(problem: Option<String>, action: AnyView) -> AnyView {
    ui::set_title("Sign in");
    let action = vec![problem.map(|problem| ui::notice(Tone::Danger, ui::text(problem))).into_any(), action];
    view! {
        <main class="sign-in">
            <div class="card stack">
                {mark()}
                <div class="stack tight">
                    <h1>"Tower"</h1>
                    <p class="muted">"Short, approved and recorded access to running pods."</p>
                </div>
                {action}
            </div>
        </main>
    }
    .into_any()
}

fn sign_in_link(href: String) -> AnyView {
    let link = NodeRef::<html::A>::new();
    Effect::new(move || {
        let _ = link.get().map(|link| link.focus());
    });
    view! {
        <a class="button primary large" href=href node_ref=link>
            "Sign in"
        </a>
    }
    .into_any()
}
