//! A running session: the requester's terminal, or a watcher's view of it.

mod connection;
mod files;
mod invite;
mod log_text;
mod logs;
mod sidebar;
mod status;
mod transfer;

use std::{cell::Cell, rc::Rc};

use connection::{Connection, ConnectionState, Phase};
use futures::{StreamExt, channel::mpsc, future::abortable};
use leptos::{ev, html, prelude::*, task::spawn_local};
use leptos_router::{NavigateOptions, hooks::use_navigate};
use tower_shared::{
    access::Action,
    api::{ActionBody, SessionView},
    session::{Session, State},
    terminal::{Role, Status},
};

use self::{sidebar::Panel, transfer::Transfer};
use super::{attempt, ending, summary};
use crate::{
    preference,
    remote::Remote,
    ui::{self, Button, Call, Icon, Tone},
    urls, viewer,
    xterm::{Fit, Mode, Terminal},
};

/// Tab belongs to the shell, so the way out of the terminal is the key that moves between a window's panes.
const LEAVE_KEY: &str = "F6";

pub fn page(id: String) -> AnyView {
    ui::set_title("Terminal");
    Remote::<SessionView>::new(urls::session_api(&id)).also_when_hidden().page(move |view| {
        let session = Memo::new(move |_| view.with(|view| view.session.clone()));
        match session.with_untracked(role) {
            Some(role) => view_console(session, role),
            None => {
                let (navigate, record) = (use_navigate(), urls::session(&id));
                Effect::new(move || navigate(&record, NavigateOptions { replace: true, ..NavigateOptions::default() }));
                ui::loading()
            }
        }
    })
}

fn role(session: &Session) -> Option<Role> {
    let roles = [(Action::Type, Role::Requester), (Action::Watch, Role::Watcher)];
    roles.into_iter().find(|&(action, _)| session.is_running() && viewer::may(session, action)).map(|(_, role)| role)
}

/// The parts of the page that the terminal talks to.
#[derive(Clone, Copy)]
struct Console {
    bar: NodeRef<html::Div>,
    screen: NodeRef<html::Div>,
    screen_reader: RwSignal<String>,
    /// Gives the keyboard back to the terminal.
    refocus: Trigger,
    state: ConnectionState,
}

fn view_console(session: Memo<Session>, role: Role) -> AnyView {
    attempt::provide(session);
    let first = session.get_untracked();
    ui::set_title(&format!("{} · {}", first.tier.title(), summary::place(&first)));
    let console = Console {
        bar: NodeRef::new(),
        screen: NodeRef::new(),
        screen_reader: preference::remembered("screen-reader"),
        refocus: Trigger::new(),
        state: ConnectionState::default(),
    };
    let reconnect = attach(first.id.clone(), role, console);
    let ended = Memo::new(move |_| session.with(|session| session.state == State::Ended));
    let call = Call::default();
    let watching = (role == Role::Watcher)
        .then(|| ui::badge(Tone::Info, Some(Icon::Eye), &format!("Watching {}, read-only", first.requester.name)));
    let fit = (role == Role::Watcher).then(Fit::remembered);
    let record = urls::session(&first.id);
    let afterwards = move || {
        let open_record = ui::link_button("primary", record.clone(), None, "Open the record");
        ui::group("row push", vec![ending::debug_again(session), open_record])
    };
    let (side, offer) = (role == Role::Requester).then(|| requester_tools(session, console)).unzip();
    let postpone_idle = (role == Role::Requester).then(|| {
        Callback::new(move |()| {
            console.state.postpone_idle();
            console.refocus.notify();
        })
    });
    view! {
        <div class="console" data-tier=first.tier.as_str()>
            <div class="console-bar row" tabindex="-1" node_ref=console.bar>
                {ui::explained_tier(first.tier)}
                <h1>{ui::link(urls::session(&first.id), &summary::place(&first))}</h1>
                <span class="hint console-what">{summary::explained_what(&first)}</span>
                {summary::explained_marks(&first)}
                {watching}
                {ui::show(move || !ended.get(), move || controls(session, call, console, postpone_idle))}
                {ui::show(move || ended.get(), afterwards)}
            </div>
            // The terminal keeps the Tab key, so everything that takes the focus comes before it.
            <div class="console-body">
                {side}
                <div class="console-stage">
                    <div class="console-notices stack tight">
                        {ending::notice(session)}
                        {call.problem()}
                        {ui::show(move || !ended.get(), move || status::warnings(session, console.state, reconnect, postpone_idle))}
                        {offer}
                    </div>
                    <div class="console-screen" role="group" aria-label="Terminal" data-fit=fit.map(Fit::attribute) node_ref=console.screen></div>
                </div>
            </div>
            {status::bar(session, ended, role, console.state, console.screen_reader, fit)}
        </div>
    }
    .into_any()
}

/// The sidebar, and the notice of a file that the shell offers.
fn requester_tools(session: Memo<Session>, console: Console) -> (AnyView, AnyView) {
    let open = RwSignal::new(session.with_untracked(sidebar::first_panel));
    let transfer = Transfer::new(session.with_untracked(|session| session.id.clone()));
    let answered = Callback::new(move |accepted| {
        if accepted {
            open.set(Some(Panel::Files));
        }
        console.refocus.notify();
    });
    let offer = files::offer(session, console.state.offered, transfer, answered);
    let offer = view! { <div class="offer" aria-live="polite">{offer}</div> }.into_any();
    (sidebar::view(session, open, transfer, console.refocus), offer)
}

/// Only the requester has `postpone_idle`, and only they can extend.
fn controls(session: Memo<Session>, call: Call, console: Console, postpone_idle: Option<Callback<()>>) -> AnyView {
    let for_requester = postpone_idle.map(|postpone_idle| {
        let extend =
            move || call.act(session, Action::Extend, &ActionBody::default(), move || console.refocus.notify());
        let label = format!("Extend {} min", viewer::me().times.extension_minutes());
        let button = Button::new(&label).icon(Icon::Clock).during(call);
        let why_off = Memo::new(move |_| match &*console.state.status.read() {
            _ if console.state.phase.get() != Phase::Open => Some("The terminal is not connected.".into()),
            Status { idle_postponed: true, .. } => Some("It is put off until this command ends.".into()),
            Status { command_running: false, .. } => Some("This works while a command is running.".into()),
            Status { .. } => None,
        });
        vec![
            button.off_when(viewer::why_not(session, Action::Extend)).on_click(extend),
            Button::new("Put off idle limit").off_when(why_off).on_click(move || postpone_idle.run(())),
        ]
    });
    ui::group("row push tips", vec![status::countdown(session), for_requester.into_any(), ending::button(session)])
}

/// Runs the terminal for as long as the page is there. The callback connects again after [`Phase::Stopped`].
fn attach(id: String, role: Role, console: Console) -> Callback<()> {
    let (retry, mut retries) = mpsc::unbounded();
    let (mounted, mut elements) = mpsc::unbounded();
    console.screen.on_load(move |element| drop(mounted.unbounded_send(element)));
    let opened = StoredValue::new_local(None);
    sync_focus_and_options(opened, console);
    let on_key = key_filter(console);
    let (task, handle) = abortable(async move {
        let Some(element) = elements.next().await else { return };
        let terminal =
            match Terminal::open(&element, if role == Role::Requester { Mode::Live } else { Mode::Watch }).await {
                Ok(terminal) => Rc::new(terminal),
                Err(problem) => return console.state.phase.set(Phase::Stopped(problem)),
            };
        terminal.on_key(on_key);
        opened.set_value(Some(terminal.clone()));
        let connection = Connection::new(id, role, terminal, console.state);
        loop {
            console.refocus.notify();
            connection.run().await;
            if retries.next().await.is_none() {
                return;
            }
        }
    });
    spawn_local(async move { task.await.unwrap_or_default() });
    on_cleanup(move || handle.abort());
    // With the task gone, xterm.js never arrived, and only a reload fetches it again.
    Callback::new(move |()| retry.unbounded_send(()).unwrap_or_else(|_| drop(location().reload())))
}

fn sync_focus_and_options(opened: StoredValue<Option<Rc<Terminal>>, LocalStorage>, console: Console) {
    Effect::new(move || {
        console.refocus.track();
        let screen_reader = console.screen_reader.get() == "on";
        if let Some(terminal) = opened.get_value() {
            terminal.set_screen_reader(screen_reader);
            terminal.focus();
        }
    });
}

fn key_filter(console: Console) -> impl Fn(&ev::KeyboardEvent) -> bool + 'static {
    // Ctrl-W erases a word in a shell, but a browser keeps it for closing the tab. All that a page can do is ask.
    let control_is_down = Rc::new(Cell::new(false));
    let guard = window_event_listener(ev::beforeunload, {
        let control_is_down = control_is_down.clone();
        move |event| {
            if control_is_down.take() {
                event.prevent_default();
            }
        }
    });
    on_cleanup(move || guard.remove());
    move |event| {
        control_is_down.set(event.ctrl_key());
        let leaves = event.key() == LEAVE_KEY;
        if leaves {
            event.prevent_default();
        }
        // On release: xterm.js ignores an input method's text for as long as it believes that a key is down.
        if leaves && event.type_() == "keyup" {
            let _ = console.bar.get_untracked().map(|bar| bar.focus());
        }
        // With no shell left to take them, keys are the browser's again, and Tab moves on.
        !leaves && console.state.phase.try_get_untracked() != Some(Phase::Ended)
    }
}
