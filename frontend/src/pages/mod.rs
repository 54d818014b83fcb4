//! One module for each page, and the pieces that several of them show.

pub mod access;
mod app;
mod attempt;
mod audit;
mod cli_login;
mod downloads;
mod ending;
mod environment;
mod feed;
mod filters;
mod health;
mod history;
mod home;
mod inbox;
mod passkeys;
mod pod_status;
mod request;
mod retry;
mod session;
mod signing;
mod summary;
mod terminal;

pub use app::page as app;
pub use audit::page as audit;
pub use cli_login::page as cli_login;
pub use environment::page as environment;
pub use health::page as health;
pub use history::page as history;
pub use home::page as home;
pub use inbox::page as inbox;
use leptos::prelude::*;
pub use passkeys::page as passkeys;
pub use session::page as session;
pub use terminal::page as terminal;

use crate::{
    player::VerifyPage,
    ui::{self, Head},
};

pub fn verify() -> AnyView {
    let head = Head::titled("Verify evidence", "Check an evidence file in this browser. Nothing is uploaded.");
    ui::stack(vec![head.view(), view! { <VerifyPage /> }.into_any()])
}

pub fn not_found() -> AnyView {
    let head = Head::titled("Page not found", "Tower has no page at this address.");
    ui::stack(vec![head.view(), ui::row(vec![ui::link_button("", "/".into(), None, "Go to the home page")])])
}
