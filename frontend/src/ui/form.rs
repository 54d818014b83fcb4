//! A form and its text fields.

use leptos::{
    ev::{KeyboardEvent, SubmitEvent},
    html,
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
        let (id, element, value) = (fresh_id(), NodeRef::<html::Input>::new(), self.value);
        let report = bind(element, value, self.change);
        // A date has no value while a part of it is being typed. It counts as cleared only if it is left so.
        let is_half_typed =
            move || kind == "date" && element.try_get_untracked().flatten().is_some_and(|date| !date.check_validity());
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
                value=value.get_untracked()
                node_ref=element
                on:input=move |_| if !is_half_typed() { report.run(()) }
                on:blur=move |_| if untrack(|| is_half_typed() && !value.read().is_empty()) { report.run(()) }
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

/// Writes `value` into the field only when something else than the typing has changed it, and gives the callback that
/// reports the typing. A value that is kept in the URL comes back late, and writing it would undo the keys since.
fn bind(element: NodeRef<html::Input>, value: Signal<String>, change: Callback<String>) -> Callback<()> {
    let reported = StoredValue::new(Vec::<String>::new());
    Effect::new(move |last: Option<String>| {
        let (value, mut reported) = (value.get(), reported.write_value());
        let Some(input) = element.get_untracked().filter(|_| last.as_ref() != Some(&value)) else { return value };
        match reported.iter().position(|typed| *typed == value) {
            _ if input.value() == value => reported.clear(),
            Some(echo) => drop(reported.drain(..=echo)),
            None => {
                reported.clear();
                input.set_value(&value);
            }
        }
        value
    });
    Callback::new(move |()| {
        let typed = element.get_untracked().map(|input| input.value()).unwrap_or_default();
        reported.write_value().push(typed.clone());
        change.run(typed);
    })
}
