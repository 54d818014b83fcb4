//! `tower-shell`: the first process of a debug container. It owns the shell's PTY and speaks the encrypted stream of
//! [`tower_shared::wire`] on stdin and stdout.

mod descendants;
mod journal;
mod link;
mod shell;
mod supervisor;

use std::process::ExitCode;

use tower_wire::{Settings, WireError};

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("could not {0}: {1}")]
    System(&'static str, std::io::Error),
    #[error(transparent)]
    Wire(#[from] WireError),
}

/// Names the step that a system call was for.
fn failed_to<E: Into<std::io::Error>>(step: &'static str) -> impl FnOnce(E) -> Error {
    move |error| Error::System(step, error.into())
}

fn main() -> ExitCode {
    let settings = match Settings::from_args(std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into())) {
        Ok(settings) => settings,
        Err(error) => {
            eprintln!("tower-shell: {error}\nusage: {}", Settings::USAGE);
            return ExitCode::from(2);
        }
    };
    let result = supervisor::run(&settings);
    descendants::kill_all();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("tower-shell: {error}");
            ExitCode::FAILURE
        }
    }
}
