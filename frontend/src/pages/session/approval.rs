//! A request that waits: the approver's form, and what everyone else sees.

use leptos::prelude::*;
use tower_shared::{
    access::Action,
    api::{ActionBody, SessionView},
    request::Mode,
    session::Session,
};

use crate::{
    pages::ending,
    ui::{self, Button, Call, Choice, Field, Icon, Tone},
    viewer,
};

pub fn form(session: Memo<Session>) -> AnyView {
    let call = Call::default();
    let asked_to_keep = session.with_untracked(|session| session.options.keep_pod);
    let (note, keep_pod) = (RwSignal::new(String::new()), RwSignal::new(asked_to_keep));
    let send = move |action, keep_pod| {
        let body = ActionBody { note: Some(note.get_untracked()), keep_pod, ..ActionBody::default() };
        call.act(session, action, &body, || ());
    };
    let waiver = session.with(|session| session.options.mode == Mode::Live).then(|| {
        let effect = "It is not restarted at the end, and the stopped debug container stays in its spec.";
        let hint = match asked_to_keep {
            true => format!("The requester asks for this. {effect} Untick it to approve without."),
            false => format!("{effect} Say why in the note."),
        };
        Choice::new("Keep the pod", &hint).checkbox(keep_pod)
    });
    // Both answers have the same rule, so one reason covers both buttons.
    let why_off = viewer::why_not(session, Action::Approve);
    let approve = Button::new("Approve").style("primary large").icon(Icon::Check).off_when(why_off).during(call);
    let deny = Button::new("Deny").style("danger large").during(call);
    ui::stack(vec![
        waiver.into_any(),
        Field::new("Note", note).placeholder("Optional. The requester sees it.").checked_by(call, "note").lines(),
        call.problem(),
        ui::group(
            "row fill",
            vec![
                approve.on_click(move || send(Action::Approve, keep_pod.get_untracked())),
                deny.on_click(move || send(Action::Deny, false)),
            ],
        ),
    ])
}

pub fn waiting(view: Memo<SessionView>, session: Memo<Session>) -> AnyView {
    let approvers = move || match view.with(|view| view.approvers.join(", ")) {
        names if names.is_empty() => {
            let nobody = "Tower knows nobody else who can approve. Send this page to an owner of the app or an admin.";
            ui::notice(Tone::Warn, ui::text(nobody))
        }
        names => ui::facts(vec![("Can approve", ui::text(names))]),
    };
    let why_not = viewer::why_not(session, Action::Approve);
    ui::stack(vec![
        approvers.into_any(),
        (move || why_not.get().map(ui::hint)).into_any(),
        ui::row(vec![ui::copy_link_button("Copy link", "", || ()), ending::button(session)]),
    ])
}
