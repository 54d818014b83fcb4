//! Ending a session, and saying how one ended. The record and the terminal both do.

use leptos::prelude::*;
use tower_shared::{
    access::{self, Action},
    api::ActionBody,
    ending,
    progress::Form,
    request::Mode,
    session::{EndReason, Session, State},
};

use super::{
    attempt::{self, Attempt},
    request, retry, summary,
};
use crate::{
    ui::{self, Button, Field, Icon},
    urls, viewer,
};

/// Ends a running session, or takes back a request. It asks first, because neither can be undone.
pub fn button(session: Memo<Session>) -> AnyView {
    button_with_note(session, String::new())
}

/// The same, with its note filled in.
fn button_with_note(session: Memo<Session>, note: String) -> AnyView {
    let (form, label) = session.with_untracked(form_and_label);
    let attempt = Attempt::of(form);
    let button = Button::new(label).style("danger").off_when(viewer::why_not(session, Action::End));
    button.on_click(move || attempt.begin(note.clone()))
}

fn form_and_label(session: &Session) -> (Form, &'static str) {
    match (session.started_at, viewer::is(&session.requester)) {
        (Some(_), _) => (Form::End, "End session"),
        (None, true) => (Form::Cancel, "Withdraw request"),
        (None, false) => (Form::Cancel, "Cancel request"),
    }
}

fn confirmation(session: Memo<Session>, attempt: Attempt) -> AnyView {
    let Attempt { call, note, .. } = attempt;
    let (form, label) = session.with_untracked(form_and_label);
    // Someone who was told that nothing has touched the cluster must not stop a shell.
    let body = move || ActionBody { before_start: form == Form::Cancel, ..ActionBody::default() };
    // This is the next step after losing an earlier form, whose notice has then done its job.
    let earlier = [Form::Decision, Form::Cancel].map(|earlier| (earlier != form).then(|| Attempt::of(earlier)));
    let send = Callback::new(move |()| {
        earlier.into_iter().flatten().for_each(Attempt::clear);
        attempt.send(session, Action::End, body());
    });
    let dismiss = Callback::new(move |()| attempt.clear());
    let consequence = session.with_untracked(|session| match (session.started_at, session.options.mode) {
        (None, _) => "Nothing has touched the cluster. Another try needs a new request.",
        (Some(_), Mode::Copy) => "The shell stops, the copy is deleted and the recording is saved.",
        (Some(_), Mode::Live) if session.keeps_pod() => "The shell stops and the recording is saved. The pod is kept.",
        (Some(_), Mode::Live) => {
            "The shell stops and the recording is saved. The pod restarts, unless it has to be kept."
        }
    });
    let parts = vec![
        ui::text(consequence),
        Field::new("Note (optional)", note).checked_by(call, "note").autofocus().line("text"),
        call.problem(),
        ui::row(vec![
            Button::new(label).style("primary danger").during(call).submit(),
            Button::new("Go back").on_click(move || dismiss.run(())),
        ]),
    ];
    ui::dialog("confirm", format!("{label}?"), ().into_any(), dismiss, ui::form("stack card-body", send, parts))
}

/// Says why it ended, once it has, and offers to start again if the approval is unspent.
///
/// It also holds the dialog of [`button`], which has to outlive the card that the button is in, and tells the loser of
/// a race.
pub fn notice(session: Memo<Session>) -> AnyView {
    let words = Memo::new(move |_| {
        session.with(|session| {
            let (sentence, detail) = ending::in_words(session)?;
            let announced = session.glass_broken && session.end_reason == Some(EndReason::FailedToStart);
            Some((session.end_reason, sentence, detail.map(String::from), announced))
        })
    });
    let notice = ui::dynamic(move || {
        let Some((reason, sentence, detail, announced)) = words.get() else { return ().into_any() };
        let more = [detail.as_deref().map(ui::written), announced.then(|| ui::hint(request::ANNOUNCED))];
        let body = view! { <strong>{sentence}</strong> {more.into_iter().flatten().collect::<Vec<_>>()} };
        ui::notice(summary::end_tone(reason), body.into_any())
    });
    let dialog = |attempt: Attempt| ui::show(move || attempt.is_open(session), move || confirmation(session, attempt));
    vec![
        view! { <div class="ending" role="status">{notice}</div> }.into_any(),
        attempt::losses(session, button_with_note),
        retry::view(session),
        dialog(Attempt::of(Form::Cancel)),
        dialog(Attempt::of(Form::End)),
    ]
    .into_any()
}

/// Opens the request panel on the same workload, filled in as this session was asked for.
pub fn debug_again(session: Memo<Session>) -> AnyView {
    let offered = move || {
        session.with(|session| {
            let may_request = [false, session.glass_broken]
                .into_iter()
                .any(|glass| access::may_open(&viewer::me().actor, &session.resource(), glass).is_ok());
            session.state == State::Ended && viewer::is(&session.requester) && may_request
        })
    };
    ui::show(offered, move || {
        let Session { cluster, namespace, id, .. } = session.get_untracked();
        ui::link_button("", urls::again(&cluster, &namespace, &id), Some(Icon::Terminal), "Debug again")
    })
}
