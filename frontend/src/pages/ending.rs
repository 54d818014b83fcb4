//! Ending a session, and saying how one ended. The record and the terminal both do.

use leptos::prelude::*;
use tower_shared::{
    access::{self, Action},
    api::ActionBody,
    request::Mode,
    session::{EndReason, Session, State},
};

use super::{request, retry, summary};
use crate::{
    ui::{self, Button, Call, Field, Icon},
    urls, viewer,
};

/// Ends a running session, or takes back a request. It asks first, because neither can be undone.
pub fn button(session: Memo<Session>) -> AnyView {
    let label = session.with_untracked(|session| match (session.started_at, viewer::is(&session.requester)) {
        (Some(_), _) => "End session",
        (None, true) => "Withdraw request",
        (None, false) => "Cancel request",
    });
    let asking = RwSignal::new(false);
    let button = Button::new(label).style("danger").off_when(viewer::why_not(session, Action::End));
    let dialog = ui::show(
        move || asking.get(),
        move || confirmation(session, label, Callback::new(move |()| asking.set(false))),
    );
    (button.on_click(move || asking.set(true)), dialog).into_any()
}

fn confirmation(session: Memo<Session>, label: &'static str, dismiss: Callback<()>) -> AnyView {
    let (call, note) = (Call::default(), RwSignal::new(String::new()));
    let send = Callback::new(move |()| {
        let body = ActionBody { note: Some(note.get_untracked()), ..ActionBody::default() };
        call.act(session, Action::End, &body, move || dismiss.try_run(()).unwrap_or_default());
    });
    let consequence = session.with_untracked(|session| match (session.started_at, session.options.mode) {
        (None, _) => "Nothing has touched the cluster. Another try needs a new request.",
        (Some(_), Mode::Copy) => "The shell stops, the copy is deleted and the recording is sealed.",
        (Some(_), Mode::Live) if session.keeps_pod() => "The shell stops and the recording is sealed. The pod is kept.",
        (Some(_), Mode::Live) => {
            "The shell stops and the recording is sealed. The pod restarts, unless it has to be kept."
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
pub fn notice(session: Memo<Session>) -> AnyView {
    let ending = Memo::new(move |_| {
        session.with(|session| Some((session.end_reason?, describe_ending(session)?, session.end_detail.clone())))
    });
    let notice = move || {
        ending.get().map(|(reason, words, detail)| {
            let body = view! { <strong>{words}</strong> {detail.as_deref().map(ui::written)} };
            ui::notice(summary::end_tone(Some(reason)), body.into_any())
        })
    };
    (view! { <div class="ending" role="status">{notice}</div> }, retry::view(session)).into_any()
}

fn describe_ending(session: &Session) -> Option<String> {
    let who = session.ended_by.as_ref().map_or("Someone", |person| &person.name);
    let words = match session.end_reason? {
        EndReason::Denied => return Some(format!("{who} denied the request.")),
        EndReason::Withdrawn => return Some(format!("{who} withdrew the request.")),
        EndReason::EndedByPerson if session.started_at.is_none() => {
            return Some(format!("{who} cancelled the request."));
        }
        EndReason::EndedByPerson => return Some(format!("{who} ended the session.")),
        EndReason::Expired if session.started_at.is_some() => "The session's time ran out.",
        EndReason::Expired if session.approval.is_some() => "The approval lapsed before the session was started.",
        EndReason::Expired => "Nobody answered the request in time.",
        EndReason::Idle => "The session ended because nothing was typed for too long.",
        EndReason::Disconnected => "The session ended because no browser was connected.",
        EndReason::ShellExited => "The shell exited.",
        EndReason::PodGone => "The session ended because its pod is gone.",
        EndReason::AppStopped => "The session ended because the app restarted or finished.",
        EndReason::GrantGone => "The session ended because its grant was removed.",
        EndReason::SupervisorLost => "The session ended because the debug container stopped answering.",
        EndReason::SizeLimit => "The session reached its limit on output.",
        EndReason::RecordingFailed => "The session ended because it could not be recorded.",
        EndReason::FailedToStart => "The session failed to start.",
    };
    Some(words.to_owned())
}

/// Takes the requester back to the pods, with the reason and the ticket filled in.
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
        let Session { cluster, namespace, reason, ticket, .. } = session.get_untracked();
        let remember = move |_| request::remember_reason(reason.clone(), ticket.clone().unwrap_or_default());
        view! {
            <a class="button" href=urls::environment(&cluster, &namespace) on:click=remember>
                {Icon::Terminal.view()}
                "Debug again"
            </a>
        }
        .into_any()
    })
}
