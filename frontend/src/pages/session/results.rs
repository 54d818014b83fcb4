//! What follows a session: its recording, its cleanup and its review.

use leptos::prelude::*;
use tower_shared::{
    access::Action,
    api::{ActionBody, SessionView},
    session::{Cleanup, ReviewOutcome, Session, State, Verdict},
};
use wasm_bindgen::JsCast;

use crate::{
    pages::summary,
    player::Recording,
    ui::{self, Button, Call, Choice, Field, Icon, Tone, time},
    viewer,
};

fn has_run(session: Memo<Session>) -> bool {
    session.with(|session| session.state == State::Ended && session.started_at.is_some())
}

pub fn recording(session: Memo<Session>) -> AnyView {
    let is_sealed = move || session.with(|session| session.recording.sha256.is_some());
    let absent = move || {
        let (title, why) = session.with(|session| match &session.recording.problem {
            Some(problem) => ("Not sealed yet", format!("Tower keeps trying. {problem}")),
            None => ("Sealing the recording…", "It appears here in a moment.".to_owned()),
        });
        ui::empty(title, &why)
    };
    let player = move || view! { <Recording session /> }.into_any();
    let parts = (
        ui::show(move || has_run(session) && is_sealed(), player),
        ui::show(move || has_run(session) && !is_sealed(), move || ui::card("Recording", None, absent.into_any())),
    );
    parts.into_any()
}

pub fn cleanup(session: Memo<Session>) -> AnyView {
    let cleanup = Memo::new(move |_| session.with(|session| session.cleanup.clone()));
    let badge = move || match cleanup.get() {
        Cleanup { critical: true, .. } => ui::badge(Tone::Danger, Some(Icon::Warning), "Shell may be running"),
        Cleanup { done: false, .. } => ui::badge(Tone::Info, Some(Icon::Clock), "Under way"),
        Cleanup { pod_left: true, .. } => ui::badge(Tone::Warn, Some(Icon::Warning), "Done, pod kept"),
        Cleanup { .. } => ui::badge(Tone::Ok, Some(Icon::Check), "Done"),
    };
    let notes = move || match cleanup.get().notes {
        notes if notes.is_empty() => ui::hint("Nothing to report."),
        notes => {
            let notes = notes.into_iter().map(|note| view! { <li title=note.at.to_string()>{note.text}</li> });
            view! { <ul class="notes">{notes.collect_view()}</ul> }.into_any()
        }
    };
    let card =
        move || ui::card("Cleanup", Some(ui::group("push", vec![badge.into_any()])), ui::padded(notes.into_any()));
    ui::show(move || has_run(session), card)
}

pub fn review(view: Memo<SessionView>, session: Memo<Session>) -> AnyView {
    let outcome = Memo::new(move |_| session.with(|session| session.review.as_ref()?.outcome.clone()));
    let why_not = viewer::why_not(session, Action::Review);
    let nobody =
        || ui::notice(Tone::Danger, ui::text("No one else can review. An operator can name a fallback reviewer."));
    let body = move || match outcome.get() {
        Some(outcome) => reviewed(&outcome),
        None => (
            ui::show(move || view.with(|view| view.no_one_else_can_review), nobody),
            ui::show(move || why_not.with(Option::is_none), move || review_form(session)),
            move || why_not.get().map(ui::hint),
        )
            .into_any(),
    };
    let card = move || ui::card("Review", None, ui::padded(body.into_any()));
    ui::show(move || session.with(|session| session.review.is_some()), card)
}

/// Moves the focus to the review form, which is far down the page, after the recording and the evidence.
pub fn review_button(session: Memo<Session>) -> AnyView {
    let why_not = viewer::why_not(session, Action::Review);
    let focus_form = || {
        let first_field = document().query_selector(".review-form input").ok().flatten();
        let _ = first_field.map(|field| field.unchecked_into::<web_sys::HtmlElement>().focus());
    };
    ui::show(
        move || why_not.with(Option::is_none),
        move || Button::new("Write the review").style("primary").on_click(focus_form),
    )
}

fn reviewed(outcome: &ReviewOutcome) -> AnyView {
    let by = ui::hint(format!("by {},", outcome.by.name));
    let when = ui::group("hint", vec![time::ago(outcome.at)]);
    ui::group(
        "stack tight",
        vec![ui::row(vec![summary::verdict_badge(outcome.verdict), by, when]), ui::written(&outcome.note)],
    )
}

fn review_form(session: Memo<Session>) -> AnyView {
    let call = Call::default();
    let (verdict, note) = (RwSignal::new(None), RwSignal::new(String::new()));
    let send = Callback::new(move |()| {
        let body =
            ActionBody { verdict: verdict.get_untracked(), note: Some(note.get_untracked()), ..ActionBody::default() };
        call.act(session, Action::Review, &body, || ());
    });
    let verdicts = vec![
        (Some(Verdict::Justified), Choice::new("Justified", "")),
        (Some(Verdict::Unjustified), Choice::new("Unjustified", "")),
    ];
    let submit = Button::new("Submit review").style("primary").during(call).submit();
    let parts = vec![
        Choice::tiles("Was breaking the glass justified?", verdict, verdicts),
        Field::new("What you found", note).checked_by(call, "note").lines(),
        call.problem(),
        ui::row(vec![submit, ui::hint("It can't be changed afterwards.")]),
    ];
    ui::form("stack review-form", send, parts)
}
