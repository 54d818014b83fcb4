//! Views that come, go and change without disturbing their neighbours, so that the focus stays where it is.

use std::{collections::HashMap, sync::Arc};

use leptos::prelude::*;

/// One view for each item. It is updated in place for as long as its key is in the list.
pub fn keyed<T: Clone + PartialEq + Send + Sync + 'static>(
    items: Memo<Vec<T>>,
    key: fn(&T) -> String,
    view: impl Fn(&T) -> AnyView + Copy + Send + Sync + 'static,
) -> AnyView {
    let keys = move || items.with(|items| items.iter().map(key).collect());
    let positions: Memo<HashMap<String, usize>> = Memo::new(move |_| positions(keys()));
    let child = move |wanted: String| {
        let item = Memo::new(move |_| items.read().get(*positions.read().get(&wanted)?).cloned());
        dynamic(move || item.get().as_ref().map(view).into_any())
    };
    for_each(Box::new(keys), Arc::new(child))
}

fn positions(keys: Vec<String>) -> HashMap<String, usize> {
    keys.into_iter().zip(0..).collect()
}

/// A view that follows the signals that it reads. Boxed, so that the code for that is compiled once.
pub fn dynamic(view: impl Fn() -> AnyView + Send + Sync + 'static) -> AnyView {
    fn boxed(view: Box<dyn Fn() -> AnyView + Send + Sync>) -> AnyView {
        (move || view()).into_any()
    }
    boxed(Box::new(view))
}

/// An item for [`rows`].
pub fn item(class: &'static str, parts: Vec<AnyView>) -> AnyView {
    view! { <li class=class>{parts}</li> }.into_any()
}

/// A list whose items are divided by rules.
pub fn rows(items: AnyView) -> AnyView {
    view! { <ul class="rows">{items}</ul> }.into_any()
}

/// Builds the view afresh when the key changes, and at no other time.
pub fn remount(
    key: impl Fn() -> Option<String> + Send + Sync + 'static,
    view: impl Fn(String) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    for_each(Box::new(move || key().into_iter().collect()), Arc::new(view))
}

/// Builds the view when the condition starts to hold, and keeps it until it stops.
pub fn show(
    condition: impl Fn() -> bool + Send + Sync + 'static,
    view: impl Fn() -> AnyView + Send + Sync + 'static,
) -> AnyView {
    remount(move || condition().then(String::new), move |_| view())
}

fn for_each(
    keys: Box<dyn Fn() -> Vec<String> + Send + Sync>,
    child: Arc<dyn Fn(String) -> AnyView + Send + Sync>,
) -> AnyView {
    let keys = Memo::new(move |_| keys());
    view! { <For each=move || keys.get() key=String::clone children=move |key| untrack(|| child(key)) /> }.into_any()
}
