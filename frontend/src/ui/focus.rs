//! Moving the keyboard's focus.

use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

/// Focuses the first element that matches, even one that is no control. Says whether there was one.
pub fn focus(selector: &str) -> bool {
    let Ok(Some(element)) = document().query_selector(selector) else { return false };
    let element = element.unchecked_into::<HtmlElement>();
    if element.tab_index() < 0 {
        element.set_tab_index(-1);
    }
    element.focus().is_ok()
}

/// When a change of what `track` reads removes the focused element, focuses the first of `selectors` that matches.
pub fn keep_focus(track: impl Fn() + 'static, selectors: &'static [&'static str]) {
    // A page that nobody has touched has no focus to lose, and should not scroll.
    let touched = StoredValue::new(false);
    let listener = window_event_listener(ev::focusin, move |_| touched.set_value(true));
    on_cleanup(move || listener.remove());
    Effect::new(move || {
        track();
        request_animation_frame(move || {
            let is_lost = document().active_element().is_none_or(|element| element.tag_name() == "BODY");
            if is_lost && touched.try_get_value() == Some(true) {
                selectors.iter().any(|selector| focus(selector));
            }
        });
    });
}
