//! Choices that this browser remembers. A browser that stores nothing simply forgets them.

use leptos::prelude::*;

/// A value that is stored whenever it changes. It is empty until it has been chosen.
pub fn remembered(name: &'static str) -> RwSignal<String> {
    let storage = window().local_storage().ok().flatten();
    let key = format!("tower.{name}");
    let value = RwSignal::new(storage.as_ref().and_then(|storage| storage.get_item(&key).ok()?).unwrap_or_default());
    Effect::new(move || {
        let _ = storage.as_ref().map(|storage| storage.set_item(&key, &value.get()));
    });
    value
}
