//! A request that waits: the approver's form, and what everyone else sees.

use leptos::prelude::*;
use tower_shared::{
    access::Action,
    api::{ActionBody, SessionView},
    progress::Form,
    request::Mode,
    session::Session,
};

use super::{
    pod_gone::{self, Pod},
    signature::Signer,
};
use crate::{
    pages::{attempt::Attempt, ending},
    ui::{self, Button, Choice, Field, Icon, Tone},
    viewer,
};

pub fn form(session: Memo<Session>, keep_pod: RwSignal<bool>) -> AnyView {
    let attempt = Attempt::of(Form::Decision);
    let Attempt { call, note, .. } = attempt;
    let asked_to_keep = session.with_untracked(|session| session.options.keep_pod);
    let send = move |action, keep_pod, signature| {
        attempt.send(session, action, ActionBody { keep_pod, signature, ..ActionBody::default() })
    };
    let waiver = session.with(|session| session.options.mode == Mode::Live).then(|| {
        let effect = "It is not restarted at the end, and the stopped debug container stays in its spec.";
        let hint = match asked_to_keep {
            true => format!("The requester asks for this. {effect} Untick it to approve without."),
            false => format!("{effect} Say why in the note."),
        };
        Choice::new("Keep the pod", &hint).checkbox(keep_pod)
    });
    // Both decisions have the same rule, so one reason covers both buttons.
    let why_off = viewer::why_not(session, Action::Approve);
    let signer = Signer::new(session);
    let why_off = Memo::new(move |_| why_off.get().or_else(|| signer?.why_not()));
    let on_approve = move || match signer {
        Some(signer) => signer.sign(call, move |signed| send(Action::Approve, keep_pod.get_untracked(), Some(signed))),
        None => send(Action::Approve, keep_pod.get_untracked(), None),
    };
    let approve = Button::new(if signer.is_some() { "Approve with passkey" } else { "Approve" })
        .style("primary large")
        .icon(Icon::Check)
        .off_when(why_off)
        .during(call);
    let deny = Button::new("Deny").style("danger large").during(call);
    ui::stack(vec![
        pod_gone::notice(session, pod_gone::watch(session)),
        signer.map(Signer::notice).into_any(),
        waiver.into_any(),
        Field::new("Note", note).placeholder("Optional. The requester sees it.").checked_by(call, "note").lines(),
        call.problem(),
        ui::group(
            "row fill",
            vec![approve.on_click(on_approve), deny.on_click(move || send(Action::Deny, false, None))],
        ),
    ])
}

pub fn waiting(view: Memo<SessionView>, session: Memo<Session>) -> AnyView {
    let approvers = move || match view.with(|view| view.approvers.join(", ")) {
        names if names.is_empty() && session.with(|session| session.signing.is_some()) => ui::notice(
            Tone::Warn,
            ui::text("Nobody else has a passkey listed for this app, so nobody can approve yet."),
        ),
        names if names.is_empty() => {
            let nobody = "Tower knows nobody else who can approve. Send this page to an owner of the app or an admin.";
            ui::notice(Tone::Warn, ui::text(nobody))
        }
        names => ui::facts(vec![("Can approve", ui::text(names))]),
    };
    let why_not = viewer::why_not(session, Action::Approve);
    let pod = pod_gone::watch(session);
    let is_own = session.with_untracked(|session| viewer::is(&session.requester));
    let again = ui::show(move || is_own && pod.get() == Pod::Gone, move || pod_gone::request_again(session));
    ui::stack(vec![
        pod_gone::notice(session, pod),
        approvers.into_any(),
        (move || why_not.get().map(ui::hint)).into_any(),
        ui::row(vec![again, ui::copy_link_button("Copy link", "", || ()), ending::button(session)]),
    ])
}
