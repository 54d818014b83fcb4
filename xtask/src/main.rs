//! `cargo xtask`: builds Tower, runs its lab and its checks.

mod conda;
mod tools;
mod web;

use std::process::ExitCode;

use clap::Parser;

/// Builds Tower, runs its lab and its checks. Each task installs what it lacks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the frontend
    Web,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Web => web::build(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
