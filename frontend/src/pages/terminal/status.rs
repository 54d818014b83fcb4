//! The status around the terminal: the time left, the state of the link and the recording, and warnings.

use leptos::prelude::*;
use tower_shared::{
    request::Mode,
    session::{Session, State},
    terminal::{Checkpoint, KEYS_KEPT_SECONDS, LinkState, MAX_WAITING_INPUT, Role},
    time::Time,
};

use super::{
    LEAVE_KEY,
    connection::{ConnectionState, Phase},
};
use crate::{
    clock,
    ui::{self, Button, Choice, Icon, Tone, time},
    viewer,
    xterm::Fit,
};

/// In minutes of the session's length.
const NEARLY_OVER: u32 = 2;

fn is_nearly_over(session: Memo<Session>) -> bool {
    let left = clock::now().seconds_until(session.with(|session| session.deadline));
    left <= u64::from(NEARLY_OVER * viewer::me().times.minute)
}

pub fn countdown(session: Memo<Session>) -> AnyView {
    let class = move || if is_nearly_over(session) { "countdown danger" } else { "countdown" };
    let left = move || time::countdown(session.with(|session| session.deadline));
    view! { <span class=class role="timer">{left} <span class="hint">" left"</span></span> }.into_any()
}

pub fn bar(
    session: Memo<Session>,
    ended: Memo<bool>,
    role: Role,
    state: ConnectionState,
    screen_reader: RwSignal<String>,
    fit: Option<Fit>,
) -> AnyView {
    let link = Memo::new(move |_| match (state.phase.get(), state.status.with(|status| status.link)) {
        _ if ended.get() => (Tone::Neutral, "Ended"),
        (Phase::Ended, _) | (Phase::Open, LinkState::Ending) => (Tone::Neutral, "Ending"),
        (Phase::Connecting, _) => (Tone::Info, "Connecting"),
        (Phase::Open, LinkState::Starting) => (Tone::Info, "Starting"),
        (Phase::Open, LinkState::Connected) => (Tone::Ok, "Connected"),
        (Phase::Reconnecting, _) | (Phase::Open, LinkState::Reconnecting) => (Tone::Warn, "Reconnecting"),
        (Phase::Stopped(_), _) => (Tone::Warn, "Not connected"),
    });
    let connected = move || !ended.get() && state.phase.get() == Phase::Open;
    let recording = move || connected().then(|| checkpoint(state.status.with(|status| status.checkpoint)));
    let watchers = Memo::new(move |_| state.status.with(|status| status.watchers.join(", ")));
    let watchers = move || {
        let names = Some(watchers.get()).filter(|names| connected() && !names.is_empty());
        names.map(|names| ui::badge(Tone::Info, Some(Icon::Eye), &format!("Watched by {names}")))
    };
    // These two stay until the end, so they are here and not over the output.
    let nearly_over = ui::show(
        move || connected() && is_nearly_over(session),
        || ui::badge(Tone::Danger, Some(Icon::Clock), "Time is nearly up"),
    );
    let used = Memo::new(move |_| state.status.with(|status| status.size_percent).filter(|_| connected()));
    let used = move || {
        used.get().map(|used| ui::badge(Tone::Warn, Some(Icon::Warning), &format!("{used}% of the output limit")))
    };
    let postponed = ui::show(
        move || connected() && state.status.with(|status| status.idle_postponed),
        || ui::badge(Tone::Info, Some(Icon::Clock), "No idle limit until this command ends"),
    );
    let leave_hint = (role == Role::Requester)
        .then(|| view! { <span class="wide-only"><kbd>{LEAVE_KEY}</kbd> " leaves the terminal"</span> });
    let reader = Choice::new("Screen reader mode", "").bound_checkbox(
        Signal::derive(move || screen_reader.get() == "on"),
        Callback::new(move |on| screen_reader.set(if on { "on" } else { "" }.into())),
    );
    view! {
        <div class="console-status row" role="group" aria-label="Session status">
            <span class=move || format!("lamp {}", link.get().0.class()) role="status">{move || link.get().1}</span>
            {recording}
            <span class="row" role="status">{watchers} {postponed} {nearly_over} {used}</span>
            {ui::group("row push", vec![leave_hint.into_any(), fit.map(Fit::checkbox).into_any(), reader])}
        </div>
    }
    .into_any()
}

fn checkpoint(checkpoint: Checkpoint) -> AnyView {
    let (tone, words) = match checkpoint {
        Checkpoint { failing_until: Some(_), .. } => (Tone::Danger, "Recording, but the bucket is unreachable".into()),
        Checkpoint { pending: true, stored_at: Some(at), .. } => {
            (Tone::Info, format!("Recording, stored up to {}", time::time_of_day(at)))
        }
        Checkpoint { pending: true, .. } => (Tone::Info, "Recording, saving…".into()),
        Checkpoint { .. } => (Tone::Ok, "Recording, all stored".into()),
    };
    view! { <span class=format!("lamp {}", tone.class())>{words}</span> }.into_any()
}

pub fn warnings(
    session: Memo<Session>,
    state: ConnectionState,
    reconnect: Callback<()>,
    postpone_idle: Option<Callback<()>>,
) -> AnyView {
    let ConnectionState { phase, status, paste_refused, notice, .. } = state;
    let when = |condition: Memo<bool>, tone, words: String| {
        ui::show(move || condition.get(), move || ui::notice(tone, ui::text(words.clone())))
    };
    let starting = match session.with_untracked(|session| session.options.mode) {
        Mode::Copy => "Starting the copy of the pod…",
        Mode::Live => "Adding the debug container to the pod…",
    };
    let starting = Memo::new(move |_| {
        let is_starting = session.with(|session| session.state == State::Starting);
        status.with(|status| {
            let waiting_for = status.waiting_for.as_deref().unwrap_or_default();
            (is_starting && status.link == LinkState::Starting).then(|| format!("{starting} {waiting_for}"))
        })
    });
    let start_note = Memo::new(move |_| session.with(|session| session.start_note.clone()));
    let pod_link_is_down = move |_: Option<&bool>| {
        phase.get() == Phase::Open && status.with(|status| status.link == LinkState::Reconnecting)
    };
    let too_large = format!("That paste is over {} MB, so none of it was sent.", MAX_WAITING_INPUT >> 20);
    let stopped = move || {
        let Phase::Stopped(why) = phase.get() else { return None };
        let again = Button::new("Connect here").on_click(move || reconnect.run(()));
        Some(ui::notice(Tone::Warn, ui::row(vec![ui::text(why), again])))
    };
    let refused = move |words: String| {
        let dismiss = Button::new("Dismiss").on_click(move || notice.set(None));
        ui::notice(Tone::Warn, ui::row(vec![ui::text(words), dismiss]))
    };
    let postpone = move || {
        let Some(postpone_idle) = postpone_idle else { return ().into_any() };
        let button = move || Button::new("Wait for this command").on_click(move || postpone_idle.run(()));
        ui::show(move || status.with(|status| status.command_running), move || ui::row(vec![button()]))
    };
    let notices = vec![
        ui::remount(move || notice.get(), refused),
        ui::remount(move || starting.get(), |words: String| ui::notice(Tone::Info, ui::text(words))),
        ui::remount(move || start_note.get(), |note: String| ui::notice(Tone::Warn, ui::text(note))),
        when(
            Memo::new(move |_| phase.get() == Phase::Reconnecting),
            Tone::Warn,
            format!("The connection dropped. Reconnecting… What you type is kept for {KEYS_KEPT_SECONDS} seconds."),
        ),
        when(
            Memo::new(pod_link_is_down),
            Tone::Warn,
            "Tower lost its link to the pod. Reconnecting… What you type is kept.".into(),
        ),
        when(Memo::new(move |_| paste_refused.get()), Tone::Warn, too_large),
        ends_in(
            Tone::Warn,
            "Nothing has been typed for a while.",
            Memo::new(move |_| status.with(|status| status.idle_ends_at)),
            postpone,
        ),
        ends_in(
            Tone::Danger,
            "The recording can't be stored.",
            Memo::new(move |_| status.with(|status| status.checkpoint.failing_until)),
            || ().into_any(),
        ),
        stopped.into_any(),
    ];
    view! { <div class="stack tight" aria-live="polite">{notices}</div> }.into_any()
}

fn ends_in(
    tone: Tone,
    why: &'static str,
    at: Memo<Option<Time>>,
    remedy: impl Fn() -> AnyView + Send + Sync + 'static,
) -> AnyView {
    // A timer is not read out at every tick.
    let words = move |at| view! { {why} " Unless that changes, the session ends in " <span role="timer">{time::countdown(at)}</span> "." };
    let body = move |at| ui::group("stack tight", vec![ui::group("", vec![words(at).into_any()]), remedy()]);
    ui::dynamic(move || at.get().map(|at| ui::notice(tone, body(at))).into_any())
}
