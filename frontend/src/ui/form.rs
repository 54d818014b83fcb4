//! A form and its text fields.

use leptos::{
    ev::{KeyboardEvent, SubmitEvent},
    prelude::*,
};

use super::{Call, fresh_id};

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
        Signal::derive(move || checked_by.is_some_and(|(call, name)| call.failed_on(name)).then_some("true"))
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
