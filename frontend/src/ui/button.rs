//! Buttons, and links.

use gloo_timers::future::TimeoutFuture;
use leptos::{ev::MouseEvent, prelude::*, task::spawn_local};
use wasm_bindgen_futures::JsFuture;

use super::{Call, Icon, fresh_id};

const CONFIRMATION_MILLIS: u32 = 2000;

pub struct Button {
    label: Signal<String>,
    style: Signal<&'static str>,
    icon: Option<Icon>,
    why_off: Option<Memo<Option<String>>>,
    call: Option<Call>,
    expanded: Option<Signal<bool>>,
}

impl Button {
    pub fn new(label: &str) -> Self {
        Self::changing(Signal::stored(label.to_owned()), Signal::stored(""))
    }

    pub fn changing(label: Signal<String>, style: Signal<&'static str>) -> Self {
        Self { label, style, icon: None, why_off: None, call: None, expanded: None }
    }

    /// Classes from `controls.css`.
    pub fn style(self, style: &'static str) -> Self {
        Self { style: Signal::stored(style), ..self }
    }

    pub fn icon(self, icon: Icon) -> Self {
        Self { icon: Some(icon), ..self }
    }

    /// Turns it off for as long as there is a reason, and shows the reason.
    pub fn off_when(self, why_off: Memo<Option<String>>) -> Self {
        Self { why_off: Some(why_off), ..self }
    }

    /// Shows it as busy while the call is under way.
    pub fn during(self, call: Call) -> Self {
        Self { call: Some(call), ..self }
    }

    /// For a button that opens and closes a part of the page: whether that is open.
    pub fn expanded(self, open: Signal<bool>) -> Self {
        Self { expanded: Some(open), ..self }
    }

    pub fn on_click(self, act: impl Fn() + 'static) -> AnyView {
        self.view("button", Box::new(act))
    }

    pub fn submit(self) -> AnyView {
        self.view("submit", Box::new(|| ()))
    }

    // `aria-disabled` and not `disabled`: the button keeps the focus, and a screen reader can reach its reason.
    fn view(self, kind: &'static str, act: Box<dyn Fn()>) -> AnyView {
        let Self { label, style, icon, why_off, call, expanded } = self;
        let why = move || why_off.and_then(|why| why.get());
        let busy = move || call.is_some_and(Call::is_busy);
        let off = move || busy() || why().is_some();
        let click = move |event: MouseEvent| if untrack(off) { event.prevent_default() } else { act() };
        let id = fresh_id();
        view! {
            <button
                type=kind
                class=move || format!("button {}{}", style.get(), if busy() { " busy" } else { "" })
                aria-disabled=move || off().then_some("true")
                aria-expanded=move || expanded.map(|open| if open.get() { "true" } else { "false" })
                aria-describedby=id.clone()
                on:click=click
            >
                {icon.map(Icon::view)}
                <span>{label}</span>
            </button>
            <span class="hint why-off" id=id hidden=move || why().is_none()>
                {why}
            </span>
        }
        .into_any()
    }
}

pub fn link(href: String, label: &str) -> AnyView {
    view! { <a href=href>{label.to_owned()}</a> }.into_any()
}

pub fn link_button(style: &str, href: String, icon: Option<Icon>, label: &str) -> AnyView {
    view! {
        <a class=format!("button {style}") href=href>
            {icon.map(Icon::view)}
            {label.to_owned()}
        </a>
    }
    .into_any()
}

/// Copies the page's address, after `prepare` has updated it.
pub fn copy_link_button(label: &'static str, style: &'static str, prepare: impl Fn() + 'static) -> AnyView {
    let address = move || {
        prepare();
        location().href().unwrap_or_default()
    };
    copying([label, "Link copied", "Link is in the address bar"], style, Some(Icon::Link), Box::new(address))
}

/// Copies a text that the page also shows.
pub fn copy_button(label: &'static str, text: String) -> AnyView {
    copying([label, "Copied", "Select it to copy it"], "primary", None, Box::new(move || text.clone()))
}

/// Without https a page has no clipboard.
fn copying(
    [label, done, failed]: [&'static str; 3],
    style: &'static str,
    icon: Option<Icon>,
    text: Box<dyn Fn() -> String>,
) -> AnyView {
    let shown = RwSignal::new(label.to_owned());
    let copy = move || {
        let text = text();
        let clipboard = Some(window().navigator().clipboard()).filter(|clipboard| !clipboard.is_undefined());
        let written = clipboard.map(|clipboard| clipboard.write_text(&text));
        spawn_local(async move {
            let copied = match written {
                Some(written) => JsFuture::from(written).await.is_ok(),
                None => false,
            };
            shown.try_set(if copied { done } else { failed }.into());
            TimeoutFuture::new(CONFIRMATION_MILLIS).await;
            shown.try_set(label.into());
        });
    };
    Button { icon, ..Button::changing(shown.into(), Signal::stored(style)) }.on_click(copy)
}
