//! Beside the requester's terminal: a button for each panel, and the panel that is open.

use leptos::prelude::*;
use tower_shared::{api::SessionPods, logs::NO_LOGS_WHERE_SIGNED, pod::PodFacts, request::Mode, session::Session};

use super::{files, invite, logs, transfer::Transfer};
use crate::{
    pages::pod_status,
    remote::Remote,
    ui::{self, Button, Icon},
    urls,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Panel {
    Logs,
    Pod,
    Files,
    Invite,
}

const PANELS: [(Panel, &str, Icon); 4] = [
    (Panel::Logs, "Logs", Icon::Lines),
    (Panel::Pod, "Pod", Icon::Box),
    (Panel::Files, "Files", Icon::Download),
    (Panel::Invite, "Invite", Icon::Eye),
];

/// Opens on the log of a container that has exited, and on the state of any other pod in trouble. Otherwise it
/// stays closed, since reading a log is audited.
pub fn first_panel(session: &Session) -> Option<Panel> {
    let exited = session.target.container(&session.container).is_some_and(|container| container.exit_code.is_some());
    if exited && session.signing.is_none() {
        Some(Panel::Logs)
    } else {
        session.target.is_troubled().then_some(Panel::Pod)
    }
}

pub fn view(session: Memo<Session>, open: RwSignal<Option<Panel>>, transfer: Transfer, refocus: Trigger) -> AnyView {
    let selection = session.with_untracked(logs::Selection::new);
    let toggle = move |(panel, title, icon): (Panel, &'static str, Icon)| {
        let is_open = move || open.get() == Some(panel);
        let style = move || if panel == Panel::Files && transfer.is_running() { "quiet working" } else { "quiet" };
        let button = Button::changing(Signal::stored(title.to_owned()), Signal::derive(style)).icon(icon);
        button.expanded(Signal::derive(is_open)).on_click(move || open.set((!untrack(is_open)).then_some(panel)))
    };
    let panel = move |(panel, title, _): (Panel, &'static str, Icon)| {
        let card = move || {
            let body = match panel {
                Panel::Logs if session.with_untracked(|session| session.signing.is_some()) => {
                    ui::empty("No logs here", NO_LOGS_WHERE_SIGNED)
                }
                Panel::Logs => logs::panel(session, selection),
                Panel::Pod => pods(session),
                Panel::Files => files::panel(session, transfer),
                Panel::Invite => invite::panel(session),
            };
            let close = Button::new("Close").style("quiet icon-only push").icon(Icon::Close).on_click(move || {
                open.set(None);
                refocus.notify();
            });
            ui::card(title, Some(close), body)
        };
        ui::show(move || open.get() == Some(panel), card)
    };
    let toggles = ui::group("console-rail", PANELS.map(toggle).into());
    ui::group("console-side", vec![toggles, Vec::from(PANELS.map(panel)).into_any()])
}

/// The containers and events of the target, and of its copy.
fn pods(session: Memo<Session>) -> AnyView {
    let (id, mode) = session.with_untracked(|session| (session.id.clone(), session.options.mode));
    let is_running = move || session.with(Session::is_running);
    let current = move || {
        Remote::<SessionPods>::new(urls::session_action(&id, "pods")).view(move |pods| {
            ui::dynamic(move || {
                pods.with(|pods| {
                    let copy = (mode == Mode::Copy).then(|| pod("Copy", pods.copy.as_ref()));
                    (pod("Target", pods.target.as_ref()), copy).into_any()
                })
            })
        })
    };
    let ended = || ui::empty("The session has ended", "The environment's page shows the pods as they are now.");
    (ui::show(is_running, current), ui::show(move || !is_running(), ended)).into_any()
}

fn pod(title: &str, pod: Option<&PodFacts>) -> AnyView {
    match pod {
        Some(pod) => ui::subsection(title, ui::code(&pod.name), ui::padded(pod_status::full(pod))),
        None => ui::subsection(title, ().into_any(), ui::padded(ui::hint("This pod does not exist at the moment."))),
    }
}
