//! Starting again after an approved start that gave no shell. The record and the terminal both offer it.

use leptos::prelude::*;
use leptos_router::{NavigateOptions, hooks::use_navigate};
use tower_shared::{
    access::Action,
    api::{ActionBody, SessionView},
    lifecycle,
    session::{Approval, Session},
};

use crate::{
    api::{self, Failure},
    clock,
    ui::{self, Button, Call, Icon, Tone},
    urls, viewer,
};

/// The button while the approval is unspent, and then a link to the session that has taken it over.
pub fn view(session: Memo<Session>) -> AnyView {
    let call = Call::default();
    let next = Memo::new(move |_| session.with(|session| session.retried_as.clone()));
    let is_offered = move || {
        next.with(Option::is_none)
            && session.with(|session| viewer::is(&session.requester) && lifecycle::left_approval_unspent(session))
    };
    let may_cancel = move || {
        session.with(|session| {
            let me = viewer::me();
            let is_fresh = |approval: &Approval| clock::now() < approval.at.plus_seconds(me.times.approval_expiry);
            lifecycle::cancels_retry(&me.actor, session)
                && viewer::may(session, Action::End)
                && session.approval.as_ref().is_some_and(is_fresh)
        })
    };
    let needs_a_new_signature =
        move || session.with(|session| viewer::is(&session.requester) && lifecycle::spent_its_signature(session));
    let navigate = use_navigate();
    // It outlives the button, which a live update can remove before the answer arrives.
    let open_terminal = Callback::new(move |id: String| navigate(&urls::terminal(&id), NavigateOptions::default()));
    let link = |id: String| ui::row(vec![ui::link_button("", urls::session(&id), None, "Open the next try")]);
    vec![
        ui::show(is_offered, move || button(session, call, open_terminal)),
        ui::show(needs_a_new_signature, || ui::notice(Tone::Info, ui::text(lifecycle::ONE_START))),
        ui::show(may_cancel, move || cancel_button(session, call)),
        ui::remount(move || next.get(), link),
        call.problem(),
    ]
    .into_any()
}

fn cancel_button(session: Memo<Session>, call: Call) -> AnyView {
    let cancel = move || call.act(session, Action::End, &ActionBody::default(), || ());
    let button = Button::new("Take the approval back").during(call).on_click(cancel);
    ui::notice(Tone::Info, ui::row(vec![ui::text("No shell opened, so the requester can still start again."), button]))
}

fn button(session: Memo<Session>, call: Call, open_terminal: Callback<String>) -> AnyView {
    let why_off = Memo::new(move |_| {
        let me = viewer::me();
        let checked = session.with(|session| lifecycle::check_retry(&me.actor, session, &me.times, clock::now()));
        checked.err().map(|refusal| Failure::from(refusal).detail)
    });
    let start = move || {
        let path = session.with_untracked(|session| urls::session_action(&session.id, "start"));
        call.post(path, &ActionBody::default(), move |answer| match api::parse::<SessionView>(answer) {
            Ok(next) => open_terminal.run(next.session.id),
            Err(failure) => call.fail(failure),
        });
    };
    let button = Button::new("Start again").style("primary").icon(Icon::Terminal).off_when(why_off).during(call);
    ui::notice(
        Tone::Info,
        ui::row(vec![ui::text("No shell opened, so the approval is not spent."), button.on_click(start)]),
    )
}
