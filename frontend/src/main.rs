//! Tower's browser app. It holds no rule of its own: what is allowed and what is exposed come from `tower_shared`.

mod api;
mod clock;
mod live;
mod pages;
mod player;
mod preference;
mod remote;
mod save;
mod shell;
mod stream;
mod ui;
mod urls;
mod viewer;
mod webauthn;
mod xterm;

fn main() {
    std::panic::set_hook(Box::new(|panic| leptos::logging::error!("{panic}")));
    leptos::mount::mount_to_body(shell::app);
}
