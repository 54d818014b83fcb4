//! Fields, and the call that sends them.

use leptos::{
    ev::{KeyboardEvent, SubmitEvent},
    prelude::*,
    task::spawn_local,
};
use serde::Serialize;
use tower_shared::{access::Action, api::ActionBody, session::Session};

use super::{Tone, fresh_id, notice, text};
use crate::{
    api::{self, Failure},
    urls,
};

/// A write to the gateway: whether one is under way, and why the last one failed.
#[derive(Clone, Copy, Default)]
pub struct Call {
    busy: RwSignal<bool>,
    failure: RwSignal<Option<Failure>>,
}

impl Call {
    pub fn is_busy(self) -> bool {
        self.busy.get()
    }

    pub fn fail(self, failure: Failure) {
        self.failure.try_set(Some(failure));
    }

    /// Calls `done` with the answer, unless the view has gone by then.
    pub fn post(self, path: String, body: &impl Serialize, done: impl FnOnce(&str) + 'static) {
        let if_still_here = move |answer: &str| {
            if !self.busy.is_disposed() {
                done(answer);
            }
        };
        self.send(path, api::json(body), Box::new(if_still_here));
    }

    /// Takes a step on a session. The step often replaces the view that took it, so `done` is called all the same.
    pub fn act(self, session: Memo<Session>, action: Action, body: &ActionBody, done: impl FnOnce() + 'static) {
        let path = session.with_untracked(|session| urls::session_action(&session.id, action.as_str()));
        self.send(path, api::json(body), Box::new(|_| done()));
    }

    fn send(self, path: String, body: String, done: Box<dyn FnOnce(&str)>) {
        if self.busy.get_untracked() {
            return;
        }
        self.busy.set(true);
        self.failure.set(None);
        spawn_local(async move {
            let answer = api::post(&path, body).await;
            self.busy.try_set(false);
            match answer {
                Ok(body) => done(&body),
                Err(failure) => self.fail(failure),
            }
        });
    }

    pub fn problem(self) -> AnyView {
        (move || self.failure.get().map(|failure| notice(Tone::Danger, text(failure.detail)))).into_any()
    }

    fn blames(self, field: &str) -> bool {
        self.failure.with(|failure| failure.as_ref().is_some_and(|failure| failure.field.as_deref() == Some(field)))
    }
}

/// Also sent by Ctrl+Enter or ⌘+Enter, which works inside a text area.
pub fn form(class: &'static str, send: Callback<()>, parts: Vec<AnyView>) -> AnyView {
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        send.run(());
    };
    let shortcut = move |event: KeyboardEvent| {
        if event.key() == "Enter" && (event.ctrl_key() || event.meta_key()) {
            event.prevent_default();
            send.run(());
        }
    };
    view! {
        <form class=class novalidate on:submit=submit on:keydown=shortcut>
            {parts}
        </form>
    }
    .into_any()
}

/// A labelled text field or list.
pub struct Field {
    label: String,
    value: Signal<String>,
    change: Callback<String>,
    placeholder: &'static str,
    autofocus: bool,
    checked_by: Option<(Call, &'static str)>,
}

impl Field {
    pub fn new(label: &str, value: RwSignal<String>) -> Self {
        Self::bound(label, value.into(), Callback::new(move |new| value.set(new)))
    }

    pub fn bound(label: &str, value: Signal<String>, change: Callback<String>) -> Self {
        Self { label: label.to_owned(), value, change, placeholder: "", autofocus: false, checked_by: None }
    }

    pub fn placeholder(self, placeholder: &'static str) -> Self {
        Self { placeholder, ..self }
    }

    pub fn autofocus(self) -> Self {
        Self { autofocus: true, ..self }
    }

    /// Marks it as invalid when the call is refused over the field of this name.
    pub fn checked_by(self, call: Call, name: &'static str) -> Self {
        Self { checked_by: Some((call, name)), ..self }
    }

    fn invalid(&self) -> Signal<Option<&'static str>> {
        let checked_by = self.checked_by;
        Signal::derive(move || checked_by.is_some_and(|(call, name)| call.blames(name)).then_some("true"))
    }

    pub fn line(self, kind: &'static str) -> AnyView {
        let (id, change) = (fresh_id(), self.change);
        let input = view! {
            <input
                class="input"
                id=id.clone()
                type=kind
                autocomplete="off"
                autocapitalize="none"
                spellcheck="false"
                placeholder=self.placeholder
                autofocus=self.autofocus
                aria-invalid=self.invalid()
                prop:value=self.value
                on:input=move |event| change.run(event_target_value(&event))
            />
        };
        self.labelled(id, input.into_any())
    }

    pub fn lines(self) -> AnyView {
        let (id, change) = (fresh_id(), self.change);
        let area = view! {
            <textarea
                class="input"
                id=id.clone()
                rows="2"
                placeholder=self.placeholder
                autofocus=self.autofocus
                aria-invalid=self.invalid()
                prop:value=self.value
                on:input=move |event| change.run(event_target_value(&event))
            ></textarea>
        };
        self.labelled(id, area.into_any())
    }

    /// Each option is a value and its title.
    pub fn select(self, options: Vec<(String, String)>) -> AnyView {
        let (id, change, current) = (fresh_id(), self.change, self.value);
        let option = move |(value, title): (String, String)| {
            let own = value.clone();
            view! {
                <option value=value prop:selected=move || current.get() == own>
                    {title}
                </option>
            }
        };
        let select = view! {
            <select class="input" id=id.clone() on:change=move |event| change.run(event_target_value(&event))>
                {options.into_iter().map(option).collect_view()}
            </select>
        };
        self.labelled(id, select.into_any())
    }

    fn labelled(self, id: String, control: AnyView) -> AnyView {
        view! {
            <div class="field">
                <label class="label" for=id>
                    {self.label}
                </label>
                {control}
            </div>
        }
        .into_any()
    }
}

/// A checkbox or a radio button, with a line that explains it.
pub struct Choice {
    title: String,
    hint: String,
    disabled: bool,
}

impl Choice {
    pub fn new(title: &str, hint: &str) -> Self {
        Self { title: title.to_owned(), hint: hint.to_owned(), disabled: false }
    }

    /// Turns it off, and gives the reason in place of the hint.
    pub fn off_because(self, reason: Option<String>) -> Self {
        Self { disabled: reason.is_some(), hint: reason.unwrap_or(self.hint), ..self }
    }

    pub fn checkbox(self, value: RwSignal<bool>) -> AnyView {
        self.bound_checkbox(value.into(), Callback::new(move |checked| value.set(checked)))
    }

    pub fn bound_checkbox(self, checked: Signal<bool>, change: Callback<bool>) -> AnyView {
        self.view("checkbox", None, checked, change)
    }

    /// Radio buttons under one legend, of which `value` is the chosen one.
    pub fn tiles<T: Clone + PartialEq + Send + Sync + 'static>(
        legend: &'static str,
        value: RwSignal<T>,
        options: Vec<(T, Self)>,
    ) -> AnyView {
        let name = fresh_id();
        let explained = options.iter().any(|(_, choice)| !choice.hint.is_empty());
        let radio = |(option, choice): (T, Self)| {
            let own = option.clone();
            let checked = Signal::derive(move || value.with(|value| *value == own));
            choice.view("radio", Some(name.clone()), checked, Callback::new(move |_| value.set(option.clone())))
        };
        fieldset(legend, if explained { "tiles wide" } else { "tiles" }, options.into_iter().map(radio).collect())
    }

    pub fn list(legend: &'static str, choices: Vec<AnyView>) -> AnyView {
        fieldset(legend, "stack tight", choices)
    }

    fn view(self, kind: &'static str, name: Option<String>, checked: Signal<bool>, change: Callback<bool>) -> AnyView {
        let (title_id, hint_id) = (fresh_id(), fresh_id());
        view! {
            <label class="choice">
                <input
                    type=kind
                    name=name
                    disabled=self.disabled
                    aria-labelledby=title_id.clone()
                    aria-describedby=hint_id.clone()
                    prop:checked=checked
                    on:change=move |event| change.run(event_target_checked(&event))
                />
                <span>
                    <span id=title_id>{self.title}</span>
                    <span class="hint" id=hint_id hidden=self.hint.is_empty()>
                        {self.hint.clone()}
                    </span>
                </span>
            </label>
        }
        .into_any()
    }
}

fn fieldset(legend: &'static str, class: &'static str, choices: Vec<AnyView>) -> AnyView {
    view! {
        <fieldset>
            <legend class="label">{legend}</legend>
            <div class=class>{choices}</div>
        </fieldset>
    }
    .into_any()
}
