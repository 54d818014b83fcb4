//! The boxes that pages are made of. Plain functions over `AnyView` keep the wasm small: each is compiled once.

use leptos::prelude::*;

use super::{Button, Icon};

/// A text with more characters or lines than this is folded on a phone.
const LONG_TEXT: (usize, usize) = (320, 6);

/// How much something matters. Each tone has an icon, so that colour never speaks alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Neutral,
    Info,
    Ok,
    Warn,
    Danger,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Neutral => "neutral",
            Self::Info => "info",
            Self::Ok => "ok",
            Self::Warn => "warn",
            Self::Danger => "danger",
        }
    }

    pub fn icon(self) -> Icon {
        match self {
            Self::Neutral | Self::Info => Icon::Info,
            Self::Ok => Icon::Check,
            Self::Warn => Icon::Warning,
            Self::Danger => Icon::Stop,
        }
    }
}

pub fn text(text: impl Into<String>) -> AnyView {
    text.into().into_any()
}

pub fn code(text: &str) -> AnyView {
    view! { <code>{text.to_owned()}</code> }.into_any()
}

pub fn hint(text: impl Into<String>) -> AnyView {
    paragraph("hint", text.into())
}

/// What a person wrote. A phone shows the start of a long text, and a button for the rest.
pub fn written(text: &str) -> AnyView {
    if text.chars().count() <= LONG_TEXT.0 && text.lines().count() <= LONG_TEXT.1 {
        return paragraph("written", text.to_owned());
    }
    let open = RwSignal::new(false);
    let label = Signal::derive(move || if open.get() { "Show less" } else { "Show all" }.to_owned());
    let button = Button::changing(label, Signal::stored("quiet")).expanded(open.into());
    group(
        "written long",
        vec![paragraph("", text.to_owned()), button.on_click(move || open.set(!open.get_untracked()))],
    )
}

fn paragraph(class: &'static str, text: String) -> AnyView {
    view! { <p class=class>{text}</p> }.into_any()
}

pub fn row(parts: Vec<AnyView>) -> AnyView {
    group("row", parts)
}

pub fn stack(parts: Vec<AnyView>) -> AnyView {
    group("stack", parts)
}

pub fn group(class: &'static str, parts: Vec<AnyView>) -> AnyView {
    view! { <div class=class>{parts}</div> }.into_any()
}

pub fn badge(tone: Tone, icon: Option<Icon>, label: &str) -> AnyView {
    view! { <span class=format!("badge {}", tone.class())>{icon.map(Icon::view)} {label.to_owned()}</span> }.into_any()
}

/// A message in a box. A screen reader speaks a dangerous one as soon as it appears.
pub fn notice(tone: Tone, body: AnyView) -> AnyView {
    let role = (tone == Tone::Danger).then_some("alert");
    view! {
        <div class=format!("notice {}", tone.class()) role=role>
            {tone.icon().view()}
            <div>{body}</div>
        </div>
    }
    .into_any()
}

/// A titled region whose body runs to its edges, as a table or a list does.
pub fn card(title: &str, beside_title: Option<AnyView>, body: AnyView) -> AnyView {
    view! {
        <section class="card" aria-label=title.to_owned()>
            <div class="card-head">
                <h2>{title.to_owned()}</h2>
                {beside_title}
            </div>
            {body}
        </section>
    }
    .into_any()
}

/// A titled part of a card.
pub fn subsection(title: &str, beside_title: AnyView, body: AnyView) -> AnyView {
    view! {
        <div role="group" aria-label=title.to_owned()>
            <div class="subsection-head">
                <h3>{title.to_owned()}</h3>
                {beside_title}
            </div>
            {body}
        </div>
    }
    .into_any()
}

/// A part that is folded away under its title until it is opened, by the viewer or by a change of `open`.
pub fn fold(title: &'static str, beside_title: AnyView, open: Signal<bool>, body: AnyView) -> AnyView {
    view! {
        <details class="fold" prop:open=open>
            <summary>
                {Icon::Chevron.view()}
                <strong>{title}</strong>
                <span class="hint">{beside_title}</span>
            </summary>
            {body}
        </details>
    }
    .into_any()
}

pub fn padded(body: AnyView) -> AnyView {
    view! { <div class="card-body stack">{body}</div> }.into_any()
}

pub fn facts(rows: Vec<(&'static str, AnyView)>) -> AnyView {
    let row = |(name, value)| {
        view! {
            <div>
                <dt>{name}</dt>
                <dd>{value}</dd>
            </div>
        }
    };
    view! { <dl class="facts">{rows.into_iter().map(row).collect_view()}</dl> }.into_any()
}

pub fn empty(title: &str, explanation: &str) -> AnyView {
    view! {
        <div class="empty">
            <strong>{title.to_owned()}</strong>
            <p>{explanation.to_owned()}</p>
        </div>
    }
    .into_any()
}

pub fn loading() -> AnyView {
    view! {
        <div class="skeleton" role="status">
            <span class="sr-only">"Loading"</span>
            <i></i>
            <i></i>
            <i></i>
        </div>
    }
    .into_any()
}
