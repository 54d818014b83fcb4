//! A document of the API that stays current for as long as the view that asked for it.

use futures::{StreamExt, channel::mpsc};
use gloo_timers::future::TimeoutFuture;
use leptos::{prelude::*, task::spawn_local};
use serde::de::DeserializeOwned;

use crate::{
    api::{self, Failure},
    live,
    ui::{self, Tone},
};

/// The least time between two fetches of one document, however busy the gateway is.
const PAUSE_MILLIS: u32 = 250;

pub struct Remote<T: 'static> {
    value: RwSignal<Option<T>>,
    fetch: Fetch,
}

impl<T> Clone for Remote<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Remote<T> {}

impl<T: DeserializeOwned + Clone + PartialEq + Send + Sync> Remote<T> {
    pub fn new(path: impl Into<String>) -> Self {
        let path = path.into();
        Self::following(move || path.clone())
    }

    /// Fetches again when `path` changes. The old value stays on show until the new one is there.
    pub fn following(path: impl Fn() -> String + 'static) -> Self {
        let value = RwSignal::new(None);
        let store = move |body: Option<&str>| {
            value.try_set(body.map(api::parse).transpose()?);
            Ok(())
        };
        Self { value, fetch: Fetch::start(Box::new(path), Box::new(store)) }
    }

    pub fn with<U>(self, read: impl FnOnce(&T) -> U) -> Option<U> {
        self.value.with(|value| value.as_ref().map(read))
    }

    /// Shows the loading and error states, and calls `ready` once, when there is a value.
    ///
    /// Later values flow through the memo, so focus and half-typed text inside the view survive them.
    pub fn view(self, ready: impl Fn(Memo<T>) -> AnyView + Send + Sync + 'static) -> AnyView {
        let is_ready = Memo::new(move |_| self.value.with(Option::is_some));
        let ready = move || Some(ready(latest(self.value.get_untracked()?, move || self.value.get())));
        self.fetch.view(is_ready, Box::new(ready))
    }

    /// As [`Self::view`], for a page whose heading comes from the value.
    pub fn page(self, ready: impl Fn(Memo<T>) -> AnyView + Send + Sync + 'static) -> AnyView {
        let heading = || view! { <h1 class="sr-only">{document().title()}</h1> }.into_any();
        (ui::show(move || self.value.with(Option::is_none), heading), self.view(ready)).into_any()
    }
}

/// Follows `current`, and keeps its last value while it has none.
pub fn latest<T: Clone + PartialEq + Send + Sync + 'static>(
    first: T,
    current: impl Fn() -> Option<T> + Send + Sync + 'static,
) -> Memo<T> {
    Memo::new(move |last| current().unwrap_or_else(|| last.unwrap_or(&first).clone()))
}

/// Takes a new body, or `None` when the document is no longer the viewer's to see.
type Store = Box<dyn Fn(Option<&str>) -> Result<(), Failure>>;

/// The part of a [`Remote`] that is the same for every type, and so is compiled once.
#[derive(Clone, Copy)]
struct Fetch {
    failure: RwSignal<Option<Failure>>,
}

impl Fetch {
    fn start(path: Box<dyn Fn() -> String>, store: Store) -> Self {
        let failure = RwSignal::new(None);
        let (wanted, paths) = mpsc::unbounded();
        // The effect owns the sender, so the task below ends with the view.
        Effect::new(move || {
            live::track();
            let _ = wanted.unbounded_send(path());
        });
        spawn_local(Self { failure }.run(paths, store));
        Self { failure }
    }

    /// One fetch at a time, so that an old answer can never overwrite a newer one.
    async fn run(self, paths: mpsc::UnboundedReceiver<String>, store: Store) {
        let mut paths = paths.ready_chunks(1024);
        let (mut shown, mut forbidden) = (None, None);
        while let Some(path) = paths.next().await.and_then(|mut waiting| waiting.pop()) {
            // Each such refusal goes into the audit log, which a forgotten tab should not fill.
            if forbidden.as_ref() == Some(&path) {
                continue;
            }
            let outcome = match api::get_text(&path).await {
                Ok(body) if shown.as_ref() == Some(&body) => Ok(()),
                Ok(body) => store(Some(&body)).map(|()| shown = Some(body)),
                Err(failure) if failure.is_refusal() => {
                    shown = None;
                    store(None).and(Err(failure))
                }
                Err(failure) => Err(failure),
            };
            let failure = outcome.err();
            forbidden = failure.as_ref().is_some_and(|failure| failure.status == Some(403)).then_some(path);
            self.failure.maybe_update(|current| std::mem::replace(current, failure.clone()) != failure);
            TimeoutFuture::new(PAUSE_MILLIS).await;
        }
    }

    fn view(self, is_ready: Memo<bool>, ready: Box<dyn Fn() -> Option<AnyView> + Send + Sync>) -> AnyView {
        let state = move || match (self.failure.get(), is_ready.get()) {
            (None, true) => None,
            (None, false) => Some(ui::loading()),
            // The bar at the top of the page says so once for every view.
            (Some(_), true) if live::link() != live::Link::Up => None,
            (Some(failure), true) => {
                Some(ui::notice(Tone::Warn, ui::text(format!("This may be out of date. {failure}"))))
            }
            (Some(failure), false) => Some(failed(failure)),
        };
        let content = move || if is_ready.get() { untrack(&ready) } else { None };
        (state, content).into_any()
    }
}

pub fn failed(failure: Failure) -> AnyView {
    let title = match failure.status {
        Some(403) => "You can't see this",
        Some(404) => "Not found",
        _ => "This could not be loaded",
    };
    let retry = (!failure.is_refusal()).then(|| {
        view! {
            <button type="button" class="button" on:click=|_| live::refresh()>
                "Try again"
            </button>
        }
    });
    view! {
        <div class="empty" role="alert">
            <strong>{title}</strong>
            <p>{failure.detail}</p>
            {retry}
        </div>
    }
    .into_any()
}
