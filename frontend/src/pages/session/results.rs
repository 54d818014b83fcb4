//! What follows a session: its recording and its cleanup.

use leptos::prelude::*;
use tower_shared::{
    access::Action,
    session::{Cleanup, Session, State},
};

use crate::{
    player::Recording,
    ui::{self, Icon, Tone},
    viewer,
};

fn has_run(session: Memo<Session>) -> bool {
    session.with(|session| session.state == State::Ended && session.started_at.is_some())
}

pub fn recording(session: Memo<Session>) -> AnyView {
    let is_sealed = move || session.with(|session| session.recording.sha256.is_some());
    let absent = move || {
        let (title, why) = session.with(|session| match &session.recording.problem {
            Some(problem) => ("The recording is not ready yet", format!("Tower keeps trying. {problem}")),
            None => ("Saving and signing the recording…", "It appears here in a moment.".to_owned()),
        });
        ui::empty(title, &why)
    };
    // A restriction takes the player away from those who may no longer play.
    let may_play = move || Some(session.with(|session| viewer::may(session, Action::Play)).to_string());
    let player = move || ui::remount(may_play, move |_| view! { <Recording session /> }.into_any());
    let parts = (
        ui::show(move || has_run(session) && is_sealed(), player),
        ui::show(move || has_run(session) && !is_sealed(), move || ui::card("Recording", None, absent.into_any())),
    );
    parts.into_any()
}

pub fn cleanup(session: Memo<Session>) -> AnyView {
    let cleanup = Memo::new(move |_| session.with(|session| session.cleanup.clone()));
    let badge = move || match cleanup.get() {
        Cleanup { critical: true, .. } => ui::badge(Tone::Danger, Some(Icon::Warning), "Shell may be running"),
        Cleanup { done: false, .. } => ui::badge(Tone::Info, Some(Icon::Clock), "Under way"),
        Cleanup { pod_left: true, .. } => ui::badge(Tone::Warn, Some(Icon::Warning), "Done, pod kept"),
        Cleanup { .. } => ui::badge(Tone::Ok, Some(Icon::Check), "Done"),
    };
    let notes = move || match cleanup.get().notes {
        notes if notes.is_empty() => ui::hint("Nothing to report."),
        notes => {
            let notes = notes.into_iter().map(|note| view! { <li title=note.at.to_string()>{note.text}</li> });
            view! { <ul class="notes">{notes.collect_view()}</ul> }.into_any()
        }
    };
    let card = move || {
        ui::card(
            "Cleanup",
            Some(ui::group("push", vec![badge.into_any()])),
            vec![ui::padded(notes.into_any()), ui::terms(ui::Term::OF_CLEANUP)].into_any(),
        )
    };
    ui::show(move || has_run(session), card)
}
