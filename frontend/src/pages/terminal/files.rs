//! The Files panel, and the offer that `tower-send` makes from the shell.

use leptos::prelude::*;
use tower_shared::{access::Action, download, exposure, session::Session};

use super::transfer::{Progress, Transfer};
use crate::{
    pages::downloads,
    ui::{self, Button, Field, Icon, Tone},
    viewer,
};

fn why_off(session: Memo<Session>, transfer: Transfer) -> Memo<Option<String>> {
    let refusal = viewer::why_not(session, Action::Download);
    Memo::new(move |_| refusal.get().or_else(|| transfer.is_running().then(|| "One file at a time.".into())))
}

fn terms(session: Memo<Session>) -> AnyView {
    ui::dynamic(move || {
        let room = exposure::size(session.with(download::room));
        ui::hint(format!("Up to {room}. Its path, size and SHA-256 go on the record."))
    })
}

pub fn panel(session: Memo<Session>, transfer: Transfer) -> AnyView {
    if !session.with_untracked(|session| session.options.download) {
        let why = match viewer::me().debug.download_bytes {
            Some(_) => "To take files out, request a session with the option Download files.",
            None => "Your operator has turned downloads off.",
        };
        return ui::empty("This session has no downloads", why);
    }
    let why_off = why_off(session, transfer);
    let fetch = Callback::new(move |()| match transfer.path.with_untracked(|path| path.trim().is_empty()) {
        _ if why_off.get_untracked().is_some() => {}
        true => transfer.progress.set(Progress::Failed("Give the file's path, such as /tmp/heap.hprof.".into())),
        false => transfer.start(),
    });
    let form = vec![
        Field::new("Path of the file", transfer.path).placeholder("/tmp/heap.hprof").line("text"),
        terms(session),
        ui::row(vec![Button::new("Fetch").style("primary").icon(Icon::Download).off_when(why_off).submit()]),
    ];
    let tip = vec![ui::text("For a command's output, run "), ui::code("COMMAND | tower-send NAME")];
    let parts = vec![ui::form("stack tight", fetch, form), progress(transfer), ui::group("hint", tip)];
    vec![ui::padded(parts.into_any()), downloads::list(session)].into_any()
}

fn progress(transfer: Transfer) -> AnyView {
    let outcome = move || {
        let (tone, words) = match transfer.progress.get() {
            Progress::Idle | Progress::Running { .. } => return None,
            Progress::Saved { name } => (Tone::Ok, format!("{name} is in your browser's downloads.")),
            Progress::Cancelled => (Tone::Neutral, "Cancelled. Nothing was saved.".into()),
            Progress::BrokeOff => (Tone::Danger, "The transfer broke off, and nothing was saved.".into()),
            Progress::Failed(why) => (Tone::Danger, why),
        };
        Some(ui::notice(tone, ui::written(&words)))
    };
    let outcome = view! { <div class="transfer-outcome" aria-live="polite">{outcome}</div> };
    (ui::show(move || transfer.is_running(), move || progress_bar(transfer)), outcome).into_any()
}

fn progress_bar(transfer: Transfer) -> AnyView {
    let counts = move || match transfer.progress.get() {
        Progress::Running { received, total } => (received, total),
        _ => (0, None),
    };
    let percent = move || Some((counts().0 * 100).checked_div(counts().1?)?.to_string());
    let words = move || match counts() {
        (0, None) => "Waiting for the first bytes…".to_owned(),
        (received, None) => format!("{} so far", exposure::size(received)),
        (received, Some(total)) => format!("{} of {}", exposure::size(received), exposure::size(total)),
    };
    let bar = view! { <progress max="100" value=percent aria-label="Download"></progress> };
    let cancel = Button::new("Cancel").style("push").on_click(move || transfer.cancel());
    ui::group("stack tight", vec![bar.into_any(), ui::row(vec![ui::dynamic(move || ui::hint(words())), cancel])])
}

/// Offers the path that the shell named. Any output can name one, so only a click starts the download.
pub fn offer(
    session: Memo<Session>,
    offered: RwSignal<Option<String>>,
    transfer: Transfer,
    answered: Callback<bool>,
) -> AnyView {
    ui::remount(
        move || offered.get(),
        move |path| {
            let words = ui::group("", vec![ui::text("The shell offers "), ui::code(&path)]);
            let accept = move || {
                transfer.path.set(path.clone());
                transfer.start();
                answered.run(true);
                offered.set(None);
            };
            let dismiss = move || {
                answered.run(false);
                offered.set(None);
            };
            let fetch = Button::new("Fetch it").style("primary").icon(Icon::Download);
            let buttons = vec![
                fetch.off_when(why_off(session, transfer)).on_click(accept),
                Button::new("Dismiss").on_click(dismiss),
            ];
            ui::notice(Tone::Info, ui::group("stack tight", vec![words, terms(session), ui::row(buttons)]))
        },
    )
}
