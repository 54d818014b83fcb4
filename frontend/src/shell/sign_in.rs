//! The page for someone who is not signed in. It stays at the URL that they asked for, and sign-in returns there.

use leptos::{html, prelude::*};
use tower_shared::revocation::{REVOKED, REVOKED_QUERY};

use super::top_bar::mark;
use crate::{
    api::Failure,
    ui::{self, Button, Tone},
    urls,
};

pub fn page(failure: Failure) -> AnyView {
    ui::set_title("Sign in");
    let action = if failure.is_signed_out() {
        let revoked = location().search().is_ok_and(|query| query == REVOKED_QUERY);
        vec![revoked.then(|| ui::notice(Tone::Danger, ui::text(REVOKED))).into_any(), sign_in_link()].into_any()
    } else {
        let reload = Button::new("Try again").style("large").on_click(|| drop(location().reload()));
        ui::stack(vec![ui::notice(Tone::Danger, ui::text(failure.detail)), reload])
    };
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

fn sign_in_link() -> AnyView {
    let link = NodeRef::<html::A>::new();
    Effect::new(move || {
        let _ = link.get().map(|link| link.focus());
    });
    view! {
        <a class="button primary large" href=urls::sign_in() node_ref=link>
            "Sign in"
        </a>
    }
    .into_any()
}
