//! Keeps the page current: the gateway names what has changed, and the views that show it fetch again.
//!
//! A hidden tab fetches only what it needs to alert its viewer, and a tab that is signed out fetches nothing.

use std::{cell::RefCell, sync::Arc};

use futures::{StreamExt, channel::mpsc::UnboundedSender};
use gloo_net::websocket::{Message, futures::WebSocket};
use gloo_timers::future::TimeoutFuture;
use leptos::{prelude::*, task::spawn_local};
use tower_shared::live::{EVERYTHING, Update as Frame};

use crate::api;

/// Pods change without an event from the gateway, and a failed fetch needs another try.
const POLL_MILLIS: u32 = 10_000;
/// Every so many polls fetch all documents, for what changes with the clock or with a person's teams.
const FULL_POLL_EVERY: u32 = 6;
/// Each page that opens signed in writes it, which wakes this browser's tabs that are signed out.
const SIGNED_IN_KEY: &str = "tower.signed-in";

/// Why a document may have to be fetched.
#[derive(Clone)]
pub enum Wake {
    /// Its view wants this route now.
    Path(String),
    /// The viewer has done something, and wants to see all as it is now.
    Refresh,
    /// These topics are out of date.
    Changed(Arc<[String]>),
    Poll,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    Up,
    Down,
    SignedOut,
}

thread_local! {
    static DOCUMENTS: RefCell<Vec<UnboundedSender<Wake>>> = RefCell::default();
    static SIGNED_IN: ArcRwSignal<bool> = ArcRwSignal::new(true);
    static LISTENING: ArcRwSignal<bool> = ArcRwSignal::new(true);
}

/// Passes each [`Wake`] to `document`, until it is closed.
pub fn subscribe(document: UnboundedSender<Wake>) {
    DOCUMENTS.with_borrow_mut(|all| all.push(document));
}

fn wake(wake: &Wake) {
    DOCUMENTS.with_borrow_mut(|all| all.retain(|document| document.unbounded_send(wake.clone()).is_ok()));
}

fn everything() -> Wake {
    Wake::Changed([EVERYTHING.to_owned()].into())
}

pub fn refresh() {
    wake(&Wake::Refresh);
}

pub fn link() -> Link {
    match (SIGNED_IN.with(Get::get), LISTENING.with(Get::get)) {
        (false, _) => Link::SignedOut,
        (true, false) => Link::Down,
        (true, true) => Link::Up,
    }
}

pub fn is_signed_in() -> bool {
    SIGNED_IN.with(GetUntracked::get_untracked)
}

pub fn set_signed_in(signed_in: bool) {
    if signed_in && !is_signed_in() {
        refresh();
    }
    SIGNED_IN.with(|flag| set_if_changed(flag, signed_in));
}

/// Every answer sets or clears the flag.
async fn check_sign_in() {
    drop(api::get_text("/api/v1/me").await);
}

fn set_if_changed(flag: &ArcRwSignal<bool>, value: bool) {
    flag.maybe_update(|current| std::mem::replace(current, value) != value);
}

/// Waits before another try at a socket: briefly after a first drop, never long, and for as long as nobody is signed in.
pub async fn backoff(failures: u32) {
    let millis = f64::from(100 << failures.min(5));
    TimeoutFuture::new((millis * (0.5 + js_sys::Math::random() / 2.0)) as u32).await;
    while !is_signed_in() {
        TimeoutFuture::new(250).await;
    }
}

/// Waits before another try at what only a view's own code fetches: 1 to 8 seconds, and until someone looks.
pub async fn long_backoff(failures: u32) {
    TimeoutFuture::new(500 << failures.min(4)).await;
    while !is_signed_in() || document().hidden() {
        TimeoutFuture::new(250).await;
    }
}

pub fn start() {
    spawn_local(listen());
    spawn_local(async {
        for round in 1.. {
            TimeoutFuture::new(POLL_MILLIS).await;
            let is_full = round % FULL_POLL_EVERY == 0 || !LISTENING.with(GetUntracked::get_untracked);
            wake(&if is_full && !document().hidden() { everything() } else { Wake::Poll });
        }
    });
    // The listeners last as long as the page.
    for event in ["focus", "visibilitychange", "storage"] {
        let _ = window_event_listener_untyped(event, move |_| {
            if !is_signed_in() {
                spawn_local(check_sign_in());
            } else if event != "storage" && !document().hidden() {
                wake(&everything());
            }
        });
    }
    if let Ok(Some(storage)) = window().local_storage() {
        let _ = storage.set_item(SIGNED_IN_KEY, &(js_sys::Date::now() as u64).to_string());
    }
}

async fn listen() {
    let mut failures = 0;
    loop {
        if let Ok(mut socket) = WebSocket::open(&api::socket_url("/api/v1/events")) {
            // The first message names every topic, which covers what was missed while away.
            while let Some(Ok(Message::Text(text))) = socket.next().await {
                failures = 0;
                LISTENING.with(|flag| set_if_changed(flag, true));
                wake(
                    &api::parse::<Frame>(&text)
                        .map_or_else(|_| everything(), |update| Wake::Changed(update.topics.into())),
                );
            }
        }
        if failures >= 2 {
            LISTENING.with(|flag| set_if_changed(flag, false));
        }
        // A browser does not say why a socket was refused.
        if failures % 4 == 1 {
            check_sign_in().await;
        }
        backoff(failures).await;
        failures += 1;
    }
}
