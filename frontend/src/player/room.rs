//! Shrinks the player's screen by what appears above it, so that its controls stay in the window and cover nothing.

use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{HtmlDivElement, HtmlElement, ResizeObserver};

/// Keeps `--taken`, for `player.css`, at the height of all that is above the screen plus the controls under it.
pub fn keep_controls_in_view(player: HtmlDivElement) {
    let measure = Closure::<dyn Fn()>::new(move || {
        let player = player.clone();
        // A change of size inside the observer's own call would be reported as a loop.
        request_animation_frame(move || set_taken(&player).unwrap_or_default());
    });
    let (Ok(observer), Some(body)) = (ResizeObserver::new(measure.as_ref().unchecked_ref()), document().body()) else {
        return;
    };
    observer.observe(&body);
    let kept = StoredValue::new_local((observer, measure));
    on_cleanup(move || kept.try_with_value(|(observer, _)| observer.disconnect()).unwrap_or_default());
}

fn set_taken(player: &HtmlElement) -> Option<()> {
    let above = player.get_bounding_client_rect().top() + window().scroll_y().ok()?;
    let controls = player.query_selector(".player-bar").ok()??.client_height();
    player.style().set_property("--taken", &format!("{}px", above as i32 + controls + 2)).ok()
}
