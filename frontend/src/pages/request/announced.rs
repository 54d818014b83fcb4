//! A request that failed. With the glass broken it may have been announced all the same.

use leptos::prelude::*;

use crate::{
    ui::{self, Call, Tone},
    urls,
};

pub const ANNOUNCED: &str = "Everyone has been told that the glass is broken, and this attempt needs a review. \
    Breaking it again tells everyone again, and adds another review.";

/// Shows the call's failure. After broken glass it empties `confirmation`, so that a second click breaks nothing.
pub fn problem(call: Call, glass_broken: RwSignal<bool>, confirmation: RwSignal<String>) -> AnyView {
    ui::dynamic(move || {
        let Some(failure) = call.failure() else { return ().into_any() };
        let was_refused = failure.session.is_none() && (failure.is_refusal() || failure.field.is_some());
        let mut parts = vec![ui::text(failure.detail)];
        if glass_broken.get_untracked() && !was_refused {
            confirmation.set(String::new());
            match failure.session {
                Some(id) => {
                    parts.insert(
                        0,
                        view! { <strong>"The glass is broken, and the session did not start."</strong> }.into_any(),
                    );
                    parts.extend([ui::hint(ANNOUNCED), ui::link(urls::session(&id), "Open the record")]);
                }
                None => parts.push(ui::hint(
                    "The glass may be broken all the same. Look at the home page before you try again.",
                )),
            }
        }
        ui::notice(Tone::Danger, ui::group("stack tight", parts))
    })
}
