//! Checkboxes and radio buttons.

use leptos::prelude::*;

use super::fresh_id;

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
        Self::bound_tiles(legend, value.into(), Callback::new(move |chosen| value.set(chosen)), options)
    }

    pub fn bound_tiles<T: Clone + PartialEq + Send + Sync + 'static>(
        legend: &'static str,
        value: Signal<T>,
        choose: Callback<T>,
        options: Vec<(T, Self)>,
    ) -> AnyView {
        let name = fresh_id();
        let explained = options.iter().any(|(_, choice)| !choice.hint.is_empty());
        let radio = |(option, choice): (T, Self)| {
            let own = option.clone();
            let checked = Signal::derive(move || value.with(|value| *value == own));
            choice.view("radio", Some(name.clone()), checked, Callback::new(move |_| choose.run(option.clone())))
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
