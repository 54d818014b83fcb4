//! Sessions: their rows, their steps and their routes.

mod routes;
mod start;
mod steps;
mod store;
mod views;

pub use routes::routes;
pub use steps::{advance, refused, visible};
pub use store::{decode, in_progress, latest_in, load, update, update_in};
pub use views::views;
