//! An approved request: its Start button, and the choice of a sibling once its pod is gone.

use leptos::prelude::*;
use leptos_router::{NavigateOptions, hooks::use_navigate};
use tower_shared::{access::Action, api::ActionBody, pod::PodFacts, session::Session};

use super::pod_gone::{self, Pod};
use crate::{
    pages::ending,
    remote::Remote,
    ui::{self, Button, Call, Choice, Icon},
    urls, viewer,
};

pub fn view(session: Memo<Session>) -> AnyView {
    let first = session.get_untracked();
    let approved = first.approver().map(|approver| format!("Approved by {}. ", approver.name)).unwrap_or_default();
    let pod = pod_gone::watch(session);
    if !viewer::is(&first.requester) {
        let waiting = format!("{approved}Nothing touches the cluster until {} starts it.", first.requester.name);
        return ui::stack(vec![
            ui::text(waiting),
            pod_gone::notice(session, pod),
            ui::row(vec![ending::button(session)]),
        ]);
    }
    let pod_is_gone = Memo::new(move |_| pod.get() != Pod::There);
    let sibling = RwSignal::new(None);
    let call = Call::default();
    let is_stuck = move || pod_is_gone.get() || call.failure().is_some_and(|failure| failure.is_refusal());
    ui::stack(vec![
        ui::text(format!("{approved}Your {} minutes begin when you start.", first.minutes)),
        pod_gone::notice(session, pod),
        ui::show(move || pod.get() == Pod::HasSibling, move || siblings(session, sibling)),
        call.problem(),
        ui::row(vec![
            ui::show(move || pod.get() != Pod::Gone, move || button(session, pod_is_gone, sibling, call)),
            ui::show(is_stuck, move || pod_gone::request_again(session)),
            ending::button(session),
        ]),
    ])
}

fn button(session: Memo<Session>, pod_is_gone: Memo<bool>, sibling: RwSignal<Option<String>>, call: Call) -> AnyView {
    let refusal = viewer::why_not(session, Action::Start);
    let lacks_pod = move || (pod_is_gone.get() && sibling.with(Option::is_none)).then(|| "It needs a pod.".to_owned());
    let (navigate, terminal) = (use_navigate(), session.with_untracked(|session| urls::terminal(&session.id)));
    let start = move || {
        let (navigate, terminal) = (navigate.clone(), terminal.clone());
        let record = location().pathname().ok();
        // A live update can remove this button before the response arrives, so this checks the page and not the button.
        let open_terminal = move || {
            if location().pathname().ok() == record {
                navigate(&terminal, NavigateOptions::default());
            }
        };
        let pod = sibling.get_untracked().filter(|_| pod_is_gone.get_untracked());
        call.act(session, Action::Start, &ActionBody { pod, ..ActionBody::default() }, open_terminal);
    };
    let why_off = Memo::new(move |_| refusal.get().or_else(lacks_pod));
    Button::new("Start session").style("primary").icon(Icon::Terminal).off_when(why_off).during(call).on_click(start)
}

fn siblings(session: Memo<Session>, chosen: RwSignal<Option<String>>) -> AnyView {
    let url = session.with_untracked(|session| urls::session_action(&session.id, "siblings"));
    Remote::<Vec<PodFacts>>::new(url).view(move |pods| {
        let names = Memo::new(move |_| pods.get().into_iter().map(|pod| (pod.name, pod.status)).collect::<Vec<_>>());
        Effect::new(move || {
            let names = names.get();
            chosen.update(|chosen| drop(chosen.take_if(|chosen| names.iter().all(|(name, _)| name != chosen))));
        });
        let tile = |(name, status): (String, String)| (Some(name.clone()), Choice::new(&name, &status));
        let tiles = move || match names.get() {
            names if names.is_empty() => {
                ui::hint("Each of them is busy with another live session, or is still starting. One that comes free appears here.")
            }
            names => Choice::tiles("Use another pod of the same release", chosen, names.into_iter().map(tile).collect()),
        };
        tiles.into_any()
    })
}
