//! A modal dialog. The browser's own element holds the focus inside, closes on Escape and gives the focus back.

use leptos::{html, prelude::*};

use super::{Button, Icon};

/// Open for as long as it is in the page. `dismiss` is asked to take it out.
pub fn dialog(
    class: &'static str,
    title: String,
    beside_title: AnyView,
    dismiss: Callback<()>,
    body: AnyView,
) -> AnyView {
    let element = NodeRef::<html::Dialog>::new();
    Effect::new(move || {
        if let Some(element) = element.get() {
            let _ = element.show_modal();
        }
    });
    on_cleanup(move || {
        if let Some(element) = element.try_get_untracked().flatten() {
            element.close();
        }
    });
    let close = move || {
        dismiss.try_run(());
    };
    view! {
        <dialog class=format!("dialog {class}") aria-label=title.clone() node_ref=element on:close=move |_| close()>
            <header class="dialog-head">
                <h2>{title.clone()}</h2>
                {beside_title}
                {Button::new("Close").style("quiet icon-only push").icon(Icon::Close).on_click(close)}
            </header>
            {body}
        </dialog>
    }
    .into_any()
}
