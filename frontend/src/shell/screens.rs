//! Every screen but the home page. Their code is a second download, which starts when the first of them is opened.
//!
//! `cargo xtask web` moves into it whatever only [`load`] leads to. It is one file, so that a tab which has it needs
//! no more, even if the gateway is upgraded meanwhile.

use futures::FutureExt;
use leptos::{prelude::*, task::spawn_local};
use leptos_router::hooks::{use_location, use_params_map};
use wasm_split_helpers::{SplitLoaderError, wasm_split};

use crate::{pages, player, ui};

#[derive(Clone, Copy)]
pub enum Screen {
    App,
    Environment,
    Session,
    Terminal,
    CliLogin,
    History,
    Audit,
    Inbox,
    Access,
    People,
    Tokens,
    Passkeys,
    Health,
    Verify,
}

type Build = fn(Screen) -> AnyView;

#[derive(Clone, Copy)]
enum Download {
    Running,
    Failed,
    Done(Build),
}

pub fn view(screen: Screen) -> AnyView {
    let download = RwSignal::new(Download::Running);
    start(download);
    ui::dynamic(move || match download.get() {
        Download::Running => ui::loading(),
        Download::Failed => failed(download),
        Download::Done(build) => untrack(|| build(screen)),
    })
}

/// Code that is here already is used at once, with no loading state in between.
fn start(download: RwSignal<Download>) {
    let mut outcome = Box::pin(load().map(|loaded| loaded.map_or(Download::Failed, Download::Done)));
    match (&mut outcome).now_or_never() {
        Some(outcome) => download.set(outcome),
        None => spawn_local(async move {
            download.try_set(outcome.await);
        }),
    }
}

fn failed(download: RwSignal<Download>) -> AnyView {
    let why = "Either Tower can't be reached, or it has been upgraded since this tab was opened. \
        After an upgrade, reload the page.";
    let retry = move || {
        download.set(Download::Running);
        start(download);
    };
    let buttons = ui::row(vec![
        ui::Button::new("Reload the page").style("primary").on_click(|| drop(location().reload())),
        ui::Button::new("Try again").on_click(retry),
    ]);
    let head = ui::Head { title: "This page could not be downloaded".into(), ..ui::Head::default() };
    ui::stack(vec![head.view(), ui::notice(ui::Tone::Danger, ui::text(why)), buttons])
}

#[wasm_split(screens, fallible)]
fn load() -> Result<Build, SplitLoaderError> {
    Ok(build)
}

fn build(screen: Screen) -> AnyView {
    // Preloads the player, except for the home page, which has to stay small, and while a terminal loads.
    let path = use_location().pathname;
    Effect::new(move || {
        if path.with(|path| path != "/" && !path.ends_with("/terminal")) {
            player::warm_up();
        }
    });
    match screen {
        Screen::App => with_param("app", pages::app),
        Screen::Environment => environment(),
        Screen::Session => with_param("id", pages::session),
        Screen::Terminal => with_param("id", pages::terminal),
        Screen::CliLogin => with_param("id", pages::cli_login),
        Screen::History => pages::history(),
        Screen::Audit => pages::audit(),
        Screen::Inbox => pages::inbox(),
        Screen::Access => pages::access::page(),
        Screen::People => pages::access::people(),
        Screen::Tokens => pages::access::tokens(),
        Screen::Passkeys => pages::passkeys(),
        Screen::Health => pages::health(),
        Screen::Verify => pages::verify(),
    }
}

/// A page starts afresh for each value, so that nothing typed about one session is ever sent to another.
fn with_param(name: &'static str, page: fn(String) -> AnyView) -> AnyView {
    let params = use_params_map();
    ui::remount(move || params.read().get(name), page)
}

fn environment() -> AnyView {
    with_param("cluster", |_| {
        with_param("namespace", |namespace| {
            pages::environment(&use_params_map().read().get("cluster").unwrap_or_default(), &namespace)
        })
    })
}
