//! The player as a whole, and the terminal that it draws on.

use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
};
use gloo_timers::future::TimeoutFuture;
use leptos::{html, prelude::*, task::spawn_local};
use tower_shared::{evidence::Standing, playback::message::Frame};
use web_sys::{HtmlDivElement, ScrollIntoViewOptions, ScrollLogicalPosition};

use super::model::Player;
use super::panel::Panel;
use super::{checks, controls, keys, room, timeline};
use crate::ui::{self, Tone};
use crate::xterm::{Fit, Mode, StillScreen, Terminal};

/// `linkable` says whether this page's address can lead someone else to the recording.
pub fn view(player: Player, linkable: bool) -> AnyView {
    let (whole, screen) = (NodeRef::<html::Div>::new(), NodeRef::<html::Div>::new());
    let panel = Panel::new(player);
    let frames = player.frames();
    let fit = Fit::remembered();
    screen.on_load(move |parent| spawn_local(draw(player, parent, frames)));
    whole.on_load(room::keep_controls_in_view);
    if linkable && controls::linked_moment().is_some() {
        whole.on_load(|whole| request_animation_frame(move || scroll_into_view(&whole)));
    }
    let standing = checks::standing(player);
    let has_nothing = move || {
        let failed = player.unchecked.with(Option::is_some) && player.position.get() == 0;
        player.unplayable.with(Option::is_some) || (failed && player.progress.with(|progress| !progress.loaded))
    };
    view! {
        <div class="player-notices">{checks::alarm(player)} {notices(player)}</div>
        <div
            class="player"
            node_ref=whole
            hidden=has_nothing
            aria-busy=move || player.seeking.get().then_some("true")
            data-indexed=move || player.progress.with(|progress| progress.indexed).then_some("")
            on:keydown=move |event| keys::handle(player, panel, whole, &event)
        >
            <div class="player-main">
                <div class="player-stage">
                    <p class="player-untrusted" hidden=move || standing.get() != Standing::Failed>
                        "Failed its checks. Do not rely on what it shows."
                    </p>
                    <div class="player-screen" data-fit=fit.attribute() node_ref=screen></div>
                    <p class="player-wait" aria-hidden="true">
                        "Reading the recording…"
                    </p>
                </div>
                <div class="player-bar">{timeline::view(player)} {controls::view(player, whole, fit, linkable)}</div>
            </div>
            {panel.view()}
        </div>
    }
    .into_any()
}

fn scroll_into_view(element: &HtmlDivElement) {
    let options = ScrollIntoViewOptions::new();
    options.set_block(ScrollLogicalPosition::Nearest);
    element.scroll_into_view_with_scroll_into_view_options(&options);
}

async fn draw(player: Player, parent: HtmlDivElement, mut frames: mpsc::UnboundedReceiver<(u32, Frame)>) {
    let Some((serial, first)) = frames.next().await else { return };
    let still = show_still(&parent, &first).await;
    let terminal = match Terminal::open(&parent, Mode::Replay(first.size)).await {
        Ok(terminal) => terminal,
        Err(why) => return drop(player.unplayable.try_set(Some(why))),
    };
    terminal.scale_to_parent();
    write_frame(player, &terminal, &first).await;
    // Or the next frame, which may be a full screen, would be taken before this one has been seen.
    animation_frame().await;
    drop(still);
    player.mark_drawn(serial, &first);
    while let Some((serial, frame)) = frames.next().await {
        write_frame(player, &terminal, &frame).await;
        player.mark_drawn(serial, &frame);
    }
}

/// Returns once the browser has painted it, so that opening the terminal does not hold it back.
async fn show_still(parent: &HtmlDivElement, frame: &Frame) -> Option<StillScreen> {
    let still = frame.still.as_ref()?;
    animation_frame().await;
    let shown = StillScreen::show(parent, frame.size, still)?;
    TimeoutFuture::new(0).await;
    Some(shown)
}

/// What follows runs just before the browser paints.
async fn animation_frame() {
    let (begun, wait) = oneshot::channel();
    request_animation_frame(move || begun.send(()).unwrap_or_default());
    let _ = wait.await;
}

async fn write_frame(player: Player, terminal: &Terminal, frame: &Frame) {
    terminal.resize(frame.size.cols, frame.size.rows);
    let (written, done) = oneshot::channel();
    terminal.write(frame.paint.as_bytes(), move || written.send(()).unwrap_or_default());
    let _ = done.await;
    if player.seeking.try_get_untracked() == Some(true) {
        terminal.reveal(frame.found);
    }
}

fn notices(player: Player) -> AnyView {
    let warnings = Memo::new(move |_| {
        player.progress.with(|progress| {
            let damage =
                progress.damage.iter().map(|what| format!("This recording is damaged. {what} What is valid plays."));
            damage.chain(progress.limits.iter().cloned()).collect::<Vec<_>>()
        })
    });
    let all = move || {
        let unplayable = player.unplayable.get().map(|why| (Tone::Danger, format!("This can't be played. {why}")));
        let notices = unplayable.into_iter().chain(warnings.get().into_iter().map(|warning| (Tone::Warn, warning)));
        notices.map(|(tone, words)| ui::notice(tone, ui::text(words))).collect::<Vec<_>>()
    };
    all.into_any()
}
