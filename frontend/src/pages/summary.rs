//! A session in a few words: its badges, and its row in a list.

use leptos::prelude::*;
use tower_shared::{
    access::Action,
    exposure::Statement,
    person::Person,
    request::{Mode, Options},
    session::{EndReason, Session, State, Verdict},
    time::Time,
};

use crate::{
    ui::{self, Icon, Term, Tone, time},
    urls, viewer,
};

pub fn place(session: &Session) -> String {
    format!("{} / {}", session.app, session.env)
}

fn mode_title(options: &Options) -> &'static str {
    match options.mode {
        Mode::Copy if options.hold => "Held copy",
        Mode::Copy => "Copy",
        Mode::Live => "Live",
    }
}

/// Such as "Held copy of api-0".
pub fn what(session: &Session) -> String {
    let relation = if session.options.mode == Mode::Live { "in" } else { "of" };
    format!("{} {relation} {}", mode_title(&session.options), session.target.name)
}

/// [`what`], for a heading.
pub fn explained_what(session: &Session) -> AnyView {
    let term = match session.options.mode {
        Mode::Copy if session.options.hold => Term::HELD_COPY,
        Mode::Copy => Term::COPY,
        Mode::Live => Term::LIVE,
    };
    let mode = mode_title(&session.options);
    vec![term.explains(ui::text(mode)), ui::text(&what(session)[mode.len()..])].into_any()
}

/// Such as "Live, with process access and downloads".
pub fn access(options: &Options, toolbox: Option<&str>) -> String {
    let toolbox = toolbox.map(|name| format!("the toolbox {name}"));
    let extras = [
        options.process_access.then_some("process access"),
        options.volume_access.then_some("volume access"),
        options.download.then_some("downloads"),
        toolbox.as_deref(),
    ];
    let extras: Vec<_> = extras.into_iter().flatten().collect();
    let mode = mode_title(options);
    match extras.split_last() {
        None => mode.to_owned(),
        Some((only, [])) => format!("{mode}, with {only}"),
        Some((last, others)) => format!("{mode}, with {} and {last}", others.join(", ")),
    }
}

pub fn name_and_email(Person { name, email, .. }: &Person) -> String {
    email.as_ref().map_or(name.clone(), |email| format!("{name} ({email})"))
}

pub fn names(people: &[Person]) -> String {
    people.iter().map(name_and_email).collect::<Vec<_>>().join(", ")
}

pub fn time_left(deadline: Time) -> AnyView {
    view! { <span class="hint">{time::countdown(deadline)} " left"</span> }.into_any()
}

pub fn end_tone(reason: Option<EndReason>) -> Tone {
    use EndReason::*;
    match reason {
        Some(FailedToStart | RecordingFailed | SupervisorLost) => Tone::Danger,
        Some(Denied | PodGone | AppStopped | GrantGone | SizeLimit) => Tone::Warn,
        Some(Withdrawn | Expired | Idle | Disconnected | ShellExited | EndedByPerson) | None => Tone::Neutral,
    }
}

pub fn state_badge(session: &Session) -> AnyView {
    match session.state {
        State::Requested => ui::badge(Tone::Warn, Some(Icon::Clock), "Needs approval"),
        State::Approved => ui::badge(Tone::Info, Some(Icon::Check), "Ready to start"),
        State::Starting => ui::badge(Tone::Info, Some(Icon::Clock), "Starting"),
        State::Active => ui::badge(Tone::Ok, Some(Icon::Terminal), "Running"),
        State::Ended => {
            ui::badge(end_tone(session.end_reason), None, session.end_reason.map_or("Ended", EndReason::title))
        }
    }
}

/// Badges for what is unusual about a session.
pub fn marks(session: &Session) -> Vec<AnyView> {
    marks_with(session, |_, badge| badge)
}

/// [`marks`], for a heading.
pub fn explained_marks(session: &Session) -> Vec<AnyView> {
    marks_with(session, Term::explains)
}

fn marks_with(session: &Session, explain: fn(Term, AnyView) -> AnyView) -> Vec<AnyView> {
    let review = session.review.as_ref().map(|review| match review.outcome.as_ref().map(|outcome| outcome.verdict) {
        Some(verdict) => verdict_badge(verdict),
        None if review.reminded_at.is_some() => ui::badge(Tone::Danger, Some(Icon::Clock), "Review overdue"),
        None => ui::badge(Tone::Warn, None, "Review due"),
    });
    let marks = [
        session.glass_broken.then(|| explain(Term::GLASS, ui::badge(Tone::Danger, Some(Icon::Glass), "Glass broken"))),
        review,
        session
            .is_sensitive()
            .then(|| explain(Term::SENSITIVE, ui::badge(Tone::Neutral, Some(Icon::Lock), "Sensitive"))),
        session.cleanup.critical.then(|| ui::badge(Tone::Danger, Some(Icon::Warning), "Shell may be running")),
    ];
    marks.into_iter().flatten().collect()
}

pub fn verdict_badge(verdict: Verdict) -> AnyView {
    match verdict {
        Verdict::Justified => ui::badge(Tone::Ok, Some(Icon::Check), "Justified"),
        Verdict::Unjustified => ui::badge(Tone::Danger, Some(Icon::Stop), "Unjustified"),
    }
}

/// A link to the terminal of a running session, for those who may type in it or watch it.
pub fn terminal_link(session: &Session) -> Option<AnyView> {
    let (style, icon, label) = if viewer::may(session, Action::Type) {
        ("primary", Icon::Terminal, "Open terminal")
    } else {
        viewer::may(session, Action::Watch).then_some(("", Icon::Eye, "Watch"))?
    };
    session.is_running().then(|| ui::link_button(style, urls::terminal(&session.id), Some(icon), label))
}

/// A row of a `.rows` list. It ends in `next_step`, or else in the session's state.
pub fn row(session: &Session, next_step: Option<AnyView>) -> AnyView {
    row_with(session, next_step, None, None)
}

/// A [`row`] with a further badge, and something `below` its words.
pub fn row_with(
    session: &Session,
    next_step: Option<AnyView>,
    mark: Option<AnyView>,
    below: Option<AnyView>,
) -> AnyView {
    let approver = session.approver().map(|approver| format!(", approved by {}", approver.name)).unwrap_or_default();
    let words = format!("{}{approver} · {} · ", session.requester.name, what(session));
    view! {
        <li class="session-row">
            {ui::tier_badge(session.tier)}
            <div class="session-words">
                <a class="row-link" href=urls::session(&session.id)>
                    <strong>{place(session)}</strong>
                    " "
                    <bdi>{session.reason.clone()}</bdi>
                </a>
                <div class="row hint">
                    <span>{words} {time::ago(session.requested_at)}</span>
                    {marks(session)}
                    {mark}
                </div>
                {below}
            </div>
            <div class="row session-next">{next_step.unwrap_or_else(|| state_badge(session))}</div>
        </li>
    }
    .into_any()
}

pub fn list(sessions: Memo<Vec<Session>>, when_empty: (&'static str, &'static str)) -> AnyView {
    let rows = ui::keyed(sessions, |session| session.id.clone(), |session| row(session, None));
    let none = ui::show(move || sessions.with(Vec::is_empty), move || ui::empty(when_empty.0, when_empty.1));
    let terms = ui::show(move || !sessions.with(Vec::is_empty), || ui::terms(Term::OF_SESSIONS));
    vec![ui::rows(rows), none, terms].into_any()
}

/// What a request exposes.
pub fn statements(statements: &[Statement]) -> AnyView {
    let statement = |statement: &Statement| {
        let tone = if statement.warning { Tone::Warn } else { Tone::Neutral };
        view! {
            <li class=tone.class()>
                {tone.icon().view()}
                <span>
                    <span class="sr-only">{if statement.warning { "Warning: " } else { "" }}</span>
                    {statement.text.clone()}
                </span>
            </li>
        }
    };
    view! { <ul class="statements">{statements.iter().map(statement).collect_view()}</ul> }.into_any()
}
