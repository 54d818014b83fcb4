//! What someone has put into one of a session's forms.
//!
//! It belongs to the page, because a live update removes a form as soon as someone else's step makes it pointless.
//! Whoever was using the form is then told, keeps their text, and is offered the next step.

use leptos::prelude::*;
use tower_shared::{
    access::Action,
    api::ActionBody,
    progress::Form,
    session::{Session, State},
};

use crate::{
    ui::{self, Button, Call, Tone},
    viewer,
};

/// Where the focus goes when a step removes the control that had it.
const RESULTS: [&str; 4] = [".loss", ".next-step .card", ".reviewed", ".ending:has(*)"];

#[derive(Clone, Copy)]
pub struct Attempt {
    pub call: Call,
    pub note: RwSignal<String>,
    form: Form,
    /// Its dialog has been opened.
    begun: RwSignal<bool>,
}

#[derive(Clone, Copy)]
struct Attempts([Attempt; Form::ALL.len()]);

/// Call it once for a session's page, before any of its forms is built.
pub fn provide(session: Memo<Session>) {
    let new = |form| Attempt { call: Call::default(), note: RwSignal::default(), form, begun: RwSignal::default() };
    provide_context(Attempts(Form::ALL.map(new)));
    ui::keep_focus(move || session.track(), &RESULTS);
}

impl Attempt {
    pub fn of(form: Form) -> Self {
        expect_context::<Attempts>().0[form as usize]
    }

    /// Opens its dialog.
    pub fn begin(self, note: String) {
        self.note.set(note);
        self.begun.set(true);
    }

    /// Whether its dialog is to be shown.
    pub fn is_open(self, session: Memo<Session>) -> bool {
        self.begun.get() && !session.with(|session| self.form.is_overtaken(session))
    }

    /// Takes the step, with the note added to `body`.
    pub fn send(self, session: Memo<Session>, action: Action, body: ActionBody) {
        self.call
            .act(session, action, &ActionBody { note: Some(self.note.get_untracked()), ..body }, move || self.clear());
    }

    pub fn clear(self) {
        self.begun.try_set(false);
        self.note.try_set(String::new());
        self.call.forget_failure();
    }

    /// While a call is under way, the step that removed the form may be this one.
    fn loss(self, session: &Session) -> Option<String> {
        let (has_note, failure) = (self.note.with(|note| !note.trim().is_empty()), self.call.failure());
        let was_in_use = has_note || failure.is_some() || self.begun.get();
        if !was_in_use || self.call.is_busy() || !self.form.is_overtaken(session) {
            return None;
        }
        let loss = self.form.loss(session, has_note)?;
        let may_have_arrived = failure.is_some_and(|failure| !failure.is_refusal() && failure.field.is_none());
        Some(if may_have_arrived {
            "Tower did not confirm what you sent. The timeline shows what was saved.".into()
        } else {
            loss
        })
    }
}

/// A notice for each form that was overtaken while in use. `end_button` ends the session, starting from a note.
pub fn losses(session: Memo<Session>, end_button: fn(Memo<Session>, String) -> AnyView) -> AnyView {
    let one = |attempt: Attempt| {
        let loss = Memo::new(move |_| session.with(|session| attempt.loss(session)));
        ui::show(move || loss.with(Option::is_some), move || notice(session, attempt, loss, end_button))
    };
    Vec::from(Form::ALL.map(Attempt::of).map(one)).into_any()
}

fn notice(
    session: Memo<Session>,
    attempt: Attempt,
    loss: Memo<Option<String>>,
    end_button: fn(Memo<Session>, String) -> AnyView,
) -> AnyView {
    let note = attempt.note.get_untracked();
    let can_end = move |session: &Session| session.state != State::Ended && viewer::may(session, Action::End);
    let stage = move || session.with(|session| can_end(session).then(|| session.is_running().to_string()));
    // Only a decision and a cancellation are about whether the session should go on.
    let end = matches!(attempt.form, Form::Decision | Form::Cancel)
        .then(|| ui::remount(stage, move |_| end_button(session, attempt.note.get_untracked())));
    let dismiss = move || {
        attempt.clear();
        ui::focus("main");
    };
    let (text, copy) =
        (!note.is_empty()).then(|| (ui::written(&note), ui::copy_button("Copy your text", note))).unzip();
    let parts = vec![
        view! { <strong role="alert">{ui::dynamic(move || ui::text(loss.get().unwrap_or_default()))}</strong> }
            .into_any(),
        text.into_any(),
        ui::row(vec![end.into_any(), copy.into_any(), Button::new("Dismiss").on_click(dismiss)]),
    ];
    request_animation_frame(|| _ = ui::focus(".loss"));
    ui::group("loss", vec![ui::notice(Tone::Warn, ui::group("stack tight", parts))])
}
