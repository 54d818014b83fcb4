//! The Logs panel: one container's log, from the target or from its copy.

use gloo_timers::future::TimeoutFuture;
use leptos::{html, prelude::*};
use tower_shared::{
    access::Action,
    exposure,
    request::Mode,
    session::{Session, State},
};

use super::log_text::{KEPT_BYTES, LogText};
use crate::{
    pages::pod_status,
    stream::{Body, BrokeOff, TaskSlot},
    ui::{self, Button, Choice, Field, Tone},
    urls, viewer,
};

/// How far back a log is read.
const LINES: u32 = 1000;
/// The pause after each piece, which keeps a flooding log from taking the terminal's time.
const PAUSE_MILLIS: u32 = 100;

#[derive(Clone, PartialEq)]
enum Reading {
    NotStarted,
    Loading,
    Following,
    Finished { empty: bool },
    BrokeOff,
    Failed(String),
}

/// Which log is shown. It outlives the panel, so that closing it forgets nothing.
#[derive(Clone, Copy)]
pub struct Selection {
    /// The part of the query that names the container and the pod.
    source: RwSignal<String>,
    previous: RwSignal<bool>,
}

impl Selection {
    /// Starts on the run that ended: the current one of a stopped container, the previous one of a restarted one.
    pub fn new(session: &Session) -> Self {
        let container = session.target.container(&session.container);
        let restarted = container.is_some_and(|container| !container.stopped && container.exit_code.is_some());
        Self { source: RwSignal::new(source(&session.container, false)), previous: RwSignal::new(restarted) }
    }
}

fn source(container: &str, copy: bool) -> String {
    format!("container={}&copy={copy}", urls::encode(container))
}

/// A held copy runs none of the app's code, so it has no log to offer.
fn sources(session: &Session) -> Vec<(String, String)> {
    let copy_runs_the_app = session.options.mode == Mode::Copy && !session.options.hold;
    let mut sources = Vec::new();
    for (name, title) in pod_status::container_titles(&session.target) {
        sources.push((source(&name, false), title.clone()));
        if copy_runs_the_app {
            sources.push((source(&name, true), format!("{title}, in the copy")));
        }
    }
    sources
}

pub fn panel(session: Memo<Session>, selection: Selection) -> AnyView {
    let (reading, shortened) = (RwSignal::new(Reading::NotStarted), RwSignal::new(false));
    let (element, again, task) = (NodeRef::<html::Pre>::new(), Trigger::new(), TaskSlot::new());
    let route = session.with_untracked(|session| urls::session_action(&session.id, "logs"));
    let state = Memo::new(move |_| session.with(|session| session.state));
    Effect::new(move || {
        again.track();
        let (source, previous) = (selection.source.get(), selection.previous.get());
        // When the session ends, what has been read stays on show.
        let Some(element) = element.get().filter(|_| state.get() == State::Active) else { return };
        let url = format!("{route}?{source}&previous={previous}&follow={}&lines={LINES}", !previous);
        let text = LogText::new(element.into());
        reading.set(Reading::Loading);
        task.run(Box::pin(async move { reading.set(read(&url, text, reading, shortened).await) }));
    });

    let runs = vec![(false, Choice::new("Current", "")), (true, Choice::new("Previous", ""))];
    let choices = vec![
        Field::new("Container", selection.source).select(session.with_untracked(sources)),
        Choice::tiles("Run", selection.previous, runs),
    ];
    let status = move || match state.get() {
        State::Ended => ui::hint("The session has ended, and with it the right to read logs."),
        _ => status(reading.get(), selection.previous.get_untracked()),
    };
    let limit = move || ui::hint(format!("Only the latest {} are kept here.", exposure::size(KEPT_BYTES as u64)));
    let read_again = Button::new("Read again").off_when(viewer::why_not(session, Action::ReadLogs));
    view! {
        <div class="logs">
            <fieldset class="log-choices" disabled=move || state.get() == State::Ended>{choices}</fieldset>
            // Not a live region: a screen reader would read a busy log over everything else.
            <div class="log" role="log" aria-label="Log" aria-live="off" tabindex="0">
                <pre node_ref=element></pre>
            </div>
            <div class="log-status tips above">
                <div role="status">{ui::dynamic(status)} {ui::show(move || shortened.get(), limit)}</div>
                {read_again.on_click(move || again.notify())}
            </div>
        </div>
    }
    .into_any()
}

async fn read(url: &str, mut text: LogText, reading: RwSignal<Reading>, shortened: RwSignal<bool>) -> Reading {
    shortened.set(false);
    let body = match Body::get(url).await {
        Ok(body) => body,
        Err(failure) => return Reading::Failed(failure.detail),
    };
    reading.set(Reading::Following);
    loop {
        match body.next().await {
            Ok(Some(piece)) => text.push(&piece.to_vec()),
            Ok(None) => break,
            Err(BrokeOff) => return Reading::BrokeOff,
        }
        shortened.set(text.shortened);
        TimeoutFuture::new(PAUSE_MILLIS).await;
    }
    text.finish();
    Reading::Finished { empty: text.is_empty() }
}

fn status(reading: Reading, previous: bool) -> AnyView {
    match reading {
        Reading::NotStarted => ui::hint("The log is read once the session has started."),
        Reading::Following if !previous => ui::hint(format!("Following, from up to {LINES} lines back.")),
        Reading::Loading | Reading::Following => ui::hint("Reading…"),
        Reading::Finished { empty: true } => ui::hint("This run logged nothing."),
        Reading::Finished { .. } if previous => ui::hint("End of the previous run's log."),
        Reading::Finished { .. } => ui::hint("End of the log."),
        Reading::BrokeOff => ui::notice(Tone::Warn, ui::text("The connection dropped, so lines may be missing.")),
        Reading::Failed(why) => ui::notice(Tone::Warn, ui::written(&why)),
    }
}
