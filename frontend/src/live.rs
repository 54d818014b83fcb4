//! Keeps the page current: the gateway says when anything has changed, and every view fetches again.

use futures::StreamExt;
use gloo_net::websocket::futures::WebSocket;
use gloo_timers::future::TimeoutFuture;
use leptos::{prelude::*, task::spawn_local};

use crate::api;

/// Pods change without an event from the gateway, and a failed fetch needs another try.
const POLL_MILLIS: u32 = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    Up,
    Down,
    SignedOut,
}

thread_local! {
    static REVISION: ArcRwSignal<u64> = ArcRwSignal::new(0);
    static SIGNED_IN: ArcRwSignal<bool> = ArcRwSignal::new(true);
    static LISTENING: ArcRwSignal<bool> = ArcRwSignal::new(true);
}

/// Runs the calling effect again whenever something may have changed.
pub fn track() {
    REVISION.with(Track::track);
}

pub fn refresh() {
    REVISION.with(ArcRwSignal::clone).update(|revision| *revision += 1);
}

pub fn link() -> Link {
    match (SIGNED_IN.with(Get::get), LISTENING.with(Get::get)) {
        (false, _) => Link::SignedOut,
        (true, false) => Link::Down,
        (true, true) => Link::Up,
    }
}

pub fn set_signed_in(signed_in: bool) {
    SIGNED_IN.with(|flag| set_if_changed(flag, signed_in));
}

fn set_if_changed(flag: &ArcRwSignal<bool>, value: bool) {
    flag.maybe_update(|current| std::mem::replace(current, value) != value);
}

/// How long to wait before another try at a socket: at once after a first drop, and never long.
pub fn backoff(failures: u32) -> TimeoutFuture {
    let millis = f64::from(100 << failures.min(5));
    TimeoutFuture::new((millis * (0.5 + js_sys::Math::random() / 2.0)) as u32)
}

pub fn start() {
    spawn_local(listen());
    spawn_local(async {
        loop {
            TimeoutFuture::new(POLL_MILLIS).await;
            if !document().hidden() {
                refresh();
            }
        }
    });
    // The listener lasts as long as the page.
    let _ = window_event_listener(leptos::ev::focus, |_| refresh());
}

async fn listen() {
    let mut failures = 0;
    loop {
        if let Ok(mut socket) = WebSocket::open(&api::socket_url("/api/v1/events")) {
            // The gateway sends the current revision first, which also covers what was missed while away.
            while let Some(Ok(_)) = socket.next().await {
                failures = 0;
                LISTENING.with(|flag| set_if_changed(flag, true));
                refresh();
            }
        }
        if failures >= 2 {
            LISTENING.with(|flag| set_if_changed(flag, false));
        }
        backoff(failures).await;
        failures += 1;
    }
}
