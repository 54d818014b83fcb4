//! Tower's browser app.

mod player;
mod ui;
mod xterm;

fn main() {
    leptos::mount::mount_to_body(ui::loading);
}
