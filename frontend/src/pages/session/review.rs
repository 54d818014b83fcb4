//! A session's review: the form for it, or what it found.

use leptos::prelude::*;
use tower_shared::{
    access::Action,
    api::{ActionBody, SessionView},
    history::ReviewState,
    progress::Form,
    session::{ReviewOutcome, Session, Verdict},
};

use crate::{
    pages::{attempt::Attempt, summary},
    ui::{self, Button, Choice, Field, Tone, time},
    viewer,
};

pub fn card(view: Memo<SessionView>, session: Memo<Session>) -> AnyView {
    let outcome = Memo::new(move |_| session.with(|session| session.review.as_ref()?.outcome.clone()));
    let why_not = viewer::why_not(session, Action::Review);
    let nobody =
        || ui::notice(Tone::Danger, ui::text("No one else can review. An operator can name a fallback reviewer."));
    let volunteered = RwSignal::new(false);
    let wanted = move || is_due(session) || volunteered.get();
    let offer = move || {
        let open_form = move || {
            volunteered.set(true);
            request_animation_frame(focus_form);
        };
        ui::row(vec![Button::new("Review it anyway").on_click(open_form)])
    };
    let body = move || match outcome.get() {
        Some(outcome) => reviewed(&outcome),
        None => (
            ui::show(move || view.with(|view| view.no_one_else_can_review), nobody),
            ui::show(move || !is_due(session), || ui::hint("Not reviewed, and no review is due.")),
            ui::show(move || why_not.with(Option::is_none) && !wanted(), offer),
            ui::show(move || why_not.with(Option::is_none) && wanted(), move || review_form(session)),
            move || why_not.get().map(ui::hint),
        )
            .into_any(),
    };
    let card = move || ui::card("Review", None, ui::padded(body.into_any()));
    let has_a_state =
        move || session.with(|session| session.review.is_some() || ReviewState::of(session) != ReviewState::None);
    ui::show(move || has_a_state() || why_not.with(Option::is_none), card)
}

fn is_due(session: Memo<Session>) -> bool {
    session.with(Session::is_review_due)
}

fn focus_form() {
    ui::focus(".review-form input");
}

/// Moves the focus to the review form, which is far down the page, after the recording and the evidence.
pub fn button(session: Memo<Session>) -> AnyView {
    let why_not = viewer::why_not(session, Action::Review);
    ui::show(
        move || is_due(session) && why_not.with(Option::is_none),
        move || Button::new("Write the review").style("primary").on_click(focus_form),
    )
}

fn reviewed(outcome: &ReviewOutcome) -> AnyView {
    let by = ui::hint(format!("by {},", outcome.by.name));
    let when = ui::group("hint", vec![time::ago(outcome.at)]);
    ui::group(
        "stack tight reviewed",
        vec![ui::row(vec![summary::verdict_badge(outcome.verdict), by, when]), ui::written(&outcome.note)],
    )
}

fn review_form(session: Memo<Session>) -> AnyView {
    let attempt = Attempt::of(Form::Review);
    let Attempt { call, note, .. } = attempt;
    let verdict = RwSignal::new(None);
    let send = Callback::new(move |()| {
        attempt.send(session, Action::Review, ActionBody { verdict: verdict.get_untracked(), ..ActionBody::default() });
    });
    let verdicts = vec![
        (Some(Verdict::Justified), Choice::new("Justified", "")),
        (Some(Verdict::Unjustified), Choice::new("Unjustified", "")),
    ];
    let question = match session.with_untracked(|session| session.glass_broken) {
        true => "Was breaking the glass justified?",
        false => "Was what was done justified?",
    };
    let submit = Button::new("Submit review").style("primary").during(call).submit();
    let parts = vec![
        Choice::tiles(question, verdict, verdicts),
        Field::new("What you found", note).checked_by(call, "note").lines(),
        call.problem(),
        ui::row(vec![submit, ui::hint("It can't be changed afterwards.")]),
    ];
    ui::form("stack review-form", send, parts)
}
