//! Saves what the gateway serves as a file, and says so on the page if that fails.
//!
//! A plain link would leave a failure to the browser, which shows a cancelled download and no cause.

mod receive;

use futures::{
    FutureExt, StreamExt,
    channel::mpsc::{self, UnboundedSender},
};
use leptos::{ev::MouseEvent, mount::mount_to, prelude::*, task::spawn_local};
pub use receive::{SaveError, receive};
use tower_shared::exposure;
use wasm_bindgen::JsCast;
use web_sys::{HtmlAnchorElement, HtmlElement};

use crate::ui::{self, Button, Icon, Tone, file};

const TRAY: &str = "download-tray";

#[derive(Clone, PartialEq)]
enum State {
    Received(u64),
    Failed(String),
}

/// A link that saves `href` as `name`. The download goes on when the viewer moves to another page of Tower.
pub fn link(class: &'static str, label: &'static str, href: Signal<String>, name: String) -> AnyView {
    let click = |event: MouseEvent| {
        if let Some(link) = event.current_target().map(JsCast::unchecked_into::<HtmlAnchorElement>) {
            event.prevent_default();
            spawn_local(download(link.href(), link.download()));
        }
    };
    view! { <a class=class href=href download=name on:click=click>{Icon::Download.view()} {label}</a> }.into_any()
}

async fn download(url: String, name: String) {
    let Some(tray) = tray() else { return };
    let state = ArcRwSignal::new(State::Received(0));
    let (answer, mut try_again) = mpsc::unbounded();
    let (shown, title) = (state.clone(), name.clone());
    let _notice = mount_to(tray, move || ui::dynamic(move || notice(&title, shown.get(), answer.clone())));
    loop {
        let progress = |bytes, _| state.set(State::Received(bytes));
        state.set(State::Received(0));
        let outcome = futures::select! {
            outcome = receive(&url, &progress).fuse() => outcome,
            _ = try_again.next() => return,
        };
        match outcome {
            Ok(blob) => return file::save(&blob, &name),
            Err(SaveError::BrokeOff) => state.set(State::Failed("The download broke off.".into())),
            Err(SaveError::Failed(why)) => state.set(State::Failed(why)),
        }
        if try_again.next().await != Some(true) {
            return;
        }
    }
}

/// The corner of the window that holds the notices of all downloads.
fn tray() -> Option<HtmlElement> {
    let add = || {
        let tray = document().create_element("div").ok()?;
        tray.set_id(TRAY);
        document().body()?.append_child(&tray).ok().map(|_| tray)
    };
    document().get_element_by_id(TRAY).or_else(add).map(JsCast::unchecked_into)
}

/// `try_again` gets the viewer's answer.
fn notice(name: &str, state: State, try_again: UnboundedSender<bool>) -> AnyView {
    let button = |label, again| {
        let try_again = try_again.clone();
        Button::new(label).on_click(move || try_again.unbounded_send(again).unwrap_or_default())
    };
    let (tone, words, buttons) = match state {
        State::Received(bytes) => {
            (Tone::Info, format!("Downloading {name}: {} so far", exposure::size(bytes)), vec![button("Cancel", false)])
        }
        State::Failed(why) => (
            Tone::Danger,
            format!("{name} was not saved. {why}"),
            vec![button("Try again", true), button("Dismiss", false)],
        ),
    };
    let notice = ui::notice(tone, ui::group("stack tight", vec![ui::text(words), ui::row(buttons)]));
    view! { <section aria-label=format!("Download of {name}")>{notice}</section> }.into_any()
}
