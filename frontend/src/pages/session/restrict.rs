//! Restricting a recording that has caught a secret.

use leptos::prelude::*;
use tower_shared::{access::Action, api::RestrictBody, progress::Form, session::Session};

use crate::{
    pages::attempt::Attempt,
    ui::{self, Button, Field, Icon, Tone, time},
    urls, viewer,
};

/// For the requester and admins, while the recording is an ordinary one. It asks first, because it can't be undone.
pub fn button(session: Memo<Session>) -> AnyView {
    let why_not = viewer::why_not(session, Action::Restrict);
    let attempt = Attempt::of(Form::Restrict);
    let button =
        move || Button::new("Restrict this recording").icon(Icon::Lock).on_click(move || attempt.begin(String::new()));
    vec![
        ui::show(move || why_not.with(Option::is_none), button),
        ui::show(move || attempt.is_open(session), move || confirmation(session, attempt)),
    ]
    .into_any()
}

fn confirmation(session: Memo<Session>, attempt: Attempt) -> AnyView {
    let Attempt { call, note: reason, .. } = attempt;
    let dismiss = Callback::new(move |()| attempt.clear());
    let send = Callback::new(move |()| {
        let path = session.with_untracked(|session| urls::session_action(&session.id, Action::Restrict.as_str()));
        call.post(path, &RestrictBody { reason: Some(reason.get_untracked()) }, move |_| attempt.clear());
    });
    let reviewers = match session.with_untracked(Session::is_review_due) {
        true => " Until it is reviewed, so can everyone who may review it.",
        false => "",
    };
    let parts = vec![
        ui::text(format!(
            "It becomes sensitive, for good. Only those who may play sensitive recordings, such as the requester, the \
             approver and admins, can still play or search it.{reviewers}"
        )),
        ui::notice(
            Tone::Warn,
            ui::text("Nothing is erased, and it may have been seen already. Change the secret too."),
        ),
        Field::new("Reason", reason)
            .placeholder("Everyone who sees the record reads this. Leave the secret out.")
            .checked_by(call, "reason")
            .autofocus()
            .lines(),
        call.problem(),
        ui::row(vec![
            Button::new("Restrict").style("primary").during(call).submit(),
            Button::new("Go back").on_click(move || dismiss.run(())),
        ]),
    ];
    let form = ui::form("stack card-body", send, parts);
    ui::dialog("confirm", "Restrict this recording?".into(), ().into_any(), dismiss, form)
}

/// Says who restricted it and why, once someone has.
pub fn notice(session: Memo<Session>) -> AnyView {
    let restriction = Memo::new(move |_| session.with(|session| session.restriction.clone()));
    let notice = move || {
        restriction.get().map(|restriction| {
            let who = ui::text(format!("{} restricted this recording, ", restriction.by.name));
            let words = vec![who, time::ago(restriction.at), ui::text("."), ui::written(&restriction.reason)];
            ui::notice(Tone::Info, words.into_any())
        })
    };
    notice.into_any()
}
