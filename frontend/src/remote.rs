//! A document of the API that stays current for as long as the view that asked for it.

use futures::{StreamExt, channel::mpsc};
use gloo_timers::future::TimeoutFuture;
use leptos::{prelude::*, task::spawn_local};
use serde::de::DeserializeOwned;
use tower_shared::live::Refetch;

use crate::{
    api::{self, Failure},
    live::{self, Wake},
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

    /// Follows its changes in a hidden tab too. Other documents wait until the tab is shown.
    pub fn also_when_hidden(self) -> Self {
        self.fetch.when_hidden.set_value(true);
        self
    }

    pub fn with<U>(self, read: impl FnOnce(&T) -> U) -> Option<U> {
        self.value.with(|value| value.as_ref().map(read))
    }

    /// Whether its first fetch has neither succeeded nor failed yet.
    pub fn is_loading(self) -> bool {
        self.value.with(Option::is_none) && self.fetch.failure.with(Option::is_none)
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
    when_hidden: StoredValue<bool>,
}

impl Fetch {
    fn start(path: Box<dyn Fn() -> String>, store: Store) -> Self {
        let this = Self { failure: RwSignal::new(None), when_hidden: StoredValue::new(false) };
        let (waker, wakes) = mpsc::unbounded();
        live::subscribe(waker.clone());
        let sender = waker.clone();
        Effect::new(move || drop(sender.unbounded_send(Wake::Path(path()))));
        on_cleanup(move || waker.close_channel());
        spawn_local(this.run(wakes, store));
        this
    }

    /// One fetch at a time, so that an old answer can never overwrite a newer one.
    async fn run(self, wakes: mpsc::UnboundedReceiver<Wake>, store: Store) {
        let mut wakes = wakes.ready_chunks(1024);
        let (mut path, mut shown, mut tag) = (String::new(), None, None);
        let (mut is_due, mut has_failed, mut forbidden) = (false, false, None);
        while let Some(waiting) = wakes.next().await {
            let Some(when_hidden) = self.when_hidden.try_get_value() else { return };
            let mut is_new = false;
            for wake in waiting {
                is_due |= match wake {
                    Wake::Path(new) => {
                        (path, tag, is_new) = (new, None, true);
                        true
                    }
                    Wake::Refresh => {
                        tag = None;
                        true
                    }
                    Wake::Changed(topics) => Refetch::of(&path).follows(&topics),
                    Wake::Poll => Refetch::of(&path).is_polled(has_failed),
                };
            }
            let may_fetch = is_new || (live::is_signed_in() && (when_hidden || !document().hidden()));
            // Each such refusal goes into the audit log, which a forgotten tab should not fill.
            if !is_due || !may_fetch || path.is_empty() || forbidden.as_ref() == Some(&path) {
                continue;
            }
            let outcome = match api::get_if_changed(&path, tag.as_deref()).await {
                Ok(None) => Ok(()),
                Ok(Some((body, new_tag))) => {
                    let stored = if shown.as_ref() == Some(&body) { Ok(()) } else { store(Some(&body)) };
                    stored.map(|()| (shown, tag) = (Some(body), new_tag))
                }
                Err(failure) if failure.is_refusal() => {
                    (shown, tag) = (None, None);
                    store(None).and(Err(failure))
                }
                Err(failure) => Err(failure),
            };
            let failure = outcome.err();
            forbidden = failure.as_ref().is_some_and(|failure| failure.status == Some(403)).then(|| path.clone());
            (is_due, has_failed) = (false, failure.is_some());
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
