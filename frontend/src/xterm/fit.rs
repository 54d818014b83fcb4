//! The viewer's choice between a readable font and seeing the whole screen of another's terminal at once.

use leptos::prelude::*;

use crate::{preference, ui::Choice};

#[derive(Clone, Copy)]
pub struct Fit(RwSignal<String>);

impl Fit {
    pub fn remembered() -> Self {
        Self(preference::remembered("fit"))
    }

    fn is_on(self) -> bool {
        self.0.get() == "on"
    }

    /// The value of `data-fit` for the terminal's parent.
    pub fn attribute(self) -> impl Fn() -> Option<&'static str> + Send {
        move || self.is_on().then_some("")
    }

    pub fn checkbox(self) -> AnyView {
        let set = Callback::new(move |on| self.0.set(if on { "on" } else { "" }.into()));
        Choice::new("Fit to window", "").bound_checkbox(Signal::derive(move || self.is_on()), set)
    }
}
