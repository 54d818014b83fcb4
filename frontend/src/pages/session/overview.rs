//! What a reviewer asks first of a session that has ended: who, why, who approved, what ran and what was taken out.

use leptos::prelude::*;
use tower_shared::{access::Action, exposure, programs::Programs, session::Session};

use super::details;
use crate::{
    remote::Remote,
    ui::{self, Icon, Tone},
    urls, viewer,
};

/// More than this are folded away.
const SHOWN_PROGRAMS: usize = 10;
const SHOWN_FILES: usize = 2;

pub fn view(session: Memo<Session>) -> AnyView {
    let overview = move || {
        let named = |words: String| view! { <bdi>{words}</bdi> }.into_any();
        let first = session.get_untracked();
        let approver = first.approver().map(|person| named(person.name.clone()));
        let facts = ui::facts(vec![
            ("Who", named(first.requester.name.clone())),
            ("Why", ui::written(&first.reason)),
            ("Approved by", approver.unwrap_or_else(|| ui::text(details::no_approval(&first)))),
            ("What ran", what_ran(session)),
            ("Taken out", (move || session.with(taken_out)).into_any()),
        ]);
        view! {
            <section class="card overview" aria-label="At a glance">
                {facts}
            </section>
        }
        .into_any()
    };
    ui::show(move || session.with(|session| session.had_shell() && session.ended_at.is_some()), overview)
}

fn what_ran(session: Memo<Session>) -> AnyView {
    let state = Memo::new(move |_| {
        session.with(|session| {
            let recording = &session.recording;
            let may_play = viewer::may(session, Action::Play);
            (recording.sha256.is_some(), recording.programs_traced, recording.not_traced.clone(), may_play)
        })
    });
    let url = session.with_untracked(|session| urls::session_action(&session.id, "programs"));
    let body = move || match state.get() {
        (false, ..) => ui::hint("Known once the recording is saved"),
        (_, Some(true), _, true) => {
            untrack(|| Remote::<Programs>::new(&url).view(|programs| (move || programs.with(list)).into_any()))
        }
        (_, Some(true), ..) => ui::hint("Only for those who may play the recording"),
        (_, _, why, _) => {
            let why = why.unwrap_or_else(|| "it was recorded before Tower could trace them".into());
            let badge = ui::badge(Tone::Warn, Some(Icon::Warning), "Not traced");
            (badge, ui::hint(format!("Tower could not list the programs that ran: {why}."))).into_any()
        }
    };
    let is_incomplete = move || session.with(|session| session.recording.complete == Some(false));
    let warning = || ui::hint("The recording is incomplete, so more may have run.");
    (body, ui::show(is_incomplete, warning)).into_any()
}

fn list(programs: &Programs) -> AnyView {
    let name = |(name, runs): (&String, &u64)| {
        view! { <li>{ui::code(name)} {(*runs > 1).then(|| format!(" ×{runs}"))}</li> }.into_any()
    };
    let names = |names: Vec<AnyView>| view! { <ul class="programs">{names}</ul> }.into_any();
    let mut shown: Vec<_> = programs.runs.iter().map(name).collect();
    let rest = shown.split_off(shown.len().min(SHOWN_PROGRAMS));
    let more =
        (!rest.is_empty()).then(|| ui::fold("More", ui::text(rest.len().to_string()), false.into(), names(rest)));
    let unnamed = (programs.unnamed > 0).then(|| ui::hint(format!("And {} runs that are not named", programs.unnamed)));
    match programs.commands {
        _ if !shown.is_empty() => (names(shown), more, unnamed).into_any(),
        0 => ui::text("No program"),
        _ => ui::text("Only the shell's own commands"),
    }
}

/// Data can also leave by the screen or the network, so this speaks only of files.
fn taken_out(session: &Session) -> AnyView {
    let size = exposure::size(session.downloads.iter().map(|download| download.bytes).sum());
    let total = match session.downloads.len() {
        0 => return ui::text("No file"),
        1 => format!("1 file, {size}"),
        count => format!("{count} files, {size}"),
    };
    let paths =
        session.downloads.iter().take(SHOWN_FILES).map(|download| ui::group("path", vec![ui::code(&download.path)]));
    let more = session.downloads.len().checked_sub(SHOWN_FILES).filter(|&more| more > 0);
    let more = more.map(|more| ui::hint(format!("And {more} more, under Downloads")));
    (ui::text(total), paths.collect::<Vec<_>>(), more).into_any()
}
